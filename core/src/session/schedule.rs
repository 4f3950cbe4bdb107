//! When turns start: one at a time, messages in order, and triggers when nothing else waits.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, OnceLock, atomic::Ordering},
};

use event_listener::Event;

use super::{
    Operation, Session,
    subscribers::{StepSender, StepStream},
    turn::ActiveTurn,
};
use crate::{
    CancelSignal, Content, ErrorKind, IfBusy, Origin, Overrides, Result, SendOptions, Step,
    StepKind, TurnEnd,
    history::{
        History,
        entry::{Entry, Seen},
    },
    host::Caller,
    types::{
        error::{cancelled, closed},
        schema::Schema,
    },
    util::sync::{lock, wait_for},
};

/// The cap on waiting messages, and on waiting triggers.
const MAX_WAITING: usize = 32;

#[derive(Default)]
pub(super) struct Control {
    running: Option<Arc<Ticket>>,
    /// Fired by a new message, while the running turn waits for a person's answer.
    question: Option<CancelSignal>,
    queue: VecDeque<Message>,
    /// Who sent the triggers that came during a turn and may still wait, oldest first.
    trigger_callers: Vec<Caller>,
    next_overrides: Overrides,
    clears_at_turn_end: bool,
}

impl Control {
    /// Voids the unspent consent of every message so far, and withdraws any open question.
    fn supersede(&self) {
        self.question.iter().for_each(CancelSignal::cancel);
        let tickets = self.running.iter().chain(self.queue.iter().map(|message| &message.ticket));
        tickets.for_each(|ticket| ticket.superseded.cancel());
    }
}

struct Message {
    content: Content,
    /// What it will add to the history.
    size: u64,
    ticket: Arc<Ticket>,
    steps: StepSender,
    /// How far the running turn had got when this was submitted.
    seen: Option<Seen>,
    /// Set if it had to wait, since another's call will then start its turn.
    caller: Option<Caller>,
}

/// Follows one message from its acceptance to the end of its turn.
pub(crate) struct Ticket {
    pub response_schema: Option<Schema>,
    pub cancel: CancelSignal,
    /// Fired by any newer message, which voids the consent that this one may give.
    pub superseded: CancelSignal,
    end: OnceLock<TurnEnd>,
    ended: Event,
}

impl Ticket {
    fn new(response_schema: Option<Schema>) -> Arc<Self> {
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

    fn close(&self, end: TurnEnd) {
        self.end.get_or_init(|| end);
        self.ended.notify(usize::MAX);
    }
}

impl Message {
    /// Ends a message that never got its turn.
    fn withdraw(self) {
        let end = TurnEnd::stopped(cancelled());
        self.steps.send(&[Step { turn: 0, index: 0, kind: StepKind::TurnEnd(end.clone()) }]);
        self.ticket.close(end);
    }
}

impl Session {
    pub(crate) fn submit(
        self: &Arc<Self>,
        content: Content,
        SendOptions { if_busy, response_schema }: SendOptions,
    ) -> Result<(Arc<Ticket>, StepStream)> {
        let (is_blank, size) = (content.is_blank(), content.footprint());
        let content = self.check_response_schema(response_schema.as_ref()).and(content.checked());
        let mut control = lock(&self.control);
        // Even a message that is refused may be taking a yes back.
        if !is_blank {
            control.supersede();
        }
        let content = content?;
        self.check_open()?;
        if let (Some(_), IfBusy::Reject) = (&control.running, if_busy) {
            return Err(busy());
        }
        if control.queue.len() >= MAX_WAITING {
            return Err(too_many("messages"));
        }
        let queued: u64 = control.queue.iter().map(|message| message.size).sum();
        self.journal.check_room(queued + size)?;
        if let (Some(running), IfBusy::Interrupt) = (&control.running, if_busy) {
            // Earlier messages keep their place in the history, but get no answer.
            running.cancel.cancel();
            control.queue.iter().for_each(|message| message.ticket.cancel.cancel());
        }
        let (ticket, (steps, stream)) = (Ticket::new(response_schema), StepSender::channel(true));
        let seen = control.running.as_ref().map(|_| self.journal.read(History::seen));
        let caller = control.running.as_ref().map(|_| self.setup.host.caller());
        let message = Message { content, size, ticket: ticket.clone(), steps, seen, caller };
        control.queue.push_back(message);
        self.start_next(&mut control);
        Ok((ticket, stream))
    }

