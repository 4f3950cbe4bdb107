//! What an agent says about the tools it runs.

use serde_json::{Value, json};
use turnkeep_core::Diff;

use super::{
    Block,
    json::{items, present, text},
};

/// What a command prints after this much is left out of its result.
const MAX_PRINTED_BYTES: usize = 256 << 10;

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
    /// Its text from before it ran. Later text is progress or a result.
    pub(super) description: Option<String>,
    /// What its command has printed, which Codex sends in pieces in `_meta`.
    pub(super) printed: String,
    mcp_server: Option<String>,
    mcp_tool: Option<String>,
}

impl ToolCall {
    /// Applies a later report on the same call. One without diffs keeps the earlier ones, so that
    /// text cannot hide the changes from whoever is asked.
    pub fn merge(&mut self, later: Self) {
        let is_first = self.id.is_empty();
        self.id = later.id;
        self.name = later.name.or(self.name.take());
        self.title = later.title.or(self.title.take());
        self.kind = later.kind.or(self.kind.take());
        self.status = later.status.or(self.status.take());
        self.input = later.input.or(self.input.take());
        self.output = later.output.or(self.output.take());
        if self.printed.len() < MAX_PRINTED_BYTES {
            self.printed.push_str(&later.printed);
        }
        if !later.locations.is_empty() {
            self.locations = later.locations;
        }
        self.mcp_server = later.mcp_server.or(self.mcp_server.take());
        self.mcp_tool = later.mcp_tool.or(self.mcp_tool.take());
        if is_first || matches!(self.status, None | Some(CallStatus::Pending)) {
            self.description = later.description.or(self.description.take());
        }
        if !(later.diffs.is_empty() && later.content.is_empty()) {
            self.content = later.content;
        }
        if !later.diffs.is_empty() {
            self.diffs = later.diffs;
        }
    }

    /// Its [`input`](Self::input) or, without one, `{ title, locations, diffs }`. Those are joined
    /// by `text`, `tool` and `server` where the agent gives them: the Gemini CLI has an MCP tool's
    /// arguments in the text.
    pub fn arguments(&self) -> Value {
        if let Some(input) = &self.input {
            return input.clone();
        }
        let mut args =
            json!({"title": self.title, "locations": self.locations, "diffs": self.diffs});
        for (key, value) in [
            ("text", self.description.as_deref()),
            ("tool", self.mcp_tool.as_deref().or(self.name.as_deref())),
            ("server", self.mcp_server.as_deref()),
        ] {
            if let Some(value) = value {
                args[key] = value.into();
            }
        }
        args
    }

    pub(crate) fn kind_or_other(&self) -> &str {
        self.kind.as_deref().unwrap_or("other")
    }

    /// Whether `later` changes anything that a permission rests on.
    pub(crate) fn is_altered_by(&self, later: &Self) -> bool {
        let mut merged = self.clone();
        merged.merge(later.clone());
        merged.kind_or_other() != self.kind_or_other()
            || merged.diffs != self.diffs
            || merged.arguments() != self.arguments()
    }

    /// The new call that `request` proposes under this call's id. It inherits this call's details
    /// only if `request` has none of its own.
    pub(crate) fn followed_by(self, request: Self) -> Self {
        let Self { title, input, locations, diffs, .. } = &request;
        if title.is_some() || input.is_some() || !locations.is_empty() || !diffs.is_empty() {
            return request;
        }
        let mut call = Self { output: None, printed: String::new(), content: Vec::new(), ..self };
        call.merge(request);
        call
    }

    /// The call's result, wherever the agent put it.
    pub(super) fn result(&self) -> Option<Value> {
        let printed = (!self.printed.is_empty()).then(|| self.printed.as_str().into());
        printed.or_else(|| self.output.clone()).or_else(|| self.text().map(Value::from))
    }

    pub(super) fn text(&self) -> Option<String> {
        let texts: Vec<_> = self.content.iter().filter_map(Block::as_text).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    pub(super) fn read(json: &Value) -> Option<Self> {
        let mcp = &json["_meta"]["gemini-cli"]["mcp"];
        let mut call = Self {
            id: text(&json["toolCallId"])?,
            name: text(&json["name"]),
            title: text(&json["title"]),
            kind: text(&json["kind"]),
            status: json["status"].as_str().map(CallStatus::read),
            input: present(&json["rawInput"]),
            output: present(&json["rawOutput"]),
            locations: items(&json["locations"]).filter_map(|at| text(&at["path"])).collect(),
            printed: ["terminal_output_delta", "terminal_output"]
                .iter()
                .find_map(|key| text(&json["_meta"][key]["data"]))
                .unwrap_or_default(),
            mcp_server: text(&mcp["server_name"]),
            mcp_tool: text(&mcp["tool_name"]),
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
        if !matches!(call.status, Some(CallStatus::Completed | CallStatus::Failed)) {
            call.description = call.text();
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
