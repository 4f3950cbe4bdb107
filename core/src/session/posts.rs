//! What other processes post to the one that holds a conversation, and what each post means.
//!
//! A post stays in the store until its turn is over, so it may be delivered again after a crash.
//! Receipts make that harmless. A correction may be gone from the store by then, so what it did
//! to requests that were still queued gets a receipt too.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    Session,
    journal::in_time,
    schedule::{Accepted, Ticket},
    turn::ActiveTurn,
};
use crate::{
    AnswerOptions, CancelSignal, Content, ErrorKind, IfBusy, Result, SendOptions, Verdict,
    history::{
        entry::Entry,
        item::ItemKind,
        receipts::{Receipt, Sent},
    },
    util::{json, sync::lock},
};

/// A turn that takes its process down with it would otherwise be resumed for ever.
const MAX_ATTEMPTS: usize = 20;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Post {
    /// Without `content`, the message of turn `replace` is sent again.
    Message {
        id: Option<String>,
        content: Option<Content>,
        after: Option<u64>,
        replace: Option<u64>,
        if_busy: Option<IfBusy>,
        /// What its sender sent before it and has had no reply to: the ids of messages, and of
        /// questions that they said yes to.
        #[serde(default)]
        follows: Vec<String>,
    },
    Answer {
        id: String,
        refusal: Option<String>,
        by: Option<String>,
        approver: Option<String>,
    },
    Trigger {
        id: String,
        text: String,
    },
    /// For `turn`, for the turn of `message`, or else for whichever runs when it arrives.
    Stop {
        id: String,
        turn: Option<u64>,
        message: Option<String>,
        /// Only such a stop ends a call that an approver has allowed.
        #[serde(default)]
        is_approvers: bool,
    },
    /// The user sent something that could not be made a message.
    Void {},
    Follow {},
}

/// What a later post can do to a request that waits in the queue.
#[derive(Clone, Copy)]
enum Setback {
    Voided,
    Stopped,
}

impl Setback {
    const ALL: [Self; 2] = [Self::Voided, Self::Stopped];

    fn signal(self, ticket: &Ticket) -> &CancelSignal {
        match self {
            Self::Voided => &ticket.superseded,
            Self::Stopped => &ticket.cancel,
        }
    }

    fn receipt(self, request: &Receipt) -> Receipt {
        let what = match self {
            Self::Voided => "voided",
            Self::Stopped => "stopped",
        };
        let (of, replaced) = (json::text(&request.of), request.replaced.unwrap_or(0));
        let id = format!("{what} {of} {replaced} {}", request.id);
        Receipt { approver: request.approver.clone(), ..Receipt::new(Sent::Post, id) }
    }
}

impl Session {
    /// Acts on post `number`, which has waited for `age` milliseconds. Gives the turn that the post
    /// began or joined.
    pub(crate) fn deliver(
        self: &Arc<Self>,
        number: u64,
        age: u64,
        body: &str,
    ) -> Result<Option<Accepted>> {
        {
            let mut delivered = lock(&self.delivered);
            *delivered = number.max(*delivered);
        }
        let outcome = self.act_on_post(age, body);
        if let Ok(Some((ticket, _))) = &outcome {
            self.restore_setbacks(ticket);
        }
        self.log_setbacks();
        outcome
    }

    fn log_setbacks(&self) {
        for request in &lock(&self.control).queue {
            for setback in
                Setback::ALL.iter().filter(|it| it.signal(&request.ticket).is_cancelled())
            {
                request.receipt.iter().for_each(|receipt| self.log_once(setback.receipt(receipt)));
            }
        }
    }

    /// Voids or stops a request again, if that was done to it in an earlier holder's queue.
    fn restore_setbacks(&self, ticket: &Arc<Ticket>) {
        let control = lock(&self.control);
        let is_running = control.running.as_ref().is_some_and(|it| Arc::ptr_eq(it, ticket));
        let receipt = if is_running {
            let turn = self.first_turn();
            let began_it = |it: &&Receipt| it.turn == turn && it.of != Sent::Post;
            self.journal.read(|history| history.receipts.iter().rfind(began_it).cloned())
        } else {
            let queued = control.queue.iter().find(|it| Arc::ptr_eq(&it.ticket, ticket));
            queued.and_then(|request| request.receipt.clone())
        };
        let Some(receipt) = receipt else { return };
        for setback in
            Setback::ALL.iter().filter(|it| self.turn_of(&it.receipt(&receipt)).is_some())
        {
            setback.signal(ticket).cancel();
            if is_running {
                self.log_superseded();
            }
        }
    }

    /// A correction may overtake the yes that it takes back, which is then void when it arrives.
    fn void_if_overtaken(&self, id: String) {
        let is_question = self.journal.read(|history| history.question(&id).is_some());
        let request = Receipt::new(if is_question { Sent::Answer } else { Sent::Message }, id);
        if self.turn_of(&request).is_none() {
            self.log_once(Setback::Voided.receipt(&request));
        }
    }

    fn log_once(&self, receipt: Receipt) {
        if self.turn_of(&receipt).is_none() {
            self.journal.record(Entry::Receipt(receipt));
        }
    }

