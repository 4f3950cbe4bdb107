//! What the oracle knows of the calls that wait for a person.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::support::*;

/// How long a question waits.
pub const LAPSE: Duration = secs(20);

#[derive(Default)]
pub struct Questions {
    /// When each question was first asked, and the role that has to answer it.
    pub asked: BTreeMap<String, (Duration, Option<String>)>,
    /// The questions that got a yes in time, and from the right person.
    approved: BTreeSet<String>,
    /// The questions that got a no in this process. A no to an earlier process may have been lost.
    pub declined: BTreeSet<String>,
    /// Whether an approver has answered. No message interrupts the turn of such an answer.
    pub has_approver_spoken: bool,
}

impl Questions {
    pub fn ask(&mut self, request: &PermissionRequest, now: Duration) {
        self.asked.entry(request.id.clone()).or_insert((now, request.approver.clone()));
    }

    pub fn handler_approves(&mut self, id: &str) {
        self.approved.insert(id.into());
    }

    /// The conversation took this answer.
    pub fn answer(&mut self, id: &str, is_yes: bool, role: Option<&str>, now: Duration) {
        let (asked_at, approver) = &self.asked[id];
        self.has_approver_spoken |= role.is_some();
        if !is_yes {
            self.declined.insert(id.into());
        } else if now <= *asked_at + LAPSE && role == approver.as_deref() {
            self.approved.insert(id.into());
        }
    }

    pub fn lets_start(&self, id: &str) -> bool {
        self.approved.contains(id) && !self.declined.contains(id)
    }

    /// Whether a turn may end with `status` while call `id` has no result.
    pub fn lets_wait(&self, id: &str, status: TurnStatus) -> bool {
        self.asked.get(id).is_some_and(|(_, approver)| {
            approver.is_some() || matches!(status, TurnStatus::Waiting | TurnStatus::Failed)
        })
    }
}
