//! What a caller may ask for: a message, an answer, or to resume. A repeat gets the first turn.

use std::sync::Arc;

use super::{
    Operation, Session,
    schedule::{Accepted, Control, Request, Ticket, Work, busy},
    subscribers::StepSender,
};
use crate::{
    AnswerOptions, Content, ErrorKind, IfBusy, Result, SendOptions, StepKind, Verdict,
    history::{
        History,
        entry::{Entry, Seen},
        item::{Item, ItemKind},
        questions::{Answered, Open},
        receipts::Receipt,
    },
    types::schema::Schema,
    util::sync::lock,
};

const MAX_ID_BYTES: usize = 256;

impl Session {
    pub(crate) fn submit(
        self: &Arc<Self>,
        content: Content,
        options: SendOptions,
    ) -> Result<Accepted> {
        let is_blank = content.is_blank();
        let content = self.check_options(&options).and(content.checked());
        let mut control = lock(&self.control);
        let receipt = content.as_ref().ok().and_then(|content| self.receipt(content, &options));
        if let Some(first) = receipt.as_ref().and_then(|it| self.repeat(&mut control, it)) {
            return Ok(first);
        }
        // Even a message that is refused may be taking a yes back.
        if !is_blank {
            self.void_consent(&control);
        }
        // An edit erases the only record of what the message that it replaces had skipped.
        let skipped = self.journal.read(|history| history.seen_at_submission(options.replace?));
        let seen = self.seen(&control, options.after);
        let seen =
            skipped.filter(|it| it.is_lag() && seen.is_none_or(|own| it.turn <= own.turn)).or(seen);
        self.accept(&mut control, Work::Message(content?, seen), receipt, options)
    }

    /// Sends the message of `turn` again, in its own place.
    pub(crate) fn regenerate(
        self: &Arc<Self>,
        turn: u64,
        options: SendOptions,
    ) -> Result<Accepted> {
        let options = options.replace(turn);
        self.check_options(&options)?;
        let mut control = lock(&self.control);
        let is_done = |receipt: &&Receipt| receipt.replaced == Some(turn);
        let done = self.journal.read(|history| history.receipts.iter().rfind(is_done).cloned());
        let message = self.journal.read(|history| {
            let content = message_of(history, turn)?.1.clone();
            Result::<_>::Ok((content, history.seen_at_submission(turn)))
        });
        let receipt = done.or_else(|| self.receipt(&message.as_ref().ok()?.0, &options));
        if let Some(first) = receipt.as_ref().and_then(|it| self.repeat(&mut control, it)) {
            return Ok(first);
        }
        self.void_consent(&control);
        let (content, seen) = message?;
        self.accept(&mut control, Work::Message(content, seen), receipt, options)
    }

    pub(crate) fn answer(
        self: &Arc<Self>,
        id: &str,
        verdict: Verdict,
        AnswerOptions { by, approver, age }: AnswerOptions,
    ) -> Result<Accepted> {
        let at = self.setup.host.now_ms().saturating_sub(age);
        let refusal = verdict.into_result().err();
        let size = refusal.as_ref().map_or(0, |reason| reason.len() as u64);
        if by.as_ref().is_some_and(|by| by.len() > MAX_ID_BYTES) {
            let message = format!("`by` must have at most {MAX_ID_BYTES} bytes");
            return Err(ErrorKind::InvalidInput.because(message));
        }
        let answer = Answered { refusal, by, approver, ..Answered::new(id, at) };
        let receipt = Receipt::of_answer(&answer);
        let mut control = lock(&self.control);
        if let Some(first) = self.repeat(&mut control, &receipt) {
            return Ok(first);
        }
        self.check_open()?;
        if let Some(Receipt { digest, by, .. }) = self.namesake(&control, &receipt) {
            let by = by.map(|by| format!(" by {by}")).unwrap_or_default();
            let message = format!("the question `{id}` was already answered {digest}{by}");
            return Err(ErrorKind::Conflict.because(message));
        }
        self.check_answer(&answer)?;
        if control.question.as_deref() == Some(id) {
            return Err(
                ErrorKind::Busy.because("the handler is being asked this; answer through it")
            );
        }
        control.check_room()?;
        self.journal.check_room(size)?;
        let mut request = Request::new(Work::Answer(answer), None);
        (request.receipt, request.age) = (Some(receipt), age);
        Ok(self.enqueue(&mut control, request))
    }