    pub(crate) fn supersede(&self) {
        lock(&self.control).supersede();
    }

    pub(crate) async fn trigger(self: &Arc<Self>, text: String) -> Result<()> {
        let size = Content::from(text.as_str()).checked()?.footprint();
        {
            let mut control = lock(&self.control);
            self.check_open()?;
            if self.journal.read(|history| history.triggers.len()) >= MAX_WAITING {
                return Err(too_many("triggers"));
            }
            self.journal.check_room(size)?;
            self.journal.record(Entry::Trigger(text));
            if control.running.is_some() {
                control.trigger_callers.push(self.setup.host.caller());
            }
            self.start_next(&mut control);
        }
        // The trigger is accepted either way. A failed write is the turn's to report.
        let _ = self.journal.flush().await;
        Ok(())
    }

    pub(crate) fn cancel_running(&self) {
        lock(&self.control).running.iter().for_each(|ticket| ticket.cancel.cancel());
    }

    /// Cancels the turn of `ticket`, or takes its message out of the queue.
    pub(crate) fn cancel(&self, ticket: &Arc<Ticket>) {
        let queue = &mut lock(&self.control).queue;
        let place = queue.iter().position(|message| Arc::ptr_eq(&message.ticket, ticket));
        match place.and_then(|place| queue.remove(place)) {
            Some(message) => message.withdraw(),
            None => ticket.cancel.cancel(),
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

    /// A signal that fires when the next message arrives.
    pub(super) fn open_question(&self) -> CancelSignal {
        lock(&self.control).question.insert(CancelSignal::new()).clone()
    }

    pub(super) fn stop_turns(&self) {
        let mut control = lock(&self.control);
        self.closing.cancel();
        control.trigger_callers.clear();
        control.queue.drain(..).for_each(Message::withdraw);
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

    fn start_next(self: &Arc<Self>, control: &mut Control) {
        if control.running.is_some() || self.closing.is_cancelled() {
            return;
        }
        let waiting = self.journal.read(|history| history.triggers.len());
        let taken = control.trigger_callers.len().saturating_sub(waiting);
        control.trigger_callers.drain(..taken);
        let (ticket, content, seen, caller) = match control.queue.pop_front() {
            Some(message) => {
                lock(&self.subscribers).add(message.steps);
                (message.ticket, Some(message.content), message.seen, message.caller)
            }
            None if waiting == 0 => return,
            None => (Ticket::new(None), None, None, control.trigger_callers.first().cloned()),
        };
        control.running = Some(ticket.clone());
        self.is_idle.store(false, Ordering::SeqCst);

        let origin = if content.is_some() { Origin::User } else { Origin::Trigger };
        let (turn, at) = (self.journal.read(|history| history.turn) + 1, self.setup.host.now_ms());
        self.journal.begin_turn(caller.clone());
        self.journal.record(Entry::TurnStart { turn, origin, at, seen });
        lock(&self.subscribers).turn = turn;
        let overrides = mem::take(&mut control.next_overrides);
        ActiveTurn::start(self.clone(), &ticket, overrides, origin, content, caller);
    }

    fn check_response_schema(self: &Arc<Self>, schema: Option<&Schema>) -> Result<()> {
        let Some(schema) = schema else { return Ok(()) };
        self.supporting(Operation::ResponseSchema)?;
        schema.check_for_answers().map_err(|problem| ErrorKind::InvalidInput.because(problem))
    }

    fn check_open(&self) -> Result<()> {
        if self.closing.is_cancelled() { Err(closed()) } else { Ok(()) }
    }
}

fn busy() -> crate::Error {
    ErrorKind::Busy.because("a turn is running; wait for it to end, or cancel it")
}

fn too_many(what: &str) -> crate::Error {
    ErrorKind::Limit.because(format!("{MAX_WAITING} {what} already wait; let the turn end first"))
}
