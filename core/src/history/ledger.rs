//! The record of tools that started. It outlives compaction, rewind and fork.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ToolCall, ToolStatus};

/// A call that started, and whose effect nobody knows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UnsettledCall {
    /// The id to settle it by.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, or `null` once the history has been cleared.
    pub args: Value,
    /// The key that the tool was given. Look it up in the system that the tool talks to.
    pub idempotency_key: String,
}

/// One start of a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Run {
    pub call: ToolCall,
    pub turn: u64,
    pub key: String,
    pub read_only: bool,
    /// `None` while it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<ToolStatus>,
}

impl Run {
    /// Only a definite error shows that nothing happened: a tool that gave up when cancelled may
    /// already have sent its request.
    pub fn may_have_taken_effect(&self) -> bool {
        !self.read_only && self.status != Some(ToolStatus::Error)
    }

    pub fn can_be_settled(&self) -> bool {
        matches!(self.status, Some(ToolStatus::Unknown | ToolStatus::Cancelled))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub runs: Vec<Run>,
}

impl Ledger {
    pub fn get(&self, id: &str) -> Option<&Run> {
        self.runs.iter().rfind(|run| run.call.id == id)
    }

    /// Notes how a call ended. One that never `ran` leaves the ledger.
    pub fn close(&mut self, id: &str, status: ToolStatus, ran: bool) {
        match self.runs.iter().rposition(|run| run.call.id == id) {
            Some(index) if ran => self.runs[index].status = Some(status),
            Some(index) => drop(self.runs.remove(index)),
            None => {}
        }
    }

    pub fn unsettled(&self) -> Vec<UnsettledCall> {
        let unknown = self.runs.iter().filter(|run| run.status == Some(ToolStatus::Unknown));
        unknown
            .map(|run| {
                let ToolCall { id, name, args } = run.call.clone();
                UnsettledCall { id, name, args, idempotency_key: run.key.clone() }
            })
            .collect()
    }

    /// What a clear must keep, without the arguments, which are the user's data.
    pub fn carried(&self) -> Vec<Run> {
        let kept = self.runs.iter().filter(|run| run.status == Some(ToolStatus::Unknown));
        kept.map(|run| Run {
            call: ToolCall { args: Value::Null, ..run.call.clone() },
            ..run.clone()
        })
        .collect()
    }
}