    /// Records the yes that the judge read in the running turn's message, unless the user has
    /// already gone on to say no.
    pub(super) fn accept_typed(&self, id: &str, at: u64) {
        let control = lock(&self.control);
        let is_no = |it: &Request| matches!(&it.work, Work::Answer(it) if it.id == id && it.refusal.is_some());
        if control.queue.iter().any(is_no) {
            return;
        }
        self.journal.record(Entry::Answered(Answered { typed: true, ..Answered::new(id, at) }));
        if control.running.as_ref().is_some_and(|ticket| ticket.superseded.is_cancelled()) {
            self.log_superseded();
        }
    }

    pub(crate) fn resume(self: &Arc<Self>) -> Result<Option<Accepted>> {
        let mut control = lock(&self.control);
        self.check_open()?;
        if control.running.is_some() || self.journal.read(|history| history.resumable().is_none()) {
            return Ok(None);
        }
        self.supporting(Operation::Resume)?.journal.check_room(0)?;
        Ok(Some(self.enqueue(&mut control, Request::new(Work::Resume, None))))
    }

    pub(super) fn check_answer(&self, answer: &Answered) -> Result<()> {
        let Answered { id, approver, at, .. } = answer;
        let open =
            self.journal.read(|it| it.question(id).filter(|it| it.answer.is_none()).cloned());
        let problem = match open.map(|open| open.asked) {
            None => format!("no question `{id}` is open; it may have been withdrawn"),
            Some(asked) if asked.expires_at <= *at => format!("the question `{id}` has lapsed"),
            Some(asked) if asked.approver != *approver => {
                format!("the question `{id}` waits for {}", asked.whose_answer())
            }
            Some(asked) if answer.refusal.is_none() => {
                return self.tool_for(&asked.call.name).map(drop);
            }
            Some(_) => return Ok(()),
        };
        Err(ErrorKind::InvalidInput.because(problem))
    }

    /// The turn of the request that `receipt` repeats, be it queued, running or over.
    pub(super) fn repeat(&self, control: &mut Control, receipt: &Receipt) -> Option<Accepted> {
        let is_first = |first: &Receipt| first.is_repeated_by(receipt);
        let mut queue = control.queue.iter_mut();
        if let Some(queued) = queue.find(|it| it.receipt.as_ref().is_some_and(is_first)) {
            return Some(queued.join());
        }
        let turn =
            self.journal.read(|it| Some(it.receipts.iter().rfind(|it| is_first(it))?.turn))?;
        self.check_open().ok().map(|()| self.rejoin(control, turn))
    }

    /// The steps of `turn` and of those that resume it, from the beginning.
    pub(super) fn rejoin(&self, control: &Control, turn: u64) -> Accepted {
        let (reader, steps) = StepSender::channel(true);
        let (mut past, latest) =
            self.journal.read(|it| (it.replay(turn), it.first_attempt().turn..=it.turn));
        if let Some(ticket) = control.running.as_ref().filter(|_| latest.contains(&turn)) {
            // The turn's end may be in the log before its step is sent, so its steps come from the
            // backlog.
            past.retain(|step| step.turn < *latest.end());
            let mut subscribers = lock(&self.subscribers);
            past.extend(subscribers.backlog.iter().flatten().cloned());
            reader.send(&past);
            subscribers.add(reader);
            return (ticket.clone(), steps);
        }
        reader.send(&past);
        let ticket = Ticket::new(None);
        if let Some(StepKind::TurnEnd(end)) = past.pop().map(|step| step.kind) {
            ticket.close(end);
        }
        (ticket, steps)
    }

    fn accept(
        self: &Arc<Self>,
        control: &mut Control,
        work: Work,
        receipt: Option<Receipt>,
        options: SendOptions,
    ) -> Result<Accepted> {
        self.check_open()?;
        receipt.iter().try_for_each(|receipt| self.check_place(control, receipt, options.after))?;
        if let (Some(_), IfBusy::Reject) = (&control.running, options.if_busy) {
            return Err(busy());
        }
        control.check_room()?;
        let mut request = Request::new(work, options.response_schema);
        if receipt.as_ref().is_some_and(|receipt| self.edits_back(control, receipt)) {
            request.ticket.superseded.cancel();
        }
        (request.receipt, request.age) = (receipt, options.age);
        self.journal.check_room(control.queue.iter().chain([&request]).map(Request::size).sum())?;
        if options.if_busy == IfBusy::Interrupt {
            // No message undoes an approver's answer.
            if !self.acts_for_approver() {
                self.cancel_for_good(control);
            }
            // Earlier messages keep their place in the history, but get no answer.
            let messages = control.queue.iter().filter(|it| matches!(it.work, Work::Message(..)));
            messages.for_each(|message| message.ticket.cancel.cancel());
        }
        Ok(self.enqueue(control, request))
    }

