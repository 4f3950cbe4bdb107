//! How a turn ended.

use serde_json::Value;
use turnkeep_core::Usage;

use super::{Error, Result};

/// The agent's answer to a prompt.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TurnOutcome {
    /// Why it stopped.
    pub stop_reason: StopReason,
    /// The tokens of the whole turn, where the agent reports them.
    pub usage: Option<Usage>,
    /// The result as the agent sent it, `_meta` included.
    pub raw: Value,
}

impl TurnOutcome {
    pub(super) fn read(raw: Value, context_tokens: u64) -> Result<Self> {
        let Some(stop_reason) = raw["stopReason"].as_str().map(StopReason::read) else {
            return Err(Error::Protocol("the agent ended the turn without a stop reason".into()));
        };
        let usage = raw["usage"].is_object().then(|| read_usage(&raw["usage"], context_tokens));
        Ok(Self { stop_reason, usage, raw })
    }

    pub(super) fn cancelled() -> Self {
        Self { stop_reason: StopReason::Cancelled, usage: None, raw: Value::Null }
    }
}

pub(super) fn read_usage(json: &Value, context_tokens: u64) -> Usage {
    let count = |name: &str| json[name].as_u64().unwrap_or_default();
    let mut usage = Usage::default();
    usage.prompt_tokens = count("inputTokens");
    usage.cached_tokens = count("cachedReadTokens");
    usage.output_tokens = count("outputTokens");
    usage.thought_tokens = count("thoughtTokens");
    // Most agents leave the cache out of their input, and only their total shows it.
    let cache = usage.cached_tokens.saturating_add(count("cachedWriteTokens"));
    let whole_input = usage.prompt_tokens.saturating_add(cache);
    let rest = count("totalTokens").checked_sub(whole_input.saturating_add(usage.output_tokens));
    if rest.is_some_and(|rest| rest == 0 || rest == usage.thought_tokens) {
        usage.prompt_tokens = whole_input;
    }
    // The Gemini CLI leaves thoughts out of its total.
    let parts = [usage.prompt_tokens, usage.output_tokens, usage.thought_tokens];
    usage.total_tokens = parts.into_iter().fold(0, u64::saturating_add).max(count("totalTokens"));
    usage.context_tokens = context_tokens;
    usage
}

/// Why an agent ended a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// It has finished.
    EndTurn,
    /// It reached its cap on tokens.
    MaxTokens,
    /// It reached its cap on model calls.
    MaxTurnRequests,
    /// It will not go on.
    Refusal,
    /// The turn was cancelled.
    Cancelled,
    /// A reason of the agent's own.
    Other(String),
}

impl StopReason {
    /// The protocol's word for it, such as `end_turn`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::EndTurn => "end_turn",
            Self::MaxTokens => "max_tokens",
            Self::MaxTurnRequests => "max_turn_requests",
            Self::Refusal => "refusal",
            Self::Cancelled => "cancelled",
            Self::Other(word) => word,
        }
    }

    fn read(word: &str) -> Self {
        [Self::EndTurn, Self::MaxTokens, Self::MaxTurnRequests, Self::Refusal, Self::Cancelled]
            .into_iter()
            .find(|known| known.as_str() == word)
            .unwrap_or_else(|| Self::Other(word.into()))
    }
}
