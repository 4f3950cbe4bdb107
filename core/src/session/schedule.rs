//! When turns start: one at a time, requests in order, and triggers when nothing else waits.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, OnceLock, atomic::Ordering},
};

use event_listener::Event;

use super::{
    Session,
    subscribers::{StepSender, StepStream},
    turn::{ActiveTurn, Opening},
};
use crate::{
    CancelSignal, Content, Error, ErrorKind, Origin, Overrides, PermissionRequest, Result, Step,
    StepKind, TurnEnd,
    history::{
        entry::{Entry, Seen},
        questions::Answered,
        receipts::Receipt,
    },
    host::Caller,
    types::{
        error::{cancelled, closed},
        schema::Schema,
    },
    util::sync::{lock, wait_for},
};

/// The cap on waiting requests, and on waiting triggers.
const MAX_WAITING: usize = 32;

/// A turn's ticket, and its steps.
pub(crate) type Accepted = (Arc<Ticket>, StepStream);

#[derive(Default)]
pub(super) struct Control {
    pub running: Option<Arc<Ticket>>,
    /// The call that a handler is being asked about.
    pub question: Option<String>,
    /// One for each question that a handler has had in this turn. A newer message fires them.
    approvals: Vec<CancelSignal>,
    pub queue: VecDeque<Request>,
    /// Who sent the triggers that came during a turn and may still wait, oldest first.
    trigger_callers: Vec<Caller>,
    next_overrides: Overrides,
    clears_at_turn_end: bool,
}

/// Something that gets a turn.
pub(super) struct Request {
    pub work: Work,
    pub receipt: Option<Receipt>,
    /// How long it waited in a store, in milliseconds.
    pub age: u64,
    pub ticket: Arc<Ticket>,
    pub readers: Vec<StepSender>,
    /// Who sent the request, if it had to wait. Its turn then runs in their async context.
    caller: Option<Caller>,
}

pub(super) enum Work {
    /// With how much of the conversation its sender had been shown, if not all.
    Message(Content, Option<Seen>),
    Answer(Answered),
    Resume,
    Triggers,
}

/// Follows one request from its acceptance to the end of its turn.
pub(crate) struct Ticket {
    pub response_schema: Option<Schema>,
    pub cancel: CancelSignal,
    /// Fired by any newer message, which voids the consent that this one may give.
    pub superseded: CancelSignal,
    end: OnceLock<TurnEnd>,
    ended: Event,
}

impl Ticket {
    pub(super) fn new(response_schema: Option<Schema>) -> Arc<Self> {
        Arc::new(Self {
            response_schema,
            cancel: CancelSignal::new(),
            superseded: CancelSignal::new(),
            end: OnceLock::new(),
            ended: Event::new(),
        })
    }

    pub async fn end(&self) -> &TurnEnd {
        wait_for(&self.ended, || self.end.get()).await
    }

    pub(super) fn close(&self, end: TurnEnd) {
        self.end.get_or_init(|| end);
        self.ended.notify(usize::MAX);
    }
}

impl Request {
    pub fn new(work: Work, response_schema: Option<Schema>) -> Self {
        let (receipt, age, readers, caller) = Default::default();
        Self { work, receipt, age, ticket: Ticket::new(response_schema), readers, caller }
    }

    /// What it will add to the history.
    pub fn size(&self) -> u64 {
        if let Work::Message(content, _) = &self.work { content.footprint() } else { 0 }
    }

    /// Gives its turn to one more reader.
    pub fn join(&mut self) -> Accepted {
        let (reader, steps) = StepSender::channel(true);
        self.readers.push(reader);
        (self.ticket.clone(), steps)
    }

    /// Ends it without a turn.
    fn withdraw(self, why: Error) {
        let end = TurnEnd::stopped(why);
        let step = [Step { turn: 0, index: 0, kind: StepKind::TurnEnd(end.clone()) }];
        self.readers.iter().for_each(|reader| _ = reader.send(&step));
        self.ticket.close(end);
    }
}

impl Control {
    /// Withdraws a handler's question, and voids its answers for calls that have yet to start.
    pub fn void_approvals(&self) {
        self.approvals.iter().for_each(CancelSignal::cancel);
    }

    pub fn check_room(&self) -> Result<()> {
        if self.queue.len() < MAX_WAITING { Ok(()) } else { Err(too_many("messages")) }
    }
}

impl Session {
    pub(super) fn enqueue(
        self: &Arc<Self>,
        control: &mut Control,
        mut request: Request,
    ) -> Accepted {
        request.caller = control.running.as_ref().map(|_| self.setup.host.caller());
        let accepted = request.join();
        control.queue.push_back(request);
        self.start_next(control);
        accepted
    }

