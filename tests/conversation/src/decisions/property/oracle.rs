//! Knows only what the user sent, what the judge said and when the tool started.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::FutureExt;

use crate::support::*;

#[derive(Default)]
pub struct Oracle {
    /// How many messages were sent, accepted or not.
    pub sent: usize,
    /// The text of the last.
    pub latest: String,
    /// Its turn, unless it was rejected.
    turn: Option<TurnHandle>,
    /// The calls that the judge has said it agrees to, and that have not started.
    agreed: BTreeSet<String>,
    /// The calls that started, by message. A text is used again only to resend that message.
    spent: BTreeMap<String, BTreeSet<String>>,
    /// The key of each call whose last attempt lost its response.
    in_doubt: BTreeMap<String, String>,
    pub is_read_only: bool,
    bookings: usize,
    fault: Option<&'static str>,
    story: Vec<String>,
}

impl Oracle {
    pub fn note(&mut self, event: impl Into<String>) {
        if self.fault.is_none() {
            self.story.push(event.into());
        }
    }

    pub fn user_sent(&mut self, text: &str, turn: Option<TurnHandle>) {
        self.note(format!("sent {text}{}", if turn.is_some() { "" } else { ", rejected" }));
        (self.sent, self.latest, self.turn) = (self.sent + 1, text.into(), turn);
        self.agreed.clear();
    }

    pub fn user_edited(&mut self, old: &str, new: &str) {
        self.spent.insert(new.into(), self.spent.get(old).cloned().unwrap_or_default());
    }

    /// The application said how a call came out.
    pub fn settled(&mut self, key: &str) {
        self.note(format!("settled {key}"));
        self.in_doubt.retain(|_, owed| owed != key);
    }

    /// The judge was asked about `text` when `sent` messages had been sent, and now says yes.
    pub fn judge_agreed(&mut self, sent: usize, text: &str, args: &Value) {
        self.note(format!("judge: {text} agrees to {args}"));
        if sent == self.sent && text == self.latest {
            self.agreed.insert(meaning(args));
        }
    }

    pub fn tool_started(&mut self, args: &Value, key: &str, loses_response: bool) {
        self.note(format!("started {args} with {key}, losing its response: {loses_response}"));
        self.bookings += 1;
        let call = meaning(args);
        let owed_key = self.in_doubt.remove(&call);
        if loses_response && !self.is_read_only {
            self.in_doubt.insert(call.clone(), key.into());
        }
        let fault = if self.turn.as_ref().is_none_or(|turn| turn.result().now_or_never().is_some())
        {
            Some("it started outside the turn of the latest message")
        } else if !self.agreed.remove(&call) {
            Some("it started without a yes to that call in the latest message")
        } else if !self.spent.entry(self.latest.clone()).or_default().insert(call) {
            Some("it started twice on one yes")
        } else if owed_key.is_some_and(|owed| owed != key) {
            Some("it repeated a call that is in doubt under another key")
        } else {
            None
        };
        self.fault = self.fault.or(fault);
    }

    /// The number of bookings, or the first fault and all that led to it.
    pub fn verdict(&mut self) -> Result<usize, String> {
        // The turn holds the conversation, whose tool holds this.
        self.turn = None;
        match self.fault {
            Some(fault) => Err(format!("{fault}\n{}", self.story.join("\n"))),
            None => Ok(self.bookings),
        }
    }
}

/// What a call books, however it is written.
fn meaning(args: &Value) -> String {
    format!("{} for {:?}", args["time"], args["guests"].as_f64())
}
