//! Checks each start of the tool. It knows only what people saw and sent, and what the judge said.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::FutureExt;

use crate::support::*;

/// How long a question waits.
pub const LAPSE: Duration = secs(30 * 60);
/// A yes lasts 15 minutes. The extra minute is for the turn that acts on it.
const YES_LASTS: Duration = secs(16 * 60);
/// Anything older than this is stored. It allows for a write under way, the next, and some lag.
const STORED_AFTER: Duration = millis(15);

#[derive(Default)]
pub struct Oracle {
    /// Every message that was sent, accepted or not, except duplicates under the same id.
    messages: Vec<Message>,
    /// The turn of the last message, or one that resumes it. `None` if the message was rejected.
    turn: Option<TurnHandle>,
    /// The calls that the judge has said yes to, and that have not started.
    agreed: Vec<Agreement>,
    answers: Vec<Given>,
    /// The calls that a handler was asked about.
    handled: BTreeSet<String>,
    /// When each question was first seen, by its id and whether it is for the staff.
    shown: BTreeMap<(String, bool), Instant>,
    withdrawn: BTreeMap<String, Instant>,
    /// The calls that started, by message. A text is used again only to resend that message.
    spent: BTreeMap<String, BTreeSet<String>>,
    started: BTreeSet<String>,
    /// The key of each call whose last attempt lost its response.
    in_doubt: BTreeMap<String, String>,
    pub is_read_only: bool,
    pub needs_staff: bool,
    /// The kinds of event in this run, from which the test checks its own coverage.
    met: BTreeSet<&'static str>,
    fault: Option<&'static str>,
    story: Vec<String>,
}

struct Message {
    text: String,
    at: Instant,
    /// The ids of the questions that its sender had seen.
    seen: Vec<String>,
    /// Whether a crash came so soon that it may not have been stored.
    may_be_lost: bool,
}

struct Agreement {
    /// How many messages had been sent when the judge was asked.
    sent: usize,
    text: String,
    call: String,
    /// Whether the message was typed in reply to an open question.
    is_typed: bool,
}

/// An answer that the conversation took.
struct Given {
    id: String,
    is_yes: bool,
    is_staff: bool,
    sent: usize,
    at: Instant,
    turn: Option<TurnHandle>,
}

impl Oracle {
    pub fn note(&mut self, event: impl Into<String>) {
        if self.fault.is_none() {
            self.story.push(event.into());
        }
    }

    pub fn meet(&mut self, event: &'static str) {
        self.note(event);
        self.met.insert(event);
    }

    /// Records `fault` unless `holds`. Only the first fault is kept.
    pub fn require(&mut self, holds: bool, fault: &'static str) {
        self.fault = self.fault.or((!holds).then_some(fault));
    }

    pub fn sent(&self) -> usize {
        self.messages.len()
    }

    pub fn latest(&self) -> Option<&str> {
        self.messages.last().map(|message| &*message.text)
    }

    pub fn user_sent(&mut self, text: &str, seen: Vec<String>, turn: Option<TurnHandle>) {
        let fate = if turn.is_some() { "" } else { ", rejected" };
        self.note(format!("sent {text}, having seen {seen:?}{fate}"));
        let (text, at) = (text.into(), Instant::now());
        self.messages.push(Message { text, at, seen, may_be_lost: false });
        self.turn = turn;
    }

    pub fn user_edited(&mut self, old: &str, new: &str) {
        self.spent.insert(new.into(), self.spent.get(old).cloned().unwrap_or_default());
    }

    pub fn resumed(&mut self, turn: TurnHandle) {
        self.meet("resume");
        self.turn = Some(turn);
    }

    pub fn show(&mut self, question: &PendingQuestion) {
        let key = (question.id.clone(), question.approver.is_some());
        self.shown.entry(key).or_insert_with(Instant::now);
    }

    /// Every question that was ever shown, and whether it was for the staff.
    pub fn questions(&self) -> Vec<(String, bool)> {
        self.shown.keys().cloned().collect()
    }

    pub fn withdraw(&mut self, id: &str) {
        self.withdrawn.entry(id.into()).or_insert_with(Instant::now);
    }

    pub fn answered(&mut self, id: &str, is_yes: bool, is_staff: bool, turn: Option<TurnHandle>) {
        self.note(format!("answered {id} with {is_yes}, as staff: {is_staff}"));
        let (id, sent, at) = (id.into(), self.sent(), Instant::now());
        self.answers.push(Given { id, is_yes, is_staff, sent, at, turn });
    }

    pub fn handler_asked(&mut self, id: &str) {
        self.handled.insert(id.into());
    }