    pub(crate) fn supersede(&self) {
        self.void_consent(&lock(&self.control));
    }

    /// Voids the unspent consent of every message so far, and withdraws a handler's question.
    pub(super) fn void_consent(&self, control: &Control) {
        control.void_approvals();
        let queued = control.queue.iter().map(|request| &request.ticket);
        control.running.iter().chain(queued).for_each(|ticket| ticket.superseded.cancel());
        self.log_superseded();
    }

    /// Logs that the user's yes is void, so that no turn that resumes this one acts on it.
    pub(super) fn log_superseded(&self) {
        if self.journal.check_open().is_ok() {
            let is_guarded = self.setup.gate.uses_judge();
            self.journal.update(|history| {
                let matters = is_guarded || !history.questions.is_empty();
                ((matters && history.has_unspent_yes()).then_some(Entry::Superseded {}), ())
            });
        }
    }

    pub(crate) async fn trigger(self: &Arc<Self>, text: String) -> Result<()> {
        self.add_trigger(text, None)?;
        // The trigger is accepted either way. A failed write is the turn's to report.
        let _ = self.journal.flush().await;
        Ok(())
    }

    pub(super) fn add_trigger(
        self: &Arc<Self>,
        text: String,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        let size = Content::from(text.as_str()).checked()?.footprint();
        let mut control = lock(&self.control);
        self.check_open()?;
        if self.journal.read(|history| history.triggers.len()) >= MAX_WAITING {
            return Err(too_many("triggers"));
        }
        self.journal.check_room(size)?;
        self.journal.record(Entry::Trigger(text));
        receipt.into_iter().for_each(|receipt| self.journal.record(Entry::Receipt(receipt)));
        if control.running.is_some() {
            control.trigger_callers.push(self.setup.host.caller());
        }
        self.start_next(&mut control);
        Ok(())
    }

    pub(crate) fn cancel_running(&self) {
        self.cancel_for_good(&lock(&self.control));
    }

    /// Logs the cancel too, since a crash or a failed write may keep it from the turn's end.
    pub(super) fn cancel_for_good(&self, control: &Control) {
        let Some(ticket) = &control.running else { return };
        ticket.cancel.cancel();
        self.journal.update(|history| {
            let is_news = history.turn_is_open && !history.is_cancelled();
            (is_news.then_some(Entry::Cancelled {}), ())
        });
    }

    /// Cancels the turn of `ticket`, or takes its request out of the queue.
    pub(crate) fn cancel(&self, ticket: &Arc<Ticket>) {
        let mut control = lock(&self.control);
        let place = control.queue.iter().position(|request| Arc::ptr_eq(&request.ticket, ticket));
        if let Some(request) = place.and_then(|place| control.queue.remove(place)) {
            request.withdraw(cancelled());
        } else if control.running.as_ref().is_some_and(|running| Arc::ptr_eq(running, ticket)) {
            self.cancel_for_good(&control);
        }
    }

    pub(crate) async fn wait_for_idle(&self) {
        let running = lock(&self.control).running.clone();
        if let Some(ticket) = running {
            ticket.end().await;
        }
    }

    pub(crate) fn change_overrides(&self, change: impl FnOnce(&mut Overrides)) {
        change(&mut lock(&self.control).next_overrides);
    }

    pub(crate) fn clear(&self) -> Result<()> {
        let mut control = lock(&self.control);
        self.check_open()?;
        match control.running {
            Some(_) => control.clears_at_turn_end = true,
            None => self.journal.clear(),
        }
        Ok(())
    }

