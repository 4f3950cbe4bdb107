//! The step model: what a subscriber sees of a turn, the same on every host and backend.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{DecisionReport, Error, ErrorKind, Media};

/// One thing that happened in a conversation.
///
/// As JSON it is flat: `{"turn":3,"index":41,"type":"text","text":"Hi"}`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Step {
    /// The turn it belongs to, counted from 1. Between turns, the latest one.
    pub turn: u64,
    /// Rises through the conversation. It skips where pieces of text were merged.
    pub index: u64,
    /// What happened.
    #[serde(flatten)]
    pub kind: StepKind,
}

/// What a [`Step`] reports.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum StepKind {
    /// A turn began.
    #[non_exhaustive]
    TurnStart {
        /// What began it.
        origin: Origin,
    },
    /// More of the answer.
    #[non_exhaustive]
    Text {
        /// Only the new piece.
        text: String,
    },
    /// More of the model's summary of its thinking.
    #[non_exhaustive]
    Thought {
        /// Only the new piece.
        text: String,
    },
    /// The model made an image or other media. A draft is marked as a thought.
    Media(Media),
    /// The sources of the reply that has just been streamed.
    Citations(Citations),
    /// A coding agent's plan, which replaces its earlier ones. The Gemini API sends none.
    #[non_exhaustive]
    Plan {
        /// The tasks, in order.
        entries: Vec<PlanEntry>,
    },
    /// The model asks for a tool. A result with the same id follows.
    ToolCall(ToolCall),
    /// A running tool reports.
    #[non_exhaustive]
    ToolUpdate {
        /// The call's id.
        id: String,
        /// How far it is, in the tool's words.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "typescript", ts(optional))]
        progress: Option<String>,
        /// Files that it changes.
        diffs: Vec<Diff>,
    },
    /// A call waits for a person's answer.
    Permission(PermissionRequest),
    /// How a call came out. An `unknown` one is followed by another if the truth turns up.
    ToolResult(ToolResult),
    /// The judge answered, or the gate ruled on a call.
    Decisions(DecisionReport),
    /// The flow entered a stage.
    #[non_exhaustive]
    Stage {
        /// The stage's id.
        id: String,
    },
    /// The model call is made again.
    #[non_exhaustive]
    Retry {
        /// The attempt that comes next: 2 for the first retry.
        attempt: u32,
        /// The wait before it, in milliseconds.
        delay_ms: u64,
        /// Why, including anything that was replaced in the request.
        reason: String,
        /// Whether to discard what this model call has streamed so far.
        withdrawn: bool,
    },
    /// Older turns were summarised for the model. The transcript still has them.
    #[non_exhaustive]
    Compaction {
        /// What the model now reads in their place.
        summary: String,
    },
    /// turnkeep has something to tell the user, such as that an agent starts afresh.
    #[non_exhaustive]
    Notice {
        /// What it has to tell.
        text: String,
    },
    /// Something that has no kind here, such as code that the model ran.
    #[non_exhaustive]
    Other {
        /// As the peer sent it.
        data: Value,
    },
    /// The turn is over. Every turn has exactly one.
    TurnEnd(TurnEnd),
}

/// What began a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// The user's message.
    User,
    /// A person's answer to a question that was waiting.
    Answer,
    /// A request to finish the last turn, which failed or was interrupted.
    Resume,
    /// An event from the application.
    #[serde(other)]
    Trigger,
}

/// A tool call that the model asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ToolCall {
    /// Unique in the conversation, also when the API gave no id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the tool gets them, after its schema's defaults and transforms. Those of
    /// an invalid call are as the model wrote them.
    pub args: Value,
}

/// A call that waits for a person's answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct PermissionRequest {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments that it would run with.
    pub args: Value,
    /// Why a person is asked.
    pub reason: String,
    /// The role that has to answer. Without one, it is the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub approver: Option<String>,
    /// What the call does, in the words of the tool's `describe` or of a coding agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub title: Option<String>,
    /// The files that a coding agent's call would change.
    pub diffs: Vec<Diff>,
}

/// How a tool call came out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// Whether it ran, and how it ended.
    pub status: ToolStatus,
    /// What the tool returned; for any status but `ok`, the reason.
    pub output: Value,
}

impl ToolResult {
    /// A result for `call`.
    pub fn new(call: &ToolCall, status: ToolStatus, output: Value) -> Self {
        Self { id: call.id.clone(), name: call.name.clone(), status, output }
    }
}

/// Whether a tool ran, and how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolStatus {
    /// It ran and returned a value.
    Ok,
    /// It failed, or the call was invalid.
    Error,
    /// The gate did not let it run.
    Refused,
    /// It was skipped, or it gave up when told to stop.
    Cancelled,
    /// It started, and nobody knows whether it took effect.
    #[serde(other)]
    Unknown,
}

/// A change to a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diff {
    /// The file.
    pub path: String,
    /// Its text before. Absent for a new file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_text: Option<String>,
    /// Its text after.
    pub new_text: String,
}

