//! The calls that wait for a person. They are in the log, so they outlive the process that asked.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    History,
    entry::{Entry, EntryId, Outcome},
    item::{Item, ItemKind, Wait},
    receipts::{Receipt, Sent},
    recovery::NOTE_BYTES,
};
use crate::{
    Authority, PermissionRequest, Ruling, ToolCall, ToolStatus, TurnStatus,
    types::judgement::CONSENT,
    util::json::{self, clip},
};

/// How many of the messages since a question its approver is shown, and how much of each.
const MESSAGES_SINCE: usize = 20;
const MESSAGE_BYTES: usize = 2_000;
/// How much of a late result goes into the note to the model, which reads it nowhere else.
const OUTPUT_BYTES: usize = 100_000;

/// A call that waits for a person's answer.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PendingQuestion {
    /// The call's id, to answer it by.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments that it would run with.
    pub args: Value,
    /// What the tool's `describe` says that the call does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Why a person is asked.
    pub reason: String,
    /// The role that has to answer. Without one, it is the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// The turn that asked.
    pub turn: u64,
    /// When it lapses, in milliseconds since the Unix epoch.
    pub expires_at: u64,
    /// The user's latest 20 messages since it was asked, oldest first.
    pub since: Vec<String>,
}

/// A question, as the log has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Asked {
    /// With the arguments that the person is shown.
    pub call: ToolCall,
    /// What the model wrote, if the schema made something else of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// Whether the user may answer by typing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub typed: bool,
    pub expires_at: u64,
}

/// An answer, as the log has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answered {
    pub id: String,
    /// The reason for a no.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// Whether it is the judge's reading of a message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub typed: bool,
    pub at: u64,
}

/// A question whose call has no outcome yet.
#[derive(Clone, Debug)]
pub(crate) struct Open {
    pub asked: Asked,
    pub entry: EntryId,
    pub turn: u64,
    pub answer: Option<Answered>,
    /// Whether the user has spoken since their yes.
    pub is_void: bool,
}

impl Asked {
    pub fn request(&self) -> PermissionRequest {
        let Self { call: ToolCall { id, name, args }, title, reason, approver, .. } = self.clone();
        PermissionRequest { id, name, args, reason, title, approver, diffs: Vec::new() }
    }

    pub fn whose_answer(&self) -> String {
        match &self.approver {
            Some(role) => format!("approval by {role}"),
            None => "the user's answer".into(),
        }
    }

    /// What the model reads until there is an outcome.
    fn placeholder(&self) -> String {
        format!(
            "Not run yet: this call of {} waits for {}. Say so, and do not call it again. You will \
             be told the outcome.",
            self.call.name,
            self.whose_answer()
        )
    }
}

impl Answered {
    /// A yes from the user, under no name.
    pub fn new(id: &str, at: u64) -> Self {
        Self { id: id.into(), refusal: None, by: None, approver: None, typed: false, at }
    }
}

impl Open {
    pub fn is_for_user(&self) -> bool {
        self.asked.approver.is_none()
    }
}

