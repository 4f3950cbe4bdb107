//! What an agent says about the tools it runs.

use serde_json::{Value, json};
use turnkeep_core::Diff;

use super::{
    Block,
    json::{items, present, text},
};

/// A tool call. An update or a permission request may hold only what changed: see
/// [`merge`](Self::merge).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The agent's id for it.
    pub id: String,
    /// The tool's name, which few agents send.
    pub name: Option<String>,
    /// What it does, for people.
    pub title: Option<String>,
    /// `read`, `edit`, `delete`, `move`, `search`, `execute`, `think`, `fetch`, `switch_mode`,
    /// `other`, or a word of the agent's own.
    pub kind: Option<String>,
    /// How far it is.
    pub status: Option<CallStatus>,
    /// Its arguments. The Gemini CLI sends none.
    pub input: Option<Value>,
    /// Its result, in the tool's own shape.
    pub output: Option<Value>,
    /// The paths that it touches.
    pub locations: Vec<String>,
    /// The changes that it makes to files.
    pub diffs: Vec<Diff>,
    /// What else it has to show.
    pub content: Vec<Block>,
}

impl ToolCall {
    /// Applies a later report on the same call.
    pub fn merge(&mut self, later: Self) {
        self.id = later.id;
        self.name = later.name.or(self.name.take());
        self.title = later.title.or(self.title.take());
        self.kind = later.kind.or(self.kind.take());
        self.status = later.status.or(self.status.take());
        self.input = later.input.or(self.input.take());
        self.output = later.output.or(self.output.take());
        if !later.locations.is_empty() {
            self.locations = later.locations;
        }
        if !(later.diffs.is_empty() && later.content.is_empty()) {
            (self.diffs, self.content) = (later.diffs, later.content);
        }
    }

    /// Its [`input`](Self::input) or, without one, `{ title, locations, diffs }`.
    pub fn arguments(&self) -> Value {
        self.input.clone().unwrap_or_else(
            || json!({"title": self.title, "locations": self.locations, "diffs": self.diffs}),
        )
    }

    pub(super) fn read(json: &Value) -> Option<Self> {
        let mut call = Self {
            id: text(&json["toolCallId"])?,
            name: text(&json["name"]),
            title: text(&json["title"]),
            kind: text(&json["kind"]),
            status: json["status"].as_str().map(CallStatus::read),
            input: present(&json["rawInput"]),
            output: present(&json["rawOutput"]),
            locations: items(&json["locations"]).filter_map(|at| text(&at["path"])).collect(),
            ..Self::default()
        };
        for item in items(&json["content"]) {
            match (item["type"].as_str(), item["path"].as_str(), item["newText"].as_str()) {
                (Some("diff"), Some(path), Some(new_text)) => {
                    call.diffs.push(Diff::new(path, text(&item["oldText"]), new_text.into()));
                }
                (Some("content"), ..) => call.content.push(Block::read(&item["content"])),
                _ => call.content.push(Block::Other(item.clone())),
            }
        }
        Some(call)
    }
}

/// How far a [`ToolCall`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallStatus {
    /// It has not started.
    Pending,
    /// It is running.
    InProgress,
    /// It ran. The Gemini CLI says so even of a command that exits with an error.
    Completed,
    /// It failed, or was refused.
    Failed,
    /// A status of the agent's own.
    Other(String),
}

impl CallStatus {
    fn read(word: &str) -> Self {
        match word {
            "pending" => Self::Pending,
            "in_progress" => Self::InProgress,
            "completed" => Self::Completed,
            "failed" => Self::Failed,
            other => Self::Other(other.into()),
        }
    }
}