    /// Whether `edit` restores the words of an earlier edit that was itself edited. That cannot be
    /// told from a late duplicate of the earlier edit, so it must not bring back a yes.
    fn edits_back(&self, control: &Control, edit: &Receipt) -> bool {
        let is_same = |it: &Receipt| it.has_name_of(edit) && it.digest == edit.digest;
        let was_made = |it: &Receipt| it.replaced.is_some() && is_same(it);
        !edit.id.is_empty()
            && self.namesake(control, edit).is_some_and(|latest| !is_same(&latest))
            && self.journal.read(|history| history.receipts.iter().any(was_made))
    }

    /// Whether a call that an approver has answered for is yet to get its outcome.
    pub(super) fn acts_for_approver(&self) -> bool {
        let is_approvers = |open: &Open| !open.is_for_user() && open.answer.is_some();
        self.journal.read(|history| history.questions.iter().any(is_approvers))
    }

    fn receipt(&self, content: &Content, options: &SendOptions) -> Option<Receipt> {
        let inherited = options.replace.map(|turn| {
            self.journal.read(|history| {
                let done = history.receipts.iter().rfind(|it| it.replaced == Some(turn));
                let own = message_of(history, turn).ok().and_then(|(id, _)| id);
                own.or(done.map(|receipt| &receipt.id)).cloned().unwrap_or_default()
            })
        });
        Some(Receipt::of_message(options.id.clone().or(inherited)?, content, options.replace))
    }

    /// The latest request under the same name as `receipt`.
    fn namesake(&self, control: &Control, receipt: &Receipt) -> Option<Receipt> {
        self.journal.read(|history| {
            let queued = control.queue.iter().flat_map(|request| &request.receipt);
            history.receipts.iter().chain(queued).rfind(|it| it.has_name_of(receipt)).cloned()
        })
    }

    /// Refuses a message whose id is another's, or that would erase what its sender has not seen.
    fn check_place(&self, control: &Control, receipt: &Receipt, after: Option<u64>) -> Result<()> {
        let namesake = self.namesake(control, receipt).filter(|_| !receipt.id.is_empty());
        if let Some(turn) = receipt.replaced {
            let latest = self.journal.read(|history| {
                message_of(history, turn).map(|_| history.latest_message().map_or(0, |it| it.turn))
            })?;
            let is_queued = control.queue.iter().any(|it| matches!(it.work, Work::Message(..)));
            if after.is_some_and(|after| is_queued || latest > after.max(turn)) {
                return Err(ErrorKind::Conflict.because(
                    "that would erase a later message which the sender has not seen; load the \
                     conversation again",
                ));
            }
        }
        match namesake {
            Some(other) if Some(other.turn) != receipt.replaced => Err(ErrorKind::InvalidInput
                .because(format!("the id `{}` was already used for another message", receipt.id))),
            _ => Ok(()),
        }
    }

    /// How much the sender of a message that arrives now had been shown, if not all.
    fn seen(&self, control: &Control, after: Option<u64>) -> Option<Seen> {
        let after = self.journal.read(|history| history.last_common_turn(after)).or(after);
        self.journal.read(|history| match after.filter(|&after| after != history.turn) {
            // What they were shown is of another history, as after a backup was restored.
            Some(after) if after > history.turn => Some(Seen::through(0)),
            Some(after) => Some(Seen::through(after)),
            None => control.running.as_ref().map(|_| history.seen()),
        })
    }

    fn check_options(self: &Arc<Self>, options: &SendOptions) -> Result<()> {
        let invalid = |problem| ErrorKind::InvalidInput.because(problem);
        if options.id.as_ref().is_some_and(|id| !(1..=MAX_ID_BYTES).contains(&id.len())) {
            return Err(invalid(format!("a message's id must have 1 to {MAX_ID_BYTES} bytes")));
        }
        if options.replace.is_some() {
            self.supporting(Operation::Rewind)?;
        }
        options.response_schema.iter().try_for_each(|schema: &Schema| {
            self.supporting(Operation::ResponseSchema)?;
            schema.check_for_answers().map_err(invalid)
        })
    }
}

/// The id and the content of the user's message that began `turn`.
fn message_of(history: &History, turn: u64) -> Result<(Option<&String>, &Content)> {
    let items = &history.items[history.start_of(turn).unwrap_or(history.items.len())..];
    let content = items.iter().take_while(|item| item.turn == turn).find_map(Item::message);
    match (items.first().map(|item| &item.kind), content) {
        (Some(ItemKind::Start { id, .. }), Some(content)) => Ok((id.as_ref(), content)),
        _ => Err(ErrorKind::InvalidInput.because(format!(
            "the conversation has no message in turn {turn}; take one from the transcript"
        ))),
    }
}
