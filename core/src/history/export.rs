//! A copy of the log for sharing: what the transcript shows, and the record of tools that ran.

use super::{
    History,
    entry::{Entry, EntryId},
    format,
    item::ItemKind,
    log::Log,
    patch::{self, Patch},
    room,
};
use crate::{Result, util::json::Object};

/// Gives what [`history_bytes`](crate::Connection::history_bytes) would, from bytes that a store
/// holds.
///
/// A store keeps the turns that were edited or regenerated away. Pass its bytes through this
/// before you share them.
pub fn export_history(stored_bytes: &[u8]) -> Result<Vec<u8>> {
    let loaded = format::read(stored_bytes.into())?;
    Ok(loaded.history.export(&loaded.log))
}

impl History {
    /// `log` is the bytes of this history.
    pub fn export(&self, log: &Log) -> Vec<u8> {
        // A copy is also the way on from a full history, so a large one is always made lean.
        if !self.has_taken_back && self.size < room::FOR_NEW_WORK / 2 {
            return log.bytes_from(0);
        }
        let mut sieve = Sieve { history: self, is_undone: false, state: Object::new() };
        let (mut copy, mut position, mut written) = (Log::default(), 0, 0);
        for entry in format::entries(log) {
            let length = if let Entry::Skipped(count) = entry { count } else { 1 };
            if let Some(entry) = sieve.pass(entry, position) {
                if written < position {
                    copy.append(&Entry::Skipped(position - written));
                }
                copy.append(&entry);
                written = position + 1;
            }
            position += length;
        }
        for entry in self.closing_entries() {
            copy.append(&entry);
        }
        copy.into_bytes()
    }

    /// The entries that end an export. They keep what the omitted entries added up to.
    fn closing_entries(&self) -> impl Iterator<Item = Entry> {
        let Self { turn, next_step, usage, .. } = *self;
        let totals =
            [Entry::Totals { turn, next_step, usage }, Entry::Ledger(self.ledger.exported())];
        let draft =
            (!self.draft.logged.is_empty()).then(|| Entry::Draft(self.draft.logged.clone()));
        let receipts = (!self.receipts.is_empty()).then(|| Entry::Receipts(self.receipts.clone()));
        let is_void = self.is_superseded && (self.turn_is_open || self.resumable().is_some());
        totals
            .into_iter()
            .chain(receipts)
            .chain(is_void.then_some(Entry::Superseded {}))
            .chain(self.triggers.iter().cloned().map(Entry::Trigger))
            .chain(draft)
    }
}

/// Takes the log's entries in order, and says what an export has in place of each.
struct Sieve<'a> {
    history: &'a History,
    /// Set from the start of a turn that the thread does not have, until the log goes back.
    is_undone: bool,
    /// The state so far.
    state: Object,
}

impl Sieve<'_> {
    fn pass(&mut self, entry: Entry, position: EntryId) -> Option<Entry> {
        let item = self.history.item_of(position).map(|item| &item.kind);
        match entry {
            Entry::TurnStart { .. } => {
                self.is_undone = item.is_none();
                item.map(|_| entry)
            }
            Entry::Rewind { note, .. } => {
                self.is_undone = false;
                note.map(Entry::Note)
            }
            Entry::Shelved { .. } | Entry::Shown { .. } => {
                self.is_undone &= matches!(entry, Entry::Shelved { .. });
                self.history.item_of(position)?.effects().cloned().map(Entry::Effects)
            }
            // These may come between turns.
            Entry::Compaction(_) => item.map(|_| entry),
            Entry::State { .. } | Entry::StatePatch { .. }
                if !self.history.keeps_state_of(position) =>
            {
                None
            }
            // These outlast a rewind.
            Entry::Note(_) | Entry::Effects(_) | Entry::Settled { .. } => Some(entry),
            Entry::Resolved { ref id, .. } if self.history.find_call(id).is_some() => Some(entry),
            Entry::Asked(ref it) if self.history.find_call(&it.call.id).is_some() => Some(entry),
            Entry::Decisions(_) => item.map(|_| entry),
            Entry::Resolved { note, .. } => note.map(Entry::Note),
            Entry::TriggersTaken(_) | Entry::Triggers(_) => match item {
                Some(ItemKind::Triggers(texts)) => Some(Entry::Triggers(texts.clone())),
                _ => None,
            },
            Entry::Peer(_) => self.history.peer.is_some().then_some(entry),
            Entry::Repair { mut edits, notice } => {
                edits.retain(|edit| self.history.item_of(edit.entry).is_some());
                Some(Entry::Repair { edits, notice: notice.filter(|_| item.is_some()) })
            }
            // The closing entries have what is left of these.
            Entry::Trigger(_)
            | Entry::TriggersDropped(_)
            | Entry::Draft(_)
            | Entry::Withdrawn {}
            | Entry::Ledger(_)
            | Entry::Receipt(_)
            | Entry::Receipts(_)
            | Entry::Skipped(_)
            | Entry::Totals { .. } => None,
            Entry::Carry(mut carry) => {
                self.state.clone_from(&carry.state);
                carry.triggers.clear();
                Some(Entry::Carry(carry))
            }
            // Version 1 logged a growing value whole each time, so the export makes patches of it.
            Entry::State { key, value } => {
                let change = patch::change(&self.state, &key, value.clone());
                Patch::whole(value).apply(&mut self.state, &key);
                change
            }
            Entry::StatePatch { ref key, ref patches } => {
                patches.iter().for_each(|patch| drop(patch.clone().apply(&mut self.state, key)));
                Some(entry)
            }
            _ => (!self.is_undone).then_some(entry),
        }
    }
}
