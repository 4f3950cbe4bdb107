//! Events that the Gemini CLI reports as plain text, since the protocol has no update for them.

use crate::acp::{Chunk, Connection, error::api_message};

/// Recognises those texts. From any other agent, the same text is part of the answer.
pub(super) struct Quirks {
    is_gemini_cli: bool,
}

impl Quirks {
    pub fn of(connection: &Connection) -> Self {
        let name = connection.agent().and_then(|agent| agent.name.as_deref());
        Self { is_gemini_cli: name == Some("gemini-cli") }
    }

    /// A new mode comes as a piece of the answer.
    pub fn new_mode<'a>(&self, message: &'a Chunk) -> Option<&'a str> {
        self.text(message)?.strip_prefix("[MODE_UPDATE] ")
    }

    /// A retry comes as a thought: `[Retry 1/10] Why. Retrying in 5s...`. Gives the attempt to
    /// come, the delay in milliseconds and the reason.
    pub fn retry(&self, thought: &Chunk) -> Option<(u32, u64, String)> {
        let (count, rest) = self.text(thought)?.strip_prefix("[Retry ")?.split_once("] ")?;
        let (reason, seconds) = rest.strip_suffix("s...")?.rsplit_once(". Retrying in ")?;
        let failures: u32 = count.split_once('/')?.0.parse().ok()?;
        let delay_ms = seconds.parse::<u64>().ok()?.checked_mul(1000)?;
        Some((failures.checked_add(1)?, delay_ms, api_message(reason)))
    }

    fn text<'a>(&self, chunk: &'a Chunk) -> Option<&'a str> {
        chunk.content.as_text().filter(|_| self.is_gemini_cli)
    }
}
