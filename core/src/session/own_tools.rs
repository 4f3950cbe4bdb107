//! How a tool reaches its conversation, and the tools with which the model manages its context.

use std::sync::Arc;

use serde_json::json;

use super::{Session, connection::Shared};
use crate::{Connection, State, StepKind, Tool, ToolContext, gate::tools::context::Owner};

impl Owner for Session {
    fn id(&self) -> &str {
        &self.journal.id
    }

    fn state(&self) -> State {
        State::of(self.journal.clone())
    }

    fn show(&self, step: StepKind) {
        self.emit(step);
    }
}

impl ToolContext {
    /// The conversation itself. Waiting for its turn to end would wait for this very tool.
    pub fn conversation(&self) -> Arc<dyn Connection> {
        Arc::new(Shared(self.owner().downcast().expect("only a session runs tools")))
    }
}

impl Tool {
    /// The built-in `clear_context`, with which the model empties the history when its turn ends.
    pub fn clear_context() -> Self {
        let description = "Erase the whole conversation when this turn ends. \
            Use it only when the user asks to start afresh.";
        Self::new(
            "clear_context",
            description,
            json!({"type": "object"}),
            |_, context| async move {
                context.conversation().clear_history()?;
                Ok("The conversation will be erased when this turn ends.")
            },
        )
    }

    /// The built-in `compact_context`, with which the model has older turns summarised.
    pub fn compact_context() -> Self {
        let description =
            "Replace the older part of this conversation with a summary, to make room.";
        Self::new(
            "compact_context",
            description,
            json!({"type": "object"}),
            |_, context| async move {
                Ok(match context.conversation().compact().await? {
                    true => "Older turns were summarised.",
                    false => "Nothing was summarised.",
                })
            },
        )
        .read_only()
    }
}