impl History {
    pub fn question(&self, id: &str) -> Option<&Open> {
        self.questions.iter().find(|open| open.asked.call.id == id)
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &Open> {
        self.questions.iter().filter(|open| open.answer.is_none())
    }

    /// The questions that can still be answered at `now`.
    pub fn pending(&self, now: u64) -> Vec<PendingQuestion> {
        let open = self.unanswered().filter(|open| now < open.asked.expires_at);
        open.map(|open| self.shown(open)).collect()
    }

    pub fn shown(&self, open: &Open) -> PendingQuestion {
        let Asked { call, title, reason, approver, expires_at, .. } = open.asked.clone();
        let (ToolCall { id, name, args }, turn) = (call, open.turn);
        let later = self.items[self.index_of(open.entry)..].iter().rev();
        let messages = later.filter_map(Item::message).take(MESSAGES_SINCE);
        let mut since = Vec::from_iter(messages.map(|it| clip(&it.text(), MESSAGE_BYTES)));
        since.reverse();
        PendingQuestion { id, name, args, title, reason, approver, turn, expires_at, since }
    }

    /// The unanswered question about this very call.
    pub fn question_like(&self, call: &ToolCall) -> Option<&Open> {
        let mut namesakes = self.unanswered().filter(|open| open.asked.call.name == call.name);
        namesakes.find(|open| {
            let (own, other) = (self.likeness(&open.asked.call), self.likeness(call));
            own.parsed == other.parsed || own.written.is_some() && own.written == other.written
        })
    }

    /// Whether call `id` was admitted by a person, or by the judge of the user's consent.
    pub fn was_agreed_to(&self, id: &str) -> bool {
        let is_yes = |Ruling { by, answers, .. }: &Ruling| match by {
            Some(Authority::Person | Authority::Approve) => true,
            // The ruling on a typed yes has no answers of its own.
            Some(Authority::Judge) => {
                answers.is_empty() || answers.iter().any(|it| it.id.starts_with(CONSENT))
            }
            _ => false,
        };
        self.items.iter().rev().any(|item| match &item.kind {
            ItemKind::Decisions(report) => report.ruling.iter().any(|it| it.id == id && is_yes(it)),
            _ => false,
        })
    }

    /// Whether the model has gone on since it made call `id`, or reads only a summary of it, so
    /// that what it was told must stand.
    pub fn has_moved_past(&self, id: &str) -> bool {
        let Some(latest) = self.items.iter().rfind(|item| item.round().is_some()) else {
            return true;
        };
        let mut calls = latest.round().into_iter().flat_map(|round| round.reply.calls());
        let covers =
            |it: &Item| matches!(&it.kind, ItemKind::Summary(it) if it.cut.from > latest.entry);
        calls.all(|call| call.id != id)
            || self.items[self.index_of(latest.entry)..].iter().any(covers)
    }

    /// The entry that gives `call` its outcome, in whichever turn it was made.
    pub fn result_entry(&self, call: &ToolCall, outcome: Outcome, ran: bool) -> Entry {
        let id = call.id.clone();
        if self.question(&id).is_none() || self.awaits_result(&id) {
            return Entry::ToolResult { id, outcome, ran };
        }
        self.resolution(call, outcome, ran)
    }

    fn resolution(&self, call: &ToolCall, outcome: Outcome, ran: bool) -> Entry {
        let id = call.id.clone();
        let note = self.has_moved_past(&id).then(|| {
            let args = clip(&json::text(&call.args), NOTE_BYTES);
            let output = clip(&json::text(&outcome.output), OUTPUT_BYTES);
            let (name, status) = (&call.name, outcome.status);
            format!(
                "A tool call that was waiting has its outcome: {name}({args}) {status:?}: {output}"
            )
        });
        Entry::Resolved { id, outcome, ran, note }
    }

    /// The calls that were asked about, and get no other outcome once a turn ends with `status`.
    /// A yes that a failure left unspent stays, for the turn to be resumed.
    pub(super) fn abandoned_questions(&self, status: TurnStatus) -> impl Iterator<Item = ToolCall> {
        let is_cancelled =
            status == TurnStatus::Cancelled || status == TurnStatus::Failed && self.is_cancelled();
        let is_over = move |open: &&Open| {
            let is_own = open.answer.is_some() || open.turn == self.turn && open.is_for_user();
            self.ledger.get(&open.asked.call.id).is_some() || is_cancelled && is_own
        };
        self.questions.iter().filter(is_over).map(|open| open.asked.call.clone())
    }

    /// The entries that make a copy of a history safe: they withdraw each question that `live` does
    /// not have open, and void any unspent yes. Either could otherwise be used once in each copy.
    pub fn disarming(&self, live: &Self) -> Vec<Entry> {
        let is_live = |Open { asked, answer, .. }: &Open| {
            let is_same =
                |it: &Open| it.asked.call == asked.call && it.asked.approver == asked.approver;
            answer.is_none() && live.unanswered().any(is_same)
        };
        let withdraw = |Open { asked: Asked { call, .. }, .. }: &Open| {
            // The model would ask again for a call that it is told did not run.
            let has_run = live.ledger.get(&call.id).is_some_and(|run| run.call.name == call.name);
            let outcome = match live.outcome_of(&call.id) {
                _ if !has_run => withdrawn(),
                Some(outcome) => outcome.clone(),
                None => Outcome::unknown("This call was approved, and its result was cleared."),
            };
            self.resolution(call, outcome, has_run)
        };
        let stale = self.questions.iter().filter(|open| !is_live(open)).map(withdraw);
        stale.chain(self.has_unspent_yes().then_some(Entry::Superseded {})).collect()
    }

    pub(super) fn ask(&mut self, asked: Asked) {
        let (id, told) = (asked.call.id.clone(), asked.placeholder());
        if self.has_moved_past(&id) {
            self.push(ItemKind::Note(told));
        } else if let Some(results) = self.results_mut(&id) {
            (results.told, results.wait) =
                (Some(Outcome::new(ToolStatus::Refused, told)), Wait::On);
        }
        self.push(ItemKind::Asked(asked.request()));
        if self.question(&id).is_none() {
            self.receipts.push(Receipt::new(Sent::Question, id.clone()));
        }
        self.close_question(&id);
        let (entry, turn) = (self.entries, self.turn);
        self.questions.push(Open { asked, entry, turn, answer: None, is_void: false });
    }

    pub(super) fn note_answer(&mut self, answer: Answered) {
        self.receipts.push(Receipt { turn: self.turn, ..Receipt::of_answer(&answer) });
        if let Some(open) = self.questions.iter_mut().find(|open| open.asked.call.id == answer.id) {
            open.answer = Some(answer);
        }
    }

    pub(super) fn resolve(&mut self, id: String, outcome: Outcome, note: Option<String>) {
        self.close_question(&id);
        if let Some(results) = self.results_mut(&id) {
            *if note.is_some() { &mut results.settled } else { &mut results.told } = Some(outcome);
            results.wait = Wait::Over;
        }
        self.push(ItemKind::Resolved(id));
        note.into_iter().for_each(|text| self.push(ItemKind::Note(text)));
    }

    pub(super) fn close_question(&mut self, id: &str) {
        self.questions.retain(|open| open.asked.call.id != id);
    }

    /// The entries that withdraw what a rewind to before `turn` asked or answered about an earlier
    /// call. The questions about later calls go with those calls.
    pub(super) fn withdrawing(&self, turn: u64) -> impl Iterator<Item = Entry> {
        let kept = &self.items[..self.start_of(turn).unwrap_or(0)];
        let calls = || kept.iter().filter_map(Item::round).flat_map(|round| round.reply.calls());
        let is_covered = move |open: &&Open| {
            (open.turn >= turn || open.answer.is_some())
                && calls().any(|call| call.id == open.asked.call.id)
        };
        let covered = self.questions.iter().filter(is_covered);
        covered.map(|open| self.resolution(&open.asked.call, withdrawn(), false))
    }
}

pub(super) fn withdrawn() -> Outcome {
    Outcome::new(ToolStatus::Refused, "Not run: the question about it was withdrawn.")
}
