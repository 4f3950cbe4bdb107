//! A turn from its start to its end, and what a driver may do in between.

use std::{
    future::pending,
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use serde_json::Value;

use super::{
    Session,
    admission::Gatekeeper,
    calls::ToolRunner,
    consent::{ConsentAnswers, ConsentCheck, YES_LASTS_MS},
    context_lock::Held,
    deciding::Decider,
    journal::STORE_TIMEOUT,
    replies::Replies,
    schedule::Ticket,
};
use crate::{
    CancelSignal, Content, Error, ErrorKind, ModelCall, Origin, Overrides, Prompt, Purpose, Result,
    StepKind, TurnEnd, TurnStatus, Usage,
    history::{
        History,
        entry::{Ending, Entry},
        item::Item,
        resuming::First,
    },
    host::{Caller, millis},
    types::{
        error::{bug, cancelled},
        schema::Schema,
        secrets::Hide,
    },
    util::build::IS_FULL,
    util::sync::{before, catch_panic, lock},
};

/// How long a tool, hook or write that is under way gets after a cancel.
const GRACE: Duration = Duration::from_secs(2);

const GO_ON: &str =
    "Your last answer broke off. Go on from exactly where it stops, and repeat nothing.";

/// What a turn begins with.
pub(super) struct Opening {
    pub origin: Origin,
    /// The user's message, if that is what begins it.
    pub content: Option<Content>,
    /// The turn whose place it takes.
    pub replaces: Option<u64>,
    pub overrides: Overrides,
    pub caller: Option<Caller>,
}

pub(crate) struct ActiveTurn {
    pub session: Arc<Session>,
    pub number: u64,
    /// Consent is given to this turn, and spent against it.
    pub first: First,
    /// Whether the message is too old by now to count as a yes.
    pub(super) is_stale: bool,
    waits_for_user: AtomicBool,
    pub prompt: Prompt,
    replaces: Option<u64>,
    pub overrides: Overrides,
    /// For this turn only.
    pub response_schema: Option<Schema>,
    pub cancel: CancelSignal,
    /// Fired by any newer message from the user.
    pub superseded: CancelSignal,
    /// Fired when the questions that were asked beside the model call have their answers.
    pub(super) message_judged: CancelSignal,
    pub(super) consent_answers: Mutex<ConsentAnswers>,
    usage: Mutex<Usage>,
    calls: Mutex<Vec<ModelCall>>,
}

impl ActiveTurn {
    /// Runs the turn whose start has just been logged.
    pub(super) fn start(session: Arc<Session>, ticket: &Ticket, opening: Opening) {
        let Opening { origin, content, replaces, overrides, caller } = opening;
        let content =
            content.unwrap_or_else(|| session.journal.read(|it| implied_prompt(it, origin)));
        let (number, first) =
            session.journal.read(|history| (history.turn, history.first_attempt()));
        let prompt = Prompt { origin, content };
        let turn = Self {
            number,
            first,
            is_stale: session.setup.host.now_ms().saturating_sub(first.at) >= YES_LASTS_MS,
            waits_for_user: AtomicBool::new(false),
            session,
            prompt,
            replaces,
            overrides,
            response_schema: ticket.response_schema.clone(),
            cancel: ticket.cancel.clone(),
            superseded: ticket.superseded.clone(),
            message_judged: CancelSignal::new(),
            consent_answers: Mutex::default(),
            usage: Mutex::default(),
            calls: Mutex::default(),
        };

        // With nobody to refuse it, the prompt is in the history by the time `send` returns.
        let is_new = matches!(origin, Origin::User | Origin::Trigger);
        let is_screened = is_new && turn.session.setup.hooks.screens_turns();
        if !is_screened {
            turn.log_prompt();
        }
        turn.session.emit(StepKind::TurnStart { origin });
        let host = turn.session.setup.host.clone();
        let task = Box::pin(async move {
            let end = match catch_panic(turn.answer(is_screened)).await {
                Ok(Ok(_)) if turn.is_waiting() => {
                    TurnEnd { status: TurnStatus::Waiting, ..TurnEnd::done(None) }
                }
                Ok(Ok(output)) => TurnEnd::done(output),
                Ok(Err(error)) => TurnEnd::stopped(error),
                Err(panic) => TurnEnd::stopped(bug(&panic)),
            };
            turn.end(end).await;
        });
        host.spawn_for(caller, task);
    }

    pub fn gatekeeper(&self) -> Gatekeeper<'_> {
        Gatekeeper { turn: self }
    }

    pub fn consent_check(&self) -> ConsentCheck<'_> {
        ConsentCheck { turn: self }
    }

    pub fn tool_runner(&self) -> ToolRunner<'_> {
        ToolRunner { turn: self }
    }

    pub fn decider(&self) -> Decider<'_> {
        Decider { turn: self }
    }

    /// Has the turn end before the model's next reply, since a call waits for the user.
    pub fn wait_for_user(&self) {
        self.waits_for_user.store(true, Ordering::SeqCst);
    }

    pub fn is_waiting(&self) -> bool {
        self.waits_for_user.load(Ordering::SeqCst)
    }

    /// Runs `work`, or drops it as soon as the turn is cancelled.
    pub fn until_cancelled<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T>> {
        self.cancel.guard(work).map(|value| value.ok_or_else(cancelled))
    }

    /// Waits until the log is stored. Fails if any write of this turn did.
    pub async fn flush(&self) -> Result<()> {
        self.until_cancelled(self.save(STORE_TIMEOUT)).await?
    }

    /// Holds compaction off during a model call, once any that was asked for is done.
    pub async fn hold_context(&self) -> Result<Held> {
        self.until_cancelled(self.session.context.acquire()).await
    }

    /// Brings the triggers that wait into the context.
    pub fn take_triggers(&self) {
        self.session.journal.update(|history| {
            let count = history.triggers.len();
            ((count > 0).then_some(Entry::TriggersTaken(count)), ())
        });
    }

    pub fn add_usage(&self, usage: Usage) {
        *lock(&self.usage) += usage;
    }

    pub fn note_call(
        &self,
        purpose: Purpose,
        model: &str,
        usage: Usage,
        took: Duration,
        error: Option<&Error>,
    ) {
        let duration_ms = millis(took);
        let started_at = self.session.setup.host.now_ms().saturating_sub(duration_ms);
        let error = error.map(Error::kind);
        let call =
            ModelCall { purpose, model: model.into(), usage, started_at, duration_ms, error };
        lock(&self.calls).push(call);
    }

    /// Resolves a little while after the turn is cancelled.
    pub async fn grace(&self) {
        self.cancel.cancelled().await;
        self.session.setup.host.runtime.sleep(GRACE).await;
    }

    async fn answer(&self, is_screened: bool) -> Result<Option<Value>> {
        let setup = &self.session.setup;
        let start = || {
            let mut prompt = self.prompt.clone();
            prompt.content.hide(&setup.secrets);
            (self.number, prompt)
        };
        setup.hooks.observe_start(&setup.host, start).await;
        if is_screened {
            // A cancel gives the hooks a moment, so that an interrupted message is not lost.
            let verdict =
                before(self.grace(), setup.hooks.screen_turn(&setup.host, &self.prompt).boxed())
                    .await;
            // Triggers that were never judged go on waiting.
            if matches!(verdict, Some(Err(_))) && self.prompt.origin == Origin::Trigger {
                self.session
                    .journal
                    .record(Entry::TriggersDropped(self.prompt.content.parts().len()));
            }
            verdict.ok_or_else(cancelled)?.map_err(|reason| {
                ErrorKind::Blocked.because(format!("a hook refused the message: {reason}"))
            })?;
            self.log_prompt();
        }

        if self.session.journal.read(|history| !history.questions.is_empty()) {
            Replies { turn: self }.settle().boxed().await?;
            if self.is_waiting() {
                return Ok(None);
            }
        }
        if self.prompt.origin == Origin::Resume {
            self.session.journal.update(|history| (nudge(history), ()));
        }

        let beside = match IS_FULL {
            true => self.decider().receive_message().boxed().await?,
            false => Default::default(),
        };
        let judging = async {
            if IS_FULL && !beside.is_empty() {
                self.decider().ask_bank(&beside).boxed().await;
            }
            self.message_judged.cancel();
            pending::<()>().await;
        };
        let answering = async {
            let output = setup.driver.run(self).await?;
            // The answers belong to this turn. A cancel now only gives up on them.
            self.cancel.guard(self.message_judged.cancelled()).await;
            Ok(output)
        };
        before(judging, answering).await.unwrap_or_else(|| Err(cancelled()))
    }

    fn log_prompt(&self) {
        let prompt = match self.prompt.origin {
            Origin::User => Entry::User(self.prompt.content.clone()),
            Origin::Trigger => Entry::TriggersTaken(self.prompt.content.parts().len()),
            Origin::Answer | Origin::Resume => return,
        };
        // The old version is shelved only now, so that an edit which a hook refuses erases nothing.
        self.session.journal.update(|history| {
            let way = self.replaces.and_then(|turn| history.shelving(turn).ok());
            (way.into_iter().flatten().chain([prompt]), ())
        });
    }

    async fn end(self, mut end: TurnEnd) {
        let Session { journal, setup, .. } = &*self.session;
        journal.update(|history| (history.abandoned_draft(), ()));
        for call in journal.read(|history| history.abandoned_calls(end.status)) {
            let (outcome, ran) = journal.read(|history| history.abandoned_call(&call));
            self.tool_runner().log_result(&call, outcome, ran);
        }
        drop(self.hold_context().await);

        (end.text, end.usage) = (journal.read(|history| history.final_text()), *lock(&self.usage));
        end.calls = mem::take(&mut lock(&self.calls));
        end.error.hide(&setup.secrets);
        self.log_end(&end);
        if let Err(error) = self.flush_with_grace().await
            && end.status != TurnStatus::Failed
        {
            (end.status, end.error) = (TurnStatus::Failed, Some(error));
            self.log_end(&end);
            // The turn can be resumed after all, and a message may have come while it seemed over.
            if self.superseded.is_cancelled() {
                self.session.log_superseded();
            }
        }
        before(self.grace(), setup.hooks.observe_turn(&setup.host, &end)).await;
        if self.session.clear_if_due() || self.session.fall_back() {
            // The journal reports a failed write, and the next one makes up for it.
            let _ = self.flush_with_grace().await;
        }
        self.session.finish(end);
    }

    fn log_end(&self, end: &TurnEnd) {
        let (next_step, may_be_repeated) = {
            let subscribers = lock(&self.session.subscribers);
            (subscribers.next_index.saturating_add(1), subscribers.backlog.is_some())
        };
        let output = may_be_repeated.then(|| end.output.clone()).flatten();
        let TurnEnd { status, usage, .. } = *end;
        let ending = Ending { status, error: end.error.clone(), usage, next_step, output };
        self.session.journal.record(Entry::TurnEnd(ending));
    }

    /// As [`Self::flush`], but a cancel leaves the store a moment to finish.
    async fn flush_with_grace(&self) -> Result<()> {
        match self.flush().await {
            Err(error) if error.kind() == ErrorKind::Cancelled => self.save(GRACE).await,
            saved => saved,
        }
    }

    async fn save(&self, limit: Duration) -> Result<()> {
        self.session.journal.flush_within(limit).await?;
        self.session.journal.lapse().map_or(Ok(()), Err)
    }
}

/// What a turn that no message began is about, for the router and the hooks.
fn implied_prompt(history: &History, origin: Origin) -> Content {
    let message = history.latest_message().and_then(Item::message);
    match (origin, history.first_attempt().origin) {
        (Origin::Trigger, _) => history.triggers.iter().cloned().collect(),
        (_, Origin::User) => message.cloned().unwrap_or_default(),
        _ => message.map(Content::text).into_iter().collect(),
    }
}

/// A note that asks the model to go on, if the context ends in its own words. A request cannot end
/// in those.
fn nudge(history: &History) -> Option<Entry> {
    let last = history.items.iter().rfind(|item| item.is_for_model())?.round()?;
    last.results.is_empty().then(|| Entry::Nudge(GO_ON.into()))
}
