//! The lines that even a script gets: a call that was refused, or made without asking.

use std::collections::HashMap;

use turnkeep::{Admission, DecisionReport, StepKind, ToolStatus};

use super::{describe, escape};

/// No agent asks about these kinds of call, so a warning would only be noise.
const LOOKING: [&str; 3] = ["acp:read", "acp:search", "acp:think"];

#[derive(Default)]
pub struct Audit {
    /// The tool and the target of each call that has no result yet.
    open: HashMap<String, (String, Option<String>)>,
}

impl Audit {
    /// The warning that `step` calls for, if any.
    pub fn warning(&mut self, step: &StepKind) -> Option<String> {
        match step {
            StepKind::ToolCall(call) => {
                self.open.insert(call.id.clone(), (call.name.clone(), None));
                None
            }
            StepKind::Decisions(DecisionReport { ruling: Some(ruling), .. }) => {
                let (name, target) = self.open.get_mut(&ruling.id)?;
                target.clone_from(&ruling.target);
                let is_news =
                    ruling.verdict == Admission::Unasked && !LOOKING.contains(&name.as_str());
                is_news.then(|| format!("unasked: {}", describe::subject(name, target.as_deref())))
            }
            StepKind::ToolResult(result) => {
                // A call that has waited for its answer was made in an earlier turn.
                let (_, target) = self.open.remove(&result.id).unwrap_or_default();
                let reason =
                    result.output.as_str().filter(|_| result.status == ToolStatus::Refused)?;
                let subject = describe::subject(&result.name, target.as_deref());
                Some(format!("refused: {subject}: {}", escape::line(reason)))
            }
            _ => None,
        }
    }
}
