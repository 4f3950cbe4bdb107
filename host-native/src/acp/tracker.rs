//! Tells the calls of a turn apart, and pieces each together from its reports and questions.

use std::collections::HashMap;

use super::{CallStatus, ToolCall};

/// The calls by the agent's id, each with its reader's own `notes`.
pub(crate) struct Tracker<Notes>(HashMap<String, Tracked<Notes>>);

pub(crate) struct Tracked<Notes> {
    pub report: ToolCall,
    pub notes: Notes,
}

/// What the reader has made of a call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    Open,
    Asked,
    /// It has its result, or was refused.
    Closed,
}

impl<Notes> Tracker<Notes> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn get(&self, id: &str) -> Option<&Tracked<Notes>> {
        self.0.get(id)
    }

    pub fn all(&self) -> impl Iterator<Item = &Tracked<Notes>> {
        self.0.values()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Tracked<Notes>> {
        self.0.values_mut()
    }

    /// The call that `id` names, which `start` begins if it is new.
    pub fn entry(&mut self, id: &str, start: impl FnOnce() -> Notes) -> &mut Tracked<Notes> {
        let start = || Tracked { report: ToolCall::default(), notes: start() };
        self.0.entry(id.into()).or_insert_with(start)
    }

    pub fn forget(&mut self, id: &str) -> Option<ToolCall> {
        Some(self.0.remove(id)?.report)
    }

    /// Forgets a finished call when `report` starts a new one under its id, as some agents do. A
    /// report that only confirms our refusal starts nothing.
    pub fn announced(&mut self, report: &ToolCall, standing: impl Fn(&Notes) -> Standing) {
        let is_over = |call: &Tracked<Notes>| {
            let has_ended =
                matches!(call.report.status, Some(CallStatus::Completed | CallStatus::Failed));
            let confirms =
                report.status == Some(CallStatus::Failed) && !call.report.is_altered_by(report);
            has_ended || (standing(&call.notes) == Standing::Closed && !confirms)
        };
        if self.get(&report.id).is_some_and(is_over) {
            self.forget(&report.id);
        }
    }

    /// The call that a permission request is about. A request about a call that was already asked
    /// about, or is over, proposes a new call.
    pub fn asked(
        &mut self,
        mut report: ToolCall,
        standing: impl Fn(&Notes) -> Standing,
    ) -> ToolCall {
        report.status = Some(CallStatus::Pending);
        let is_spent = self.get(&report.id).is_some_and(|it| standing(&it.notes) != Standing::Open);
        match is_spent.then(|| self.forget(&report.id)).flatten() {
            Some(earlier) => earlier.followed_by(report),
            None => report,
        }
    }
}
