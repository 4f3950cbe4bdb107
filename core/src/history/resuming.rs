//! A turn and those that resume it: what they rest on, and whether another may follow.

use super::{
    History,
    entry::{Ending, Outcome},
    item::{Item, ItemKind},
    questions::Open,
};
use crate::{Origin, ToolCall, TurnStatus};

/// The first attempt: the turn that the latest one resumes, or else the latest turn itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct First {
    pub turn: u64,
    pub origin: Origin,
    /// In milliseconds since the Unix epoch.
    pub at: u64,
}

impl History {
    /// The items of the latest turn, and of those that it resumes.
    pub fn attempts(&self) -> &[Item] {
        let start = self.items.iter().rposition(Item::is_first_start);
        &self.items[start.unwrap_or(self.items.len())..]
    }

    pub fn first_attempt(&self) -> First {
        match self.attempts().first() {
            Some(&Item { turn, kind: ItemKind::Start { origin, at, .. }, .. }) => {
                First { turn, origin, at }
            }
            _ => First { turn: self.turn, origin: Origin::Trigger, at: 0 },
        }
    }

    /// How the last turn failed, if there is something in it to go on with.
    pub fn resumable(&self) -> Option<&Ending> {
        let ending = self.latest_turn().iter().rev().find_map(Item::ending)?;
        let has_prompt = || {
            // A trigger that outlasted a rewind comes after the end, and is no part of the turn.
            let mut own = self.attempts().iter().rev().skip_while(|item| item.ending().is_none());
            self.first_attempt().origin == Origin::Answer
                || own.any(|item| item.is_prompt() && item.is_for_model())
        };
        let has_failed = ending.status == TurnStatus::Failed && !self.is_cancelled();
        (has_failed && has_prompt()).then_some(ending)
    }

    /// Whether the latest turn was told to stop.
    pub fn is_cancelled(&self) -> bool {
        let start = self.latest_turn().first().map(|item| &item.kind);
        matches!(start, Some(ItemKind::Start { is_cancelled: true, .. }))
    }

    /// Whether the latest turn, or one that resumes it, could still act on a yes of the user's.
    pub fn has_unspent_yes(&self) -> bool {
        let is_granted = |open: &Open| open.answer.is_some() && !open.is_void;
        !self.is_superseded && (self.turn_is_open || self.resumable().is_some())
            || self.questions.iter().filter(|open| open.is_for_user()).any(is_granted)
    }

    /// How this very call came out, if a turn that the latest one resumes had started it.
    pub fn earlier_outcome(&self, call: &ToolCall) -> Option<Outcome> {
        let (turns, likeness) = (self.first_attempt().turn..self.turn, self.likeness(call));
        let mut runs = self.ledger.of(&call.name).filter(|run| turns.contains(&run.turn));
        let run = runs.rfind(|run| !run.read_only && run.is_like(&likeness))?;
        self.outcome_of(&run.call.id).cloned()
    }

    pub(super) fn note_cancel(&mut self) {
        let start = self.start_of(self.turn).map(|start| &mut self.items[start].kind);
        if let Some(ItemKind::Start { is_cancelled, .. }) = start {
            *is_cancelled = true;
        }
    }

    pub(super) fn supersede(&mut self) {
        self.is_superseded = true;
        for open in self.questions.iter_mut().filter(|open| open.is_for_user()) {
            open.is_void = open.answer.is_some();
        }
    }
}
