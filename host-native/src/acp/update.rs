//! What an agent reports about a session.

use serde_json::Value;
use turnkeep_core::{PlanEntry, backend::plan_entry};

use super::{
    Block, Result, SessionId, ToolCall, TurnOutcome,
    budget::Share,
    json::{items, text},
};

/// One update of one session. It counts towards the connection's backlog until it is dropped.
#[derive(Debug)]
pub struct SessionNotification {
    /// Whose it is.
    pub session_id: SessionId,
    /// What happened.
    pub update: Update,
    /// The update as the agent sent it, `_meta` included. `Null` for the end of a turn.
    pub raw: Value,
    pub(super) sequence: u64,
    pub(super) _share: Option<Share>,
}

/// Something that happened in a session.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// More of the agent's answer.
    Message(Chunk),
    /// More of its thinking.
    Thought(Chunk),
    /// More of the user's message, echoed or replayed.
    User(Chunk),
    /// A new tool call.
    ToolCall(ToolCall),
    /// News of a tool call, which may be the first.
    ToolCallUpdate(ToolCall),
    /// The agent's whole plan, in place of any earlier one.
    Plan(Vec<PlanEntry>),
    /// How full the model's context is.
    #[non_exhaustive]
    Usage {
        /// The tokens in it.
        used: u64,
        /// The tokens that fit.
        size: u64,
    },
    /// Added by the client, once, after the last update of each turn.
    TurnEnded(Result<TurnOutcome>),
    /// Any other kind, or one that could not be read, unaltered.
    Other(Value),
}

impl Update {
    pub(super) fn read(json: &Value) -> Self {
        Self::read_known(json).unwrap_or_else(|| Self::Other(json.clone()))
    }

    fn read_known(json: &Value) -> Option<Self> {
        Some(match json["sessionUpdate"].as_str()? {
            "agent_message_chunk" => Self::Message(Chunk::read(json)?),
            "agent_thought_chunk" => Self::Thought(Chunk::read(json)?),
            "user_message_chunk" => Self::User(Chunk::read(json)?),
            "tool_call" => Self::ToolCall(ToolCall::read(json)?),
            "tool_call_update" => Self::ToolCallUpdate(ToolCall::read(json)?),
            "plan" => Self::Plan(items(&json["entries"]).map(read_task).collect::<Option<_>>()?),
            "usage_update" => {
                Self::Usage { used: json["used"].as_u64()?, size: json["size"].as_u64()? }
            }
            _ => return None,
        })
    }

    /// Whether it is a part of the conversation, and not news about the session.
    pub(crate) fn is_conversation(&self) -> bool {
        !matches!(self, Self::Usage { .. } | Self::Other(_))
    }
}

/// A new piece of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk {
    /// The piece.
    pub content: Block,
    /// The agent is starting again after a broken stream: discard its text since its last tool
    /// call, or that will be doubled. The Gemini CLI says so in `_meta`.
    pub reset: bool,
}

impl Chunk {
    fn read(json: &Value) -> Option<Self> {
        let content = Block::read(json.get("content")?);
        Some(Self { content, reset: json["_meta"]["reset"] == true })
    }
}

fn read_task(json: &Value) -> Option<PlanEntry> {
    Some(plan_entry(text(&json["content"])?, text(&json["status"])?))
}
