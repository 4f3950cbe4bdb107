//! Guards, which admit tool calls, and flows, which move a conversation through stages.
//!
//! ```
//! use turnkeep_core::flow::{Flow, Stage, all, confirmed, decided, is_set};
//!
//! let may_book = all([is_set("guests"), confirmed().into()]);
//! let flow = Flow::new()
//!     .stage(Stage::new("booking").tools(["book"]).next("handoff", decided("wants_person")))
//!     .stage(Stage::new("handoff").instructions("Say that a colleague will call.").no_tools());
//! assert!(may_book.scope().reads.contains("guests"));
//! ```

pub(crate) mod check;
pub(crate) mod evaluate;
pub(crate) mod guard;
mod parse;

use serde::Deserialize;

pub use self::{
    guard::Confirmed, guard::Guard, guard::all, guard::any, guard::arg_eq, guard::called_ok,
    guard::confirmed, guard::decided, guard::decided_at_least, guard::decided_at_most,
    guard::decided_no, guard::decided_option, guard::eq, guard::is_set, guard::not,
};
use super::policy::covers;

/// The stages of a conversation. The first is active at the start.
///
/// Transitions are tried when the user's message arrives and after each tool result: the flow's
/// own, then the active stage's. The first whose guard holds is taken.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Flow {
    /// The stages. The first is active at the start.
    stages: Vec<Stage>,
    /// Transitions that apply in every stage, and are tried first.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    next: Vec<Transition>,
}

impl Flow {
    /// A flow without stages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a stage.
    pub fn stage(mut self, stage: Stage) -> Self {
        self.stages.push(stage);
        self
    }

    /// Adds a transition that applies in every stage.
    pub fn next(mut self, to: impl Into<String>, when: Guard) -> Self {
        self.next.push(Transition { to: to.into(), when });
        self
    }

    /// The stage called `id`, or the first if the flow no longer has it.
    pub(crate) fn active(&self, id: Option<&str>) -> Option<&Stage> {
        id.and_then(|id| self.find(id)).or(self.stages.first())
    }

    pub(crate) fn transitions<'a>(
        &'a self,
        stage: &'a Stage,
    ) -> impl Iterator<Item = &'a Transition> {
        self.next.iter().chain(&stage.next)
    }

    fn find(&self, id: &str) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.id == id)
    }
}

/// One stage of a [`Flow`].
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Stage {
    /// The name that transitions lead to.
    pub(crate) id: String,
    /// What the model is told on entering it.
    instructions: Option<String>,
    /// The tools that it allows, by name or `prefix*`. All by default.
    tools: Option<Vec<String>>,
    /// Where it leads, in the order tried.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    next: Vec<Transition>,
}

impl Stage {
    /// A stage that allows every tool and leads nowhere.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), instructions: None, tools: None, next: Vec::new() }
    }

    /// Sets what the model is told on entering it.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into()), ..self }
    }

    /// Allows only these tools, by name or `prefix*`.
    pub fn tools<S: Into<String>>(self, tools: impl IntoIterator<Item = S>) -> Self {
        Self { tools: Some(tools.into_iter().map(Into::into).collect()), ..self }
    }

    /// Allows no tool.
    pub fn no_tools(self) -> Self {
        Self { tools: Some(Vec::new()), ..self }
    }

    /// Adds a transition, tried after those added earlier.
    pub fn next(mut self, to: impl Into<String>, when: Guard) -> Self {
        self.next.push(Transition { to: to.into(), when });
        self
    }

    pub(crate) fn allows(&self, tool: &str) -> bool {
        self.tools
            .as_ref()
            .is_none_or(|patterns| patterns.iter().any(|pattern| covers(pattern, tool)))
    }

    /// What the model reads. Every tool stays declared, so this has to say which may be used.
    pub(crate) fn briefing(&self) -> String {
        let tools = match &self.tools {
            None => "All tools may be used.".into(),
            Some(tools) if tools.is_empty() => "No tool may be used.".into(),
            Some(tools) => format!("Only these tools may be used: {}.", tools.join(", ")),
        };
        let instructions = self.instructions.as_deref().unwrap_or_default();
        format!(
            "The stage is now `{}`, which replaces any earlier stage. {tools}\n{instructions}",
            self.id
        )
        .trim_end()
        .into()
    }
}

/// A way from one stage to another.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) struct Transition {
    /// The id of the stage to enter.
    pub to: String,
    /// When to.
    #[cfg_attr(feature = "typescript", ts(type = "Guard"))]
    pub when: Guard,
}