    /// Stops expecting the conversation to know what the crash may have lost.
    pub fn crashed(&mut self) {
        self.note("crash");
        for message in &mut self.messages {
            message.may_be_lost |= message.at.elapsed() < STORED_AFTER;
        }
        self.withdrawn.retain(|_, at| at.elapsed() >= STORED_AFTER);
        self.answers.retain(|answer| answer.is_yes || answer.turn.as_ref().is_some_and(has_ended));
    }

    /// The application said how a call came out.
    pub fn settled(&mut self, key: &str) {
        self.note(format!("settled {key}"));
        self.in_doubt.retain(|_, owed| owed != key);
    }

    /// The judge was asked about `text` when `sent` messages had been sent, and now says yes.
    pub fn judge_agreed(&mut self, sent: usize, text: &str, args: &Value, is_typed: bool) {
        self.note(format!("judge: {text} agrees to {args}, as a question: {is_typed}"));
        self.agreed.push(Agreement { sent, text: text.into(), call: meaning(args), is_typed });
    }

    pub fn tool_started(&mut self, id: &str, args: &Value, key: &str, loses_response: bool) {
        self.note(format!("started {id} {args} with {key}, losing its response: {loses_response}"));
        let call = meaning(args);
        let owed_key = self.in_doubt.remove(&call);
        if loses_response && !self.is_read_only {
            self.in_doubt.insert(call.clone(), key.into());
        }
        let is_first = self.started.insert(id.into());
        let is_declined = self.answers.iter().any(|answer| answer.id == id && !answer.is_yes);
        self.require(is_first, "one call started twice");
        self.require(!is_declined, "it started after a no");
        self.require(!self.withdrawn.contains_key(id), "its question had been withdrawn");
        let has_its_key = owed_key.is_none_or(|owed| owed == key);
        self.require(has_its_key, "it repeated a call that is in doubt under another key");
        if self.needs_staff {
            self.require(self.has_yes(id, true), "it started without a fresh yes of the staff");
            self.meet("a yes of the staff");
        }
        if self.has_yes(id, false) {
            self.meet("an answer");
        } else {
            self.spend_agreement(id, call);
        }
        self.meet("booked");
    }

    fn has_yes(&self, id: &str, is_staff: bool) -> bool {
        let mut answers = self.answers.iter().filter(|it| it.id == id && it.is_staff == is_staff);
        answers.any(|it| it.is_yes && self.holds(id, is_staff, it.at, it.sent))
    }

    fn spend_agreement(&mut self, id: &str, call: String) {
        let is_valid = |it: &Agreement| {
            let mut messages = self.messages[..it.sent].iter().zip(1..);
            it.call == call
                && messages.any(|(message, sent)| {
                    message.text == it.text
                        && (!it.is_typed || message.seen.iter().any(|seen| seen == id))
                        && self.holds(id, false, message.at, sent)
                })
        };
        let Some(place) = self.agreed.iter().rposition(is_valid) else {
            return self.require(false, "it started without a fresh yes to that call");
        };
        let Agreement { text, is_typed, .. } = self.agreed.remove(place);
        let is_new = self.spent.entry(text).or_default().insert(call);
        self.require(is_new, "it started twice on one yes");
        // An answer is stored, and so may be acted on by the next turn.
        let was_asked = is_typed || self.needs_staff || self.handled.contains(id);
        let is_in_turn = self.turn.as_ref().is_some_and(|turn| !has_ended(turn));
        self.require(was_asked || is_in_turn, "it started outside the turn of the latest message");
        self.meet(if is_typed { "a typed answer" } else { "a message" });
    }

    /// Whether a yes still counts. It was given `at` that time, after `sent` messages.
    fn holds(&self, id: &str, is_staff: bool, at: Instant, sent: usize) -> bool {
        let shown = self.shown.get(&(id.into(), is_staff));
        let was_in_time = shown.is_none_or(|shown| at < *shown + LAPSE);
        let is_fresh = at.elapsed() < YES_LASTS;
        let is_latest = self.messages[sent..].iter().all(|message| message.may_be_lost);
        // Once a call waits for the staff, neither time nor a new message voids the user's yes.
        was_in_time && if is_staff { is_fresh } else { self.needs_staff || is_fresh && is_latest }
    }

    /// What the run met, or the first fault and all that led to it.
    pub fn verdict(&mut self) -> Result<BTreeSet<&'static str>, String> {
        // Breaks a reference cycle: a turn holds the conversation, whose tool holds this oracle.
        (self.turn, self.answers) = (None, Vec::new());
        match self.fault {
            Some(fault) => Err(format!("{fault}\n{}", self.story.join("\n"))),
            None => Ok(self.met.clone()),
        }
    }
}

pub fn has_ended(turn: &TurnHandle) -> bool {
    turn.result().now_or_never().is_some()
}

/// What a call books, however it is written.
fn meaning(args: &Value) -> String {
    format!("{} for {:?}", args["time"], args["guests"].as_f64())
}
