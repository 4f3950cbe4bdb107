//! A question that waits in a session, as a person sees it before they answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnkeep::PendingQuestion;

use super::{describe, escape, permission};

/// A [`PendingQuestion`] that can also be read from a store's index.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    id: String,
    name: String,
    args: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    turn: u64,
    pub expires_at: u64,
    since: Vec<String>,
}

impl From<PendingQuestion> for Question {
    fn from(question: PendingQuestion) -> Self {
        let PendingQuestion {
            id,
            name,
            args,
            title,
            reason,
            approver,
            turn,
            expires_at,
            since,
            ..
        } = question;
        Self { id, name, args, title, reason, approver, turn, expires_at, since }
    }
}

impl Question {
    /// Whole lines that are safe to write to a terminal.
    pub fn describe(&self) -> String {
        let mut lines = vec![format!("Question: {}", self.id)];
        lines.extend(permission::call(&self.name, self.title.as_deref(), &self.args));
        lines.push(permission::reason(&self.reason));
        lines.extend(self.since.iter().map(|text| format!("The user has said since: {text}")));
        let until = describe::time(self.expires_at).map(|time| format!(" until {time}"));
        let whom = describe::whom(self.approver.as_deref());
        lines.push(format!("It waits for {whom}{}.", until.unwrap_or_default()));
        lines.iter().map(|line| escape::exact(line) + "\n").collect()
    }
}