    /// Does `work` unless a turn is running, and lets none start meanwhile.
    pub(super) fn while_idle<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let control = lock(&self.control);
        self.check_open()?;
        if control.running.is_some() { Err(busy()) } else { Ok(work()) }
    }

    /// Notes that a handler is being asked. Gives a signal that fires when the next message arrives.
    pub(super) fn open_question(&self, request: &PermissionRequest) -> CancelSignal {
        let signal = CancelSignal::new();
        let mut control = lock(&self.control);
        control.question = Some(request.id.clone());
        control.approvals.push(signal.clone());
        drop(control);
        lock(&self.waiting).permission = Some(request.clone());
        signal
    }

    /// Notes that the handler is done, and wakes the views. No step tells of a person's answer, and
    /// the call's result may be long in coming.
    pub(super) fn close_question(&self) {
        lock(&self.control).question = None;
        lock(&self.waiting).permission = None;
        self.journal.news.notify(usize::MAX);
    }

    pub(super) fn stop_turns(&self) {
        let mut control = lock(&self.control);
        self.closing.cancel();
        control.trigger_callers.clear();
        control.queue.drain(..).for_each(|request| request.withdraw(cancelled()));
        control.running.iter().for_each(|ticket| ticket.cancel.cancel());
    }

    /// Carries out a clear that was asked for during the turn, and says whether there was one.
    pub(super) fn clear_if_due(&self) -> bool {
        self.take_clear(&mut lock(&self.control))
    }

    /// Makes the end of the turn known, and starts the next if one waits.
    pub(super) fn finish(self: &Arc<Self>, end: TurnEnd) {
        let mut control = lock(&self.control);
        self.take_clear(&mut control);
        let ticket = control.running.take();
        control.question = None;
        control.approvals.clear();
        lock(&self.subscribers).backlog = None;
        self.is_idle.store(true, Ordering::SeqCst);
        self.emit(StepKind::TurnEnd(end.clone()));
        ticket.into_iter().for_each(|ticket| ticket.close(end.clone()));
        self.start_next(&mut control);
    }

    fn take_clear(&self, control: &mut Control) -> bool {
        let is_due = mem::take(&mut control.clears_at_turn_end);
        if is_due {
            self.journal.clear();
        }
        is_due
    }

    pub(super) fn start_next(self: &Arc<Self>, control: &mut Control) {
        while control.running.is_none() && !self.closing.is_cancelled() {
            let waiting = self.journal.read(|history| history.triggers.len());
            let taken = control.trigger_callers.len().saturating_sub(waiting);
            control.trigger_callers.drain(..taken);
            let caller = control.trigger_callers.first().cloned();
            let triggers = || Request { caller, ..Request::new(Work::Triggers, None) };
            let Some(request) = control.queue.pop_front().or((waiting > 0).then(triggers)) else {
                return;
            };
            match self.check_again(&request) {
                Ok(()) => self.start(control, request),
                Err(error) => request.withdraw(error),
            }
        }
    }

    /// Checks a request again, since the turns before it may have changed what it is about.
    fn check_again(&self, request: &Request) -> Result<()> {
        match (&request.work, request.receipt.as_ref().and_then(|receipt| receipt.replaced)) {
            (Work::Answer(answer), _) => self.check_answer(answer),
            (_, Some(turn)) => self.journal.read(|history| history.shelving(turn)).map(drop),
            _ => Ok(()),
        }
    }

    fn start(self: &Arc<Self>, control: &mut Control, request: Request) {
        let Request { work, receipt, age, ticket, readers, caller } = request;
        control.running = Some(ticket.clone());
        self.is_idle.store(false, Ordering::SeqCst);

        let turn = self.journal.read(|history| history.turn) + 1;
        let is_shared = self.setup.store.as_ref().is_some_and(|store| store.shared().is_some());
        let may_be_repeated = receipt.is_some() || is_shared || matches!(work, Work::Resume);
        let receipt = receipt.map(|receipt| Receipt { turn, ..receipt });
        let replaces = receipt.as_ref().and_then(|receipt| receipt.replaced);
        let (origin, content, seen, receipt, answer) = match work {
            Work::Message(content, seen) => (Origin::User, Some(content), seen, receipt, None),
            Work::Answer(answer) => {
                let seen = self.journal.read(|history| history.seen_by(&answer));
                (Origin::Answer, None, seen, None, Some(answer))
            }
            Work::Resume => (Origin::Resume, None, None, None, None),
            Work::Triggers => (Origin::Trigger, None, None, None, None),
        };
        let at = self.setup.host.now_ms().saturating_sub(age);
        self.journal.begin_turn(caller.clone());
        self.journal.record(Entry::TurnStart { turn, origin, at, seen, receipt });
        answer.into_iter().for_each(|answer| self.journal.record(Entry::Answered(answer)));
        if ticket.cancel.is_cancelled() {
            self.cancel_for_good(control);
        }
        if ticket.superseded.is_cancelled() {
            self.log_superseded();
        } else if self.journal.read(|history| history.is_superseded) {
            ticket.superseded.cancel();
        }
        {
            let mut subscribers = lock(&self.subscribers);
            (subscribers.turn, subscribers.backlog) = (turn, may_be_repeated.then(Vec::new));
            readers.into_iter().for_each(|reader| subscribers.add(reader));
        }
        let overrides = mem::take(&mut control.next_overrides);
        let opening = Opening { origin, content, replaces, overrides, caller };
        ActiveTurn::start(self.clone(), &ticket, opening);
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.closing.is_cancelled() { Err(closed()) } else { Ok(()) }
    }
}

pub(super) fn busy() -> Error {
    ErrorKind::Busy.because("a turn is running; wait for it to end, or cancel it")
}

fn too_many(what: &str) -> Error {
    ErrorKind::Limit.because(format!("{MAX_WAITING} {what} already wait; let the turn end first"))
}
