//! What the conversation has already been sent, so that a repeat starts nothing. Receipts outlive
//! compaction, a rewind, a clear and a restored snapshot.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{History, entry::Ending, entry::Entry, questions::Answered};
use crate::{Content, ErrorKind, util::gather::gather, util::json};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub of: Sent,
    /// The id of the message, of the call that was asked about, or of the post.
    pub id: String,
    /// The digest of a message's content. For an answer, `yes` or `no`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
    /// The turn that the request began, or that was the latest when it came. 0 if that turn belongs
    /// to another history.
    pub turn: u64,
    /// The turn that a message took the place of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<u64>,
    /// The role in which an answer was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sent {
    Message,
    /// A question's id is never given to a later call, or a late answer would approve that call.
    Question,
    Answer,
    /// A trigger or a stop that came through a shared store.
    Post,
}

impl Receipt {
    pub fn new(of: Sent, id: String) -> Self {
        let (digest, turn, replaced, approver, by) = Default::default();
        Self { of, id, digest, turn, replaced, approver, by }
    }

    pub fn of_message(id: String, content: &Content, replaced: Option<u64>) -> Self {
        Self { digest: json::digest(content), replaced, ..Self::new(Sent::Message, id) }
    }

    pub fn of_answer(answer: &Answered) -> Self {
        let Answered { id, refusal, by, approver, .. } = answer.clone();
        let digest = if refusal.is_some() { "no" } else { "yes" }.into();
        Self { digest, approver, by, ..Self::new(Sent::Answer, id) }
    }

    /// Whether both have the same kind, id and role, whatever their content.
    pub fn has_name_of(&self, other: &Self) -> bool {
        self.of == other.of && self.id == other.id && self.approver == other.approver
    }

    pub fn is_repeated_by(&self, new: &Self) -> bool {
        self.has_name_of(new)
            && self.digest == new.digest
            && new.replaced.is_none_or(|turn| self.replaced == Some(turn))
    }

    fn key(&self) -> String {
        json::text(&Self { turn: 0, ..self.clone() })
    }
}

impl History {
    /// The entry that keeps what `live` was sent from being taken anew, when this replaces it.
    pub fn keeping_receipts_of(&self, live: &Self) -> Option<Entry> {
        let own: BTreeSet<_> = gather(self.receipts.iter().map(Receipt::key));
        let others = live.receipts.iter().filter(|receipt| !own.contains(&receipt.key()));
        // Their turn numbers belong to `live`, and may mean other turns here.
        let foreign = |it: &Receipt| Receipt { turn: 0, replaced: None, ..it.clone() };
        let others = Vec::from_iter(others.map(foreign));
        (!others.is_empty()).then(|| Entry::Receipts([others, self.receipts.clone()].concat()))
    }

    pub(super) fn set_receipts(&mut self, receipts: Vec<Receipt>) {
        let questions = receipts.iter().filter(|receipt| receipt.of == Sent::Question);
        self.call_ids.extend(questions.map(|receipt| receipt.id.clone()));
        self.receipts = receipts;
    }

    /// Drops the receipt of a message that a crash lost, or of an edit that never came about, so
    /// that sending it again starts a turn.
    pub(super) fn forget_lost_message(&mut self, ending: &Ending) {
        if self.latest_turn().iter().any(|item| item.message().is_some()) {
            return;
        }
        let is_cut = ending.error.as_ref().is_some_and(|it| it.kind() == ErrorKind::Interrupted);
        let is_own = |it: &Receipt| it.of == Sent::Message && it.turn == self.turn;
        self.receipts.retain(|it| !(is_own(it) && (is_cut || it.replaced.is_some())));
    }
}
