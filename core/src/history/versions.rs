//! The versions of a message and its answer. An edit or a regenerate shelves the thread from that
//! message on, and a shelved thread can be shown again in place of the one that followed it.

use super::{
    History,
    effects::StateChange,
    entry::{Ending, Entry, EntryId, Outcome},
    item::{Item, ItemKind},
    questions::withdrawn,
    receipts::{Receipt, Sent},
};
use crate::{Content, ErrorKind, Result, TurnStatus};

#[derive(Debug, Default)]
pub(super) struct Versions {
    /// In the order of their turns.
    all: Vec<Version>,
    /// After a fallback: the latest turn at that time, and how the failed attempt ended.
    pub setback: Option<(u64, Ending)>,
}

#[derive(Debug)]
struct Version {
    /// The turn of its message.
    turn: u64,
    /// The turn of the first version, which all versions of a message share.
    first: u64,
    /// The turn of the version whose place it took, or 0.
    replaced: u64,
    /// `None` for the version that is shown.
    shelf: Option<Shelf>,
}

#[derive(Debug)]
struct Shelf {
    /// The entry that put it here.
    entry: EntryId,
    items: Vec<Item>,
    state: Vec<StateChange>,
}

impl Versions {
    fn get(&self, turn: u64) -> Option<&Version> {
        self.all.get(self.place(turn)).filter(|version| version.turn == turn)
    }

    fn place(&self, turn: u64) -> usize {
        self.all.partition_point(|version| version.turn < turn)
    }

    fn of(&self, first: u64) -> impl Iterator<Item = &Version> {
        self.all[self.place(first)..].iter().filter(move |version| version.first == first)
    }

    /// The version of the same message that is not shelved.
    fn shown_for(&self, version: &Version) -> Option<u64> {
        self.of(version.first).find(|it| it.shelf.is_none()).map(|it| it.turn)
    }

    fn shelved_items(&mut self) -> impl Iterator<Item = &mut Item> {
        self.all.iter_mut().flat_map(|version| &mut version.shelf).flat_map(|it| &mut it.items)
    }
}

impl History {
    /// The turns of all versions of `message`, the message of `turn`, if there are several. A
    /// repeat of the same message that got no answer does not count as a version.
    pub(super) fn versions_of(&self, turn: u64, message: &Content) -> Option<Vec<u64>> {
        let is_worth_showing = |version: &&Version| match &version.shelf {
            Some(Shelf { items, .. }) => {
                has_answer(items) || message_in(items).is_some_and(|other| other != message)
            }
            None => true,
        };
        let versions = self.versions.of(self.versions.get(turn)?.first).filter(is_worth_showing);
        Some(Vec::from_iter(versions.map(|version| version.turn))).filter(|turns| turns.len() > 1)
    }

    /// The entries that make way for a new version of the message of `turn`.
    pub fn shelving(&self, turn: u64) -> Result<Vec<Entry>> {
        self.start_of(turn).ok_or_else(|| no_version(turn))?;
        Ok(self.leaving(turn, Entry::Shelved { turn }))
    }

    /// The entries that show the version whose message has `turn`.
    pub fn showing(&self, turn: u64) -> Result<Vec<Entry>> {
        match self.shown_in_place_of(turn) {
            Some(shown) => Ok(self.leaving(shown, Entry::Shown { turn, is_fallback: false })),
            None if self.start_of(turn).is_some() => Ok(Vec::new()),
            None => Err(no_version(turn)),
        }
    }

    /// The entries that bring the earlier version back, if the latest turn was to replace it and
    /// has not.
    pub fn falling_back(&self) -> Vec<Entry> {
        let back = |(shown, turn)| self.leaving(shown, Entry::Shown { turn, is_fallback: true });
        self.fallback().map(back).unwrap_or_default()
    }

    /// How the attempt ended that gave way to the answer that is shown, until something follows.
    pub fn setback(&self) -> Option<&Ending> {
        self.versions.setback.as_ref().filter(|(turn, _)| *turn == self.turn).map(|it| &it.1)
    }

    /// If a sender was shown another version, up to turn `after`: the last turn that it shares with
    /// the thread. A sender who gives no `after` may have missed a fallback.
    pub fn last_common_turn(&self, after: Option<u64>) -> Option<u64> {
        let mut turn = after.or(self.setback().map(|_| self.turn))?;
        let mut common = None;
        // A version can be nested in another, so each pass moves to an earlier message.
        while let Some((version, shelf)) = self.shelf_with(turn, common.unwrap_or(u64::MAX)) {
            if after.is_none() && !has_answer(&shelf.items) {
                return None;
            }
            (common, turn) = (Some(version.first - 1), self.versions.shown_for(version)?);
        }
        common
    }

    /// The turn of the version in the thread that the shelved one of `turn` would take the place of.
    pub(super) fn shown_in_place_of(&self, turn: u64) -> Option<u64> {
        let version = self.versions.get(turn).filter(|version| version.shelf.is_some())?;
        let shown = self.versions.shown_for(version)?;
        self.start_of(shown).map(|_| shown)
    }

    /// Makes the running turn a new version of the message of `turn`, as the last entry said.
    pub(super) fn shelve(&mut self, turn: u64) {
        let Some(start) = self.start_of(self.turn) else { return };
        let start = self.items.remove(start);
        let place = self.versions.place(turn);
        if self.versions.get(turn).is_none() {
            let original = Version { turn, first: turn, replaced: 0, shelf: None };
            self.versions.all.insert(place, original);
        }
        let first = self.versions.all[place].first;
        self.put_aside(turn, self.entries - 1);
        self.items.insert(self.index_of(start.entry), start);
        self.versions.all.push(Version { turn: self.turn, first, replaced: turn, shelf: None });
    }