impl Diff {
    /// A change of `path` from `old_text` (`None` for a new file) to `new_text`.
    pub fn new(path: impl Into<String>, old_text: Option<String>, new_text: String) -> Self {
        Self { path: path.into(), old_text, new_text }
    }
}

/// One task in an agent's plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct PlanEntry {
    /// What is to be done.
    pub text: String,
    /// How far it is, in the agent's words, such as `pending` or `completed`.
    pub status: String,
}

/// Where a reply's claims come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Citations {
    /// The pages and documents that were used.
    pub sources: Vec<Source>,
    /// What the model searched for.
    pub queries: Vec<String>,
    /// Google's search suggestions as HTML. Its terms require showing them with the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_suggestions: Option<String>,
}

/// A page or document behind a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[non_exhaustive]
pub struct Source {
    /// Its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// Its title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The words that it supports.
    pub ranges: Vec<TextRange>,
}

/// A stretch of one reply's text: the text of its transcript entry.
///
/// Each language gets its own offsets as `start` and `end`: UTF-8 bytes in Rust, UTF-16 units in
/// JSON and JavaScript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct TextRange {
    /// Where it starts, in UTF-8 bytes.
    #[serde(rename = "byteStart")]
    pub start: usize,
    /// Where it ends, in UTF-8 bytes.
    #[serde(rename = "byteEnd")]
    pub end: usize,
    /// Where it starts, in UTF-16 units, as `String.slice` counts.
    #[serde(rename = "start")]
    pub utf16_start: usize,
    /// Where it ends, in UTF-16 units.
    #[serde(rename = "end")]
    pub utf16_end: usize,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[non_exhaustive]
pub struct TurnEnd {
    /// Whether the answer is whole.
    pub status: TurnStatus,
    /// The turn's last answer, or as much of it as came.
    pub text: String,
    /// The answer as JSON, when a response schema is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Tokens used for the turn's replies.
    pub usage: Usage,
    /// Every call to a model that the turn made, the judge's and the summariser's too.
    #[serde(default)]
    pub calls: Vec<ModelCall>,
    /// Why, unless the status is `done`, `waiting` or `cancelled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl TurnEnd {
    /// A turn that `error` stopped, with nothing else to report.
    pub(crate) fn stopped(error: Error) -> Self {
        let (status, error) = match error.kind() {
            ErrorKind::Cancelled => (TurnStatus::Cancelled, None),
            ErrorKind::Truncated => (TurnStatus::Truncated, Some(error)),
            ErrorKind::Blocked => (TurnStatus::Blocked, Some(error)),
            _ => (TurnStatus::Failed, Some(error)),
        };
        Self { status, error, ..Self::done(None) }
    }

    pub(crate) fn done(output: Option<Value>) -> Self {
        let (text, usage, calls) = Default::default();
        Self { status: TurnStatus::Done, text, output, usage, calls, error: None }
    }

    /// `Ok` only for a turn that is `done` or `waiting`, so that `?` cannot take a cut answer for a whole one.
    pub fn into_result(self) -> crate::Result<Self> {
        match self.status {
            TurnStatus::Done | TurnStatus::Waiting => Ok(self),
            _ => Err(self.error.unwrap_or_else(crate::types::error::cancelled)),
        }
    }
}

/// One request to a model, whether or not it succeeded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelCall {
    /// What it was for.
    pub purpose: Purpose,
    /// The model that was asked.
    pub model: String,
    /// Its tokens, as far as the server counted them.
    pub usage: Usage,
    /// When it began, in milliseconds since the Unix epoch.
    pub started_at: u64,
    /// How long it took, in milliseconds.
    pub duration_ms: u64,
    /// How the request failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub error: Option<crate::ErrorKind>,
}

/// What a model was called for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    /// To answer, or to find out why an answer is refused.
    Reply,
    /// To judge consent, or to answer other questions.
    Judge,
    /// To summarise older turns.
    Summary,
}

/// Whether a turn's answer is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TurnStatus {
    /// The model finished.
    Done,
    /// A call waits for the user's answer, and the model goes on once it has one.
    Waiting,
    /// The turn was cancelled.
    Cancelled,
    /// It reached the cap on output tokens or tool rounds.
    Truncated,
    /// A safety filter or a hook stopped it.
    Blocked,
    /// Something broke.
    #[serde(other)]
    Failed,
}

/// Token counts, summed over model calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Input, including what was cached.
    pub prompt_tokens: u64,
    /// The part of the input that came from the cache.
    pub cached_tokens: u64,
    /// Output, without thoughts.
    pub output_tokens: u64,
    /// Thinking, billed as output.
    pub thought_tokens: u64,
    /// Everything, including what built-in tools read.
    pub total_tokens: u64,
    /// Not a sum: the size of the context at the last model call.
    pub context_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, later: Self) {
        // The counts come from a peer, so they may be anything.
        self.prompt_tokens = self.prompt_tokens.saturating_add(later.prompt_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(later.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(later.output_tokens);
        self.thought_tokens = self.thought_tokens.saturating_add(later.thought_tokens);
        self.total_tokens = self.total_tokens.saturating_add(later.total_tokens);
        if later.context_tokens > 0 {
            self.context_tokens = later.context_tokens;
        }
    }
}
