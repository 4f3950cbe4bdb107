//! Entries that put a history right: after a crash, a late result or a rewind.

use serde_json::Value;

use super::{
    History,
    entry::{Ending, Entry, Outcome, Piece, Reply},
    item::{Item, ItemKind, Wait},
    ledger::{Likeness, Run},
};
use crate::{
    ErrorKind, Result, ToolCall, ToolStatus, TurnStatus, Usage,
    util::json::{self, clip},
};

/// How much of a call's arguments or result a note to the model repeats.
pub(super) const NOTE_BYTES: usize = 8_000;
/// The log does not say how many steps an interrupted turn had, so numbering skips more than any has.
const STEPS_SKIPPED: u64 = 1_000_000_000;
pub(crate) const STOPPED: &str = "The program stopped while this call was running.";

impl History {
    /// The calls of the latest turn that have no result yet. An agent may talk on meanwhile.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let rounds = self.latest_turn().iter().filter_map(Item::round);
        let calls = rounds.flat_map(|round| round.calls());
        calls.filter(|(_, results)| results.told.is_none()).map(|(call, _)| call.clone()).collect()
    }

    /// Whether call `id` of the latest turn has no result yet, or waits for a person. It looks from
    /// the end, where the call nearly always is.
    pub fn awaits_result(&self, id: &str) -> bool {
        let turn = self.items.iter().rev();
        let turn = turn.take_while(|item| !matches!(item.kind, ItemKind::Start { .. }));
        let mut calls = turn.filter_map(Item::round).flat_map(|round| round.calls());
        calls.any(|(call, it)| (it.told.is_none() || it.wait == Wait::On) && call.id == id)
    }

    /// The calls that have to get a result when the turn ends with `status`.
    pub fn abandoned_calls(&self, status: TurnStatus) -> Vec<ToolCall> {
        self.abandoned_questions(status).chain(self.open_calls()).collect()
    }

    /// The streamed text that no reply has taken up, as a reply.
    pub fn abandoned_draft(&self) -> Option<Entry> {
        let text = [self.draft.logged.as_str(), &self.draft.unlogged].concat();
        (!text.is_empty()).then(|| {
            Entry::Reply(Reply { parts: vec![Piece::Text(text).into()], ..Reply::default() })
        })
    }

    /// What to record for an open call when its turn ends, and whether it had started.
    pub fn abandoned_call(&self, call: &ToolCall) -> (Outcome, bool) {
        match self.ledger.get(&call.id) {
            Some(_) => (Outcome::unknown(STOPPED), true),
            None => (Outcome::skipped(), false),
        }
    }

    /// The entries that close a turn which a crash left open, or that should have followed its end.
    pub fn recovery(&self) -> Vec<Entry> {
        if !self.turn_is_open {
            let end = self.items.last().filter(|item| item.ending().is_some());
            let has_just_ended = end.is_some_and(|end| end.entry + 1 == self.entries);
            return if has_just_ended { self.falling_back() } else { Vec::new() };
        }
        let mut entries = Vec::from_iter(self.abandoned_draft());
        for call in self.abandoned_calls(TurnStatus::Failed) {
            let (outcome, ran) = self.abandoned_call(&call);
            entries.push(self.result_entry(&call, outcome, ran));
        }
        let mut usage = Usage::default();
        for round in self.latest_turn().iter().filter_map(Item::round) {
            usage += round.reply.usage.unwrap_or_default();
        }
        let error = ErrorKind::Interrupted
            .because("the program stopped before this turn ended; send a message to go on");
        let (status, next_step) =
            (TurnStatus::Failed, self.next_step.saturating_add(STEPS_SKIPPED));
        let ending = Ending { status, error: Some(error), usage, next_step, output: None };
        entries.push(Entry::TurnEnd(ending));
        entries
    }

    /// The entry that gives call `id` its real outcome, and the call.
    pub fn settlement(
        &self,
        id: &str,
        outcome: Outcome,
        is_from_tool: bool,
    ) -> Result<(Entry, ToolCall)> {
        // The tool's own word that it did the work beats the application's guess that it did not.
        let overrules = |run: &Run| {
            is_from_tool
                && outcome.status == ToolStatus::Ok
                && run.status == Some(ToolStatus::Error)
        };
        let Some(run) = self.ledger.get(id).filter(|run| run.is_in_doubt() || overrules(run))
        else {
            let message =
                format!("no call `{id}` waits to be settled; `unsettled` lists those that do");
            return Err(ErrorKind::InvalidInput.because(message));
        };
        // After a clear, the result is the erased conversation's data and the model has no call
        // to match it to.
        let outcome = match run.call.args.is_null() {
            true => Outcome::new(outcome.status, "(cleared)"),
            false => outcome,
        };
        let note = format!(
            "An earlier tool call now has its real outcome: {}",
            describe(
                &Run { status: Some(outcome.status), doubtful: outcome.doubtful, ..run.clone() },
                Some(&outcome)
            )
        );
        Ok((Entry::Settled { id: id.to_owned(), outcome, note }, run.call.clone()))
    }

    /// What the model wrote for a call of the latest reply, if its schema made something else of it.
    pub fn written_args(&self, id: &str) -> Option<&Value> {
        if let Some(open) = self.question(id) {
            return open.asked.written.as_ref();
        }
        let round = self.items.iter().rev().find_map(Item::round)?;
        let (call, results) = round.calls().find(|(call, _)| call.id == id)?;
        results.parsed.as_ref().map(|_| &call.args)
    }

    pub fn likeness(&self, call: &ToolCall) -> Likeness {
        let written = self.written_args(&call.id).map(json::canonical_digest);
        Likeness { parsed: json::canonical_digest(&call.args), written }
    }

    /// How `run` came out, for a model that calls the tool again.
    pub fn result_of(&self, run: &Run) -> String {
        format!("it {}", came_out(run, self.outcome_of(&run.call.id)))
    }

    /// The entries that go back to before `turn`.
    pub fn rewinding(&self, turn: u64) -> Result<Vec<Entry>> {
        let Some(start) = self.start_of(turn) else {
            let message =
                format!("the conversation has no turn {turn}; take one from the transcript");
            return Err(ErrorKind::InvalidInput.because(message));
        };
        let rewind =
            Entry::Rewind { turn, note: self.note_of_effects(start), keeps_triggers: true };
        Ok(self.withdrawing(turn).chain([rewind]).collect())
    }

    /// The calls from item `start` on that may have taken effect, with their outcomes.
    pub(super) fn calls_with_effect(
        &self,
        start: usize,
    ) -> impl Iterator<Item = (&Run, Option<&Outcome>)> {
        let calls =
            self.items[start..].iter().filter_map(Item::round).flat_map(|round| round.calls());
        calls.filter_map(|(call, results)| {
            let run = self.ledger.get(&call.id).filter(|run| run.may_have_taken_effect())?;
            Some((run, results.latest()))
        })
    }

    /// A note to the model about the calls from item `start` on that may have taken effect, if any.
    pub(super) fn note_of_effects(&self, start: usize) -> Option<String> {
        let calls = self.calls_with_effect(start);
        let effects: String =
            calls.map(|(run, outcome)| format!("\n- {}", describe(run, outcome))).collect();
        (!effects.is_empty()).then(|| {
            format!(
                "The user went back to an earlier point. These tool calls had already run, and \
                 going back did not undo them. Do not repeat them unasked:{effects}"
            )
        })
    }
}

fn describe(run: &Run, outcome: Option<&Outcome>) -> String {
    let args = clip(&json::text(&run.call.args), NOTE_BYTES);
    format!("{}({args}) {}", run.call.name, came_out(run, outcome))
}

pub(crate) fn came_out(run: &Run, outcome: Option<&Outcome>) -> String {
    let verb = match run.status {
        Some(ToolStatus::Ok) => "succeeded",
        Some(ToolStatus::Error) if run.doubtful => "failed, but may have taken effect",
        Some(ToolStatus::Error) => "failed",
        _ => "may have taken effect",
    };
    match outcome {
        Some(outcome) => format!("{verb}: {}", clip(&json::text(&outcome.output), NOTE_BYTES)),
        None => verb.into(),
    }
}