    fn act_on_post(self: &Arc<Self>, age: u64, body: &str) -> Result<Option<Accepted>> {
        let post = json::read(body.as_bytes()).map_err(|error| {
            self.supersede();
            ErrorKind::InvalidInput.because(format!("invalid request: {error}"))
        })?;
        match post {
            Post::Message { id, content, after, replace, if_busy, follows } => {
                follows.into_iter().for_each(|id| self.void_if_overtaken(id));
                let if_busy = if_busy.unwrap_or(IfBusy::Queue);
                let options =
                    SendOptions { id, after, replace, if_busy, age, response_schema: None };
                match (content, replace) {
                    (None, Some(turn)) => self.regenerate(turn, options),
                    (content, _) => self.submit(content.unwrap_or_default(), options),
                }
                .map(Some)
            }
            Post::Answer { id, refusal, by, approver } => {
                let verdict = refusal.map_or(Verdict::Allow, Verdict::Refuse);
                self.answer(&id, verdict, AnswerOptions { by, approver, age }).map(Some)
            }
            Post::Trigger { id, text } => match Receipt::new(Sent::Post, id) {
                receipt if self.turn_of(&receipt).is_some() => Ok(None),
                receipt => self.add_trigger(text, Some(receipt)).map(|()| None),
            },
            Post::Stop { id, turn, message, is_approvers } => {
                Ok(self.stop(id, turn, message, is_approvers))
            }
            Post::Void {} => {
                self.supersede();
                Ok(None)
            }
            Post::Follow {} => {
                let (control, turn) = (lock(&self.control), self.first_turn());
                Ok(control.running.as_ref().map(|_| self.rejoin(&control, turn)))
            }
        }
    }

    /// Goes on with what the last holder left: a turn that it could not finish, or triggers.
    pub(crate) fn adopt(self: &Arc<Self>) -> Result<()> {
        let is_orphan = self.journal.read(|history| {
            let cause = history.resumable().and_then(|it| Some(it.error.as_ref()?.kind()));
            let starts =
                history.attempts().iter().filter(|it| matches!(it.kind, ItemKind::Start { .. }));
            matches!(cause, Some(ErrorKind::Interrupted | ErrorKind::Store))
                && starts.count() < MAX_ATTEMPTS
        });
        if is_orphan {
            self.resume()?;
        }
        self.start_next(&mut lock(&self.control));
        Ok(())
    }

    fn stop(
        &self,
        id: String,
        turn: Option<u64>,
        message: Option<String>,
        is_approvers: bool,
    ) -> Option<Accepted> {
        let control = lock(&self.control);
        let (receipt, latest) = (Receipt::new(Sent::Post, id), self.journal.read(|it| it.turn));
        let message = message.map(|id| Receipt::new(Sent::Message, id));
        let is_named = |it: &Receipt| message.as_ref().is_some_and(|named| it.has_name_of(named));
        let queued = control.queue.iter().filter(|it| it.receipt.as_ref().is_some_and(is_named));
        queued.for_each(|request| request.ticket.cancel.cancel());

        let first_delivery = self.turn_of(&receipt);
        if first_delivery.is_none() {
            self.void_consent(&control);
            self.journal.record(Entry::Receipt(Receipt { turn: latest, ..receipt }));
        }
        // A stop may overtake the message that it names.
        if let Some(message) = message.as_ref().filter(|it| self.turn_of(it).is_none()) {
            self.log_once(Setback::Stopped.receipt(message));
        }
        if !is_approvers && self.acts_for_approver() {
            return None;
        }
        let turn = turn.or(message.map(|message| self.turn_of(&message).unwrap_or(0)));
        let turn = turn.or(first_delivery).unwrap_or(latest);
        let running =
            control.running.as_ref().filter(|_| (self.first_turn()..=latest).contains(&turn))?;
        running.cancel.cancel();
        Some(self.rejoin(&control, latest))
    }

    fn first_turn(&self) -> u64 {
        self.journal.read(|history| history.first_attempt().turn)
    }

    fn turn_of(&self, receipt: &Receipt) -> Option<u64> {
        self.journal.read(|it| Some(it.receipts.iter().rfind(|it| it.has_name_of(receipt))?.turn))
    }

    /// Whether a post that has yet to be delivered will void the user's yes.
    fn is_correction(&self, body: &str) -> bool {
        match json::read(body.as_bytes()) {
            Ok(Post::Message { id: Some(id), content: Some(content), replace, .. }) => {
                let Ok(content) = content.checked() else { return true };
                let receipt = Receipt::of_message(id, &content, replace);
                !self.journal.read(|it| it.receipts.iter().any(|it| it.is_repeated_by(&receipt)))
            }
            Ok(Post::Stop { id, .. }) => self.turn_of(&Receipt::new(Sent::Post, id)).is_none(),
            Ok(Post::Answer { .. } | Post::Trigger { .. } | Post::Follow {}) => false,
            Ok(Post::Message { .. } | Post::Void {}) | Err(_) => true,
        }
    }
}

impl ActiveTurn {
    /// Looks for a correction in the store, once a tool's start is there. Whatever was posted
    /// before that start is found, even if no notification of it ever came.
    pub async fn heed_corrections(&self) -> Result<()> {
        let Session { setup, journal, delivered, .. } = &*self.session;
        let Some(store) = setup.store.as_ref().and_then(|store| store.shared()) else {
            return Ok(());
        };
        let after = *lock(delivered);
        let posts =
            self.until_cancelled(in_time(&setup.host, store.posts(&journal.id, after))).await??;
        if posts.iter().any(|body| self.session.is_correction(body)) {
            self.superseded.cancel();
            lock(&self.session.control).void_approvals();
            self.session.log_superseded();
        }
        Ok(())
    }
}
