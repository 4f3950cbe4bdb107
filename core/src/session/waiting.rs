//! What the running turn waits for, which the log does not hold.

use serde::Serialize;

use crate::{PermissionRequest, StepKind, host::Host};

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Waiting {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<PermissionRequest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<Retry>,
}

#[derive(Clone, Debug, Serialize)]
struct Retry {
    attempt: u32,
    reason: String,
    until: u64,
}

impl Waiting {
    pub fn follow(&mut self, step: &StepKind, host: &Host) {
        match step {
            StepKind::ToolResult(result) => {
                self.permission.take_if(|request| request.id == result.id);
            }
            StepKind::Retry { attempt, delay_ms, reason, .. } => {
                let until = host.now_ms().saturating_add(*delay_ms);
                self.retry = Some(Retry { attempt: *attempt, reason: reason.clone(), until });
            }
            StepKind::Text { .. }
            | StepKind::Thought { .. }
            | StepKind::Media(_)
            | StepKind::ToolCall(_) => self.retry = None,
            StepKind::TurnEnd(_) => *self = Self::default(),
            _ => {}
        }
    }
}
