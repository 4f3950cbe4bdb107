//! Follows a conversation by its stored bytes, while it is closed or another program has it.

use super::{Setback, Status, Update, shown::Changes};
use crate::{Result, TranscriptEntry, UnsettledCall, Usage, history::format};

/// A view of stored bytes. Its first update has the whole transcript.
#[derive(Default)]
pub struct StoredView {
    entries: Vec<TranscriptEntry>,
}

impl StoredView {
    /// Catches up with `bytes` at `now`, in milliseconds since the Unix epoch. Unless the
    /// conversation `is_held`, a turn that has not ended is shown as the next opening will end it.
    pub fn update(
        &mut self,
        bytes: Vec<u8>,
        is_held: bool,
        now: u64,
    ) -> Result<(Update, Vec<UnsettledCall>)> {
        let mut history = format::read(bytes)?.history;
        if !is_held {
            history.recovery().into_iter().for_each(|entry| history.apply(entry));
        }
        let entries = history.transcript();
        let changes = Changes::between(&self.entries, &entries);
        self.entries = entries;
        let status = Status {
            is_idle: !history.turn_is_open,
            usage: Usage { context_tokens: history.context_tokens(), ..history.usage },
            pending: history.pending(now),
            setback: Setback::of(&history),
            ..Status::default()
        };
        Ok((Update { changes, status }, history.ledger.unsettled()))
    }
}
