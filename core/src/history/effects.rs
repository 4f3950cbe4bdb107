//! What outlasts a version that is put aside: the calls that ran in it, and what they did to the
//! state.

use serde::{Deserialize, Serialize};

use super::{
    History,
    entry::{EntryId, Outcome},
    item::{Item, ItemKind},
    patch::Patch,
};
use crate::ToolCall;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Effects {
    /// What the model is told.
    note: String,
    pub calls: Vec<(ToolCall, Outcome)>,
    /// The keys of the state that they wrote.
    keys: Vec<String>,
}

/// A change to the state.
#[derive(Debug)]
pub(super) struct StateChange {
    pub entry: EntryId,
    pub key: String,
    /// The patch that undoes the change, or that redoes it once it has been undone.
    pub patch: Patch,
    /// Whether the change was made by a tool that is not read-only.
    is_effect: bool,
    /// For a change that is undone: the entry of the previous change to the same key.
    base: Option<EntryId>,
}

impl Effects {
    pub(super) fn settle(&mut self, id: &str, outcome: &Outcome) {
        self.calls.iter_mut().filter(|it| it.0.id == id).for_each(|it| it.1 = outcome.clone());
    }
}

impl History {
    pub(super) fn change_state(&mut self, key: &str, patches: Vec<Patch>) {
        let (entry, is_effect) = (self.entries, self.ledger.is_acting(self.turn));
        for patch in patches {
            let change =
                |patch| StateChange { entry, key: key.into(), patch, is_effect, base: None };
            self.state_undo.extend(patch.apply(&mut self.state, key).map(change));
        }
    }

    /// Whether the state still has the change that `entry` made.
    pub(super) fn keeps_state_of(&self, entry: EntryId) -> bool {
        let place = self.state_undo.partition_point(|change| change.entry < entry);
        self.state_undo.get(place).is_some_and(|change| change.entry == entry)
    }

    /// Undoes the changes after entry `since`, and gives them, the last first. The keys that a
    /// tool has written since stay as they are, and are given too.
    pub(super) fn undo_state_but_effects(
        &mut self,
        since: EntryId,
    ) -> (Vec<StateChange>, Vec<String>) {
        let start = self.state_undo.partition_point(|change| change.entry <= since);
        let changes = self.state_undo.split_off(start);
        let mut keys = Vec::new();
        for change in changes.iter().filter(|change| change.is_effect) {
            if !keys.contains(&change.key) {
                keys.push(change.key.clone());
            }
        }
        let (kept, undone): (Vec<_>, _) =
            changes.into_iter().partition(|it| keys.contains(&it.key));
        self.state_undo.extend(kept);
        let undo = |change: StateChange| {
            let base = self.last_change(&change.key).map(|last| last.entry);
            let patch = change.patch.apply(&mut self.state, &change.key)?;
            Some(StateChange { patch, base, ..change })
        };
        (undone.into_iter().rev().filter_map(undo).collect(), keys)
    }

    /// Makes undone `changes` again, but not to a key that has been changed in the meantime.
    pub(super) fn redo_state(&mut self, mut changes: Vec<StateChange>) {
        changes.retain(|it| self.last_change(&it.key).map(|last| last.entry) == it.base);
        for change in changes.into_iter().rev() {
            let Some(patch) = change.patch.apply(&mut self.state, &change.key) else { continue };
            let place = self.state_undo.partition_point(|other| other.entry <= change.entry);
            self.state_undo.insert(place, StateChange { patch, ..change });
        }
    }

    /// The effects of the items from `start` on, whose tools wrote the state's `keys`.
    pub(super) fn effects_from(&self, start: usize, keys: Vec<String>) -> Option<Effects> {
        let note = self.note_of_effects(start)?;
        let calls = self
            .calls_with_effect(start)
            .filter_map(|(run, outcome)| Some((run.call.clone(), outcome?.clone())));
        Some(Effects { note, calls: calls.collect(), keys })
    }

    pub(super) fn add_effects(&mut self, effects: Effects, entry: EntryId) {
        // An export keeps the changes to these keys, but not the tool starts that marked them as
        // effects.
        for key in &effects.keys {
            self.last_change(key).into_iter().for_each(|change| change.is_effect = true);
        }
        let (note, turn) = (ItemKind::Note(effects.note.clone()), self.turn);
        let item = |kind| Item { entry, turn, kind, changes: Vec::new() };
        self.items.extend([ItemKind::Effects(effects), note].map(item));
    }

    /// How call `id` came out, if it ran in another version.
    pub(super) fn outcome_elsewhere(&self, id: &str) -> Option<&Outcome> {
        let effects = self.items.iter().rev().filter_map(Item::effects);
        effects.flat_map(|effects| &effects.calls).find(|it| it.0.id == id).map(|it| &it.1)
    }

    fn last_change(&mut self, key: &str) -> Option<&mut StateChange> {
        self.state_undo.iter_mut().rfind(|change| change.key == key)
    }
}