    pub(super) fn show(&mut self, turn: u64, is_fallback: bool) {
        let Some(shown) = self.shown_in_place_of(turn) else { return };
        let ending = self.latest_turn().iter().rev().find_map(Item::ending);
        let ending = ending.filter(|_| is_fallback);
        let setback = ending.map(|ending| (self.turn, ending.clone()));
        self.put_aside(shown, self.entries);
        self.supersede();
        self.versions.setback = setback;

        let place = self.versions.place(turn);
        let Some(Shelf { entry, items, state }) = self.versions.all[place].shelf.take() else {
            return;
        };
        self.bring_back(items, entry);
        self.redo_state(state);
        // Consent that any version spent stays spent, but must not count against the next message.
        let latest = self.latest_message().map_or(turn, |message| message.turn);
        self.ledger.assign_consent(None, latest);

        // This version's message is again the latest under its id, and may be replaced anew.
        self.receipts.iter_mut().for_each(|it| _ = it.replaced.take_if(|other| *other == turn));
        let is_own = |receipt: &Receipt| receipt.of == Sent::Message && receipt.turn == turn;
        if let Some(place) = self.receipts.iter().rposition(is_own) {
            let receipt = self.receipts.remove(place);
            self.receipts.push(receipt);
        }
    }

    /// Gives call `id` its real outcome in whichever version has it.
    pub(super) fn settle_in_versions(&mut self, id: &str, outcome: &Outcome) {
        for item in self.items.iter_mut().chain(self.versions.shelved_items()) {
            match &mut item.kind {
                ItemKind::Round(round) => {
                    let mut calls = round.reply.calls().zip(&mut round.results);
                    if let Some((_, results)) = calls.find(|(call, _)| call.id == id) {
                        results.settled = Some(outcome.clone());
                    }
                }
                ItemKind::Effects(effects) => effects.settle(id, outcome),
                _ => {}
            }
        }
    }

    /// The entries that withdraw the questions from `turn` on, followed by `last`.
    fn leaving(&self, turn: u64, last: Entry) -> Vec<Entry> {
        // Their calls would otherwise seem to wait when their version is shown again.
        let items = &self.items[self.start_of(turn).unwrap_or(self.items.len())..];
        let calls = items.iter().filter_map(Item::round).flat_map(|round| round.reply.calls());
        let ids = calls.filter(|call| self.question(&call.id).is_some()).map(|it| it.id.clone());
        let withdraw = |id| Entry::Resolved { id, outcome: withdrawn(), ran: false, note: None };
        self.withdrawing(turn).chain(ids.map(withdraw)).chain([last]).collect()
    }

    /// If the version that is shown has failed: its turn, and that of the version to go back to.
    fn fallback(&self) -> Option<(u64, u64)> {
        let shown = self.versions.get(self.first_attempt().turn)?;
        let message = message_in(self.attempts())?;
        let Ending { status, error, .. } = self.items.iter().rev().find_map(Item::ending)?;
        // An attempt that a crash cut off waits to be resumed.
        let is_cut = error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Interrupted);
        if is_cut
            || matches!(status, TurnStatus::Done | TurnStatus::Waiting | TurnStatus::Truncated)
        {
            return None;
        }
        let mut earlier = shown;
        loop {
            earlier = self.versions.get(earlier.replaced)?;
            // An edit stays, since it holds what the user wrote.
            let items = &earlier.shelf.as_ref()?.items;
            message_in(items).filter(|&other| other == message)?;
            if has_answer(items) {
                return Some((shown.turn, earlier.turn));
            }
        }
    }

    fn shelf_with(&self, turn: u64, latest_first: u64) -> Option<(&Version, &Shelf)> {
        let is_start = |item: &Item| matches!(item.kind, ItemKind::Start { .. });
        let versions = self.versions.all.iter().filter(|version| version.first <= latest_first);
        let mut shelves = versions.filter_map(|version| Some((version, version.shelf.as_ref()?)));
        shelves
            .find(|(_, shelf)| shelf.items.iter().any(|item| item.turn == turn && is_start(item)))
    }

    /// Moves the thread from `turn` on to that version's shelf, as `entry` says.
    fn put_aside(&mut self, turn: u64, entry: EntryId) {
        let Some(start) = self.start_of(turn) else { return };
        let (state, keys) = self.undo_state_but_effects(self.items[start].entry);
        let effects = self.effects_from(start, keys);
        let items = self.go_back(start, true);
        effects.into_iter().for_each(|effects| self.add_effects(effects, entry));
        let place = self.versions.place(turn);
        self.versions.all[place].shelf = Some(Shelf { entry, items, state });
    }

    /// Puts shelved `items` back among the items that stayed in the thread, and drops the notes
    /// about them that entry `shelved` made.
    fn bring_back(&mut self, items: Vec<Item>, shelved: EntryId) {
        let start = self.index_of(items.first().map_or(shelved, |item| item.entry));
        let later = self.items.split_off(start);
        self.items.extend(items);
        for item in later.into_iter().filter(|item| item.entry != shelved) {
            let place = self.items.partition_point(|other| other.entry <= item.entry);
            let turn = self.items[..place].last().map_or(item.turn, |before| before.turn);
            self.items.insert(place, Item { turn, ..item });
        }
    }
}

/// The message that `items` begin with.
fn message_in(items: &[Item]) -> Option<&Content> {
    let turn = items.first()?.turn;
    items.iter().take_while(|item| item.turn == turn).find_map(Item::message)
}

fn has_answer(items: &[Item]) -> bool {
    items.iter().filter_map(Item::round).any(|round| round.reply.has_substance())
}

fn no_version(turn: u64) -> crate::Error {
    ErrorKind::InvalidInput
        .because(format!("no message has a version in turn {turn}; take one from the transcript"))
}
