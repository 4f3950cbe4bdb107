//! What a turn's stream gives.

use serde_json::Value;
use turnkeep_core::{Diff, Media, Usage};

use super::Error;
use crate::acp::{Block, StopReason, ToolCall};

pub(super) const RESET: &str = "reset";

/// One item of a turn.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// Facts about the session, at the start of a client's first turn.
    #[non_exhaustive]
    System {
        /// The session.
        session_id: String,
        /// Its directory.
        cwd: String,
        /// As in [`SessionInfo`](super::SessionInfo).
        model: Option<String>,
        /// As in [`SessionInfo`](super::SessionInfo).
        tools: Vec<String>,
        /// The MCP servers that the CLI was given. It does not say whether they started.
        mcp_servers: Vec<String>,
    },
    /// User content that the CLI echoed.
    #[non_exhaustive]
    User {
        /// The session.
        session_id: String,
        /// The new piece.
        content: Vec<ContentBlock>,
    },
    /// What the assistant says and does.
    #[non_exhaustive]
    Assistant {
        /// The session.
        session_id: String,
        /// The new pieces.
        content: Vec<ContentBlock>,
    },
    /// Tool progress, a plan, usage, a title, a [reset](Self::is_reset) or an unknown update.
    #[non_exhaustive]
    StreamEvent {
        /// The session.
        session_id: String,
        /// The kind of update, such as `plan`.
        event_type: String,
        /// The update, unaltered.
        data: Value,
    },
    /// The end of the turn.
    #[non_exhaustive]
    Result {
        /// The session.
        session_id: String,
        /// `success`, `error`, or any other stop reason's word, such as `cancelled`.
        subtype: String,
        /// Whether the CLI answered the prompt with an error. The session is still usable.
        is_error: bool,
        /// That error.
        error: Option<Error>,
        /// Why the turn stopped, unless it failed.
        stop_reason: Option<StopReason>,
        /// The time from the prompt until this was read.
        duration_ms: u64,
        /// How many prompts this client has sent, this one included.
        num_turns: u32,
        /// The turn's tokens, where reported.
        usage: Option<Usage>,
    },
}

impl Message {
    /// The session that it belongs to.
    pub fn session_id(&self) -> &str {
        match self {
            Self::System { session_id, .. }
            | Self::User { session_id, .. }
            | Self::Assistant { session_id, .. }
            | Self::StreamEvent { session_id, .. }
            | Self::Result { session_id, .. } => session_id,
        }
    }

    /// The new piece of the answer, if this has one. Thinking is not included.
    pub fn assistant_text(&self) -> Option<String> {
        let Self::Assistant { content, .. } = self else { return None };
        let texts = content.iter().filter_map(|block| match block {
            ContentBlock::Text(text) => Some(text.clone()),
            _ => None,
        });
        texts.reduce(|all, text| all + &text)
    }

    /// Whether this ends a turn that failed.
    pub fn is_error_result(&self) -> bool {
        matches!(self, Self::Result { is_error: true, .. })
    }

    /// Whether this is a [`StreamEvent`](Self::StreamEvent).
    pub fn is_stream_event(&self) -> bool {
        matches!(self, Self::StreamEvent { .. })
    }

    /// Whether the CLI is starting again after a broken stream. Discard the text since the turn's
    /// last tool call or result, or it will be doubled. [`query`](super::query()) does so for you.
    pub fn is_reset(&self) -> bool {
        matches!(self, Self::StreamEvent { event_type, .. } if event_type == RESET)
    }
}

/// One piece of a [`Message`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContentBlock {
    /// New text.
    Text(String),
    /// New thinking.
    Thinking(String),
    /// An image.
    Image(Media),
    /// A call, when it is first seen.
    ToolUse(ToolUse),
    /// A call has completed or failed.
    ToolResult(ToolResult),
}

/// A tool call of the CLI's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolUse {
    /// The CLI's id for it.
    pub id: String,
    /// Such as `write_file`. Where the CLI gives no name away, it is the kind, such as `edit`.
    pub name: String,
    /// The arguments if the CLI sends them, which 0.72 does not: see [`ToolCall::arguments`].
    pub input: Value,
}

impl ToolUse {
    pub(super) fn new(call: &ToolCall) -> Self {
        let name = call.name.as_deref().or(name_in(&call.id)).or(call.kind.as_deref());
        Self { id: call.id.clone(), name: name.unwrap_or("other").into(), input: call.arguments() }
    }
}

/// The CLI's ids read `<name>__<name>_<time>_<n>`, or `<name>__<the model's id>`. An MCP tool's
/// name may itself hold `__`.
fn name_in(id: &str) -> Option<&str> {
    let mut splits = id.match_indices("__").map(|(at, _)| (&id[..at], &id[at + 2..]));
    let repeated = splits.clone().find(|(name, rest)| rest.starts_with(name));
    repeated.or(splits.next()).map(|(name, _)| name).filter(|name| !name.is_empty())
}

/// How a call came out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The [`ToolUse`] that it answers.
    pub tool_use_id: String,
    /// What the tool showed. For a call that was denied here, the reason comes first.
    pub content: Vec<Block>,
    /// Its changes to files.
    pub diffs: Vec<Diff>,
    /// Whether it failed or was denied.
    pub is_error: bool,
}
