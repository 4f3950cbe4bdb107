//! A turn from its start to its end, and what a driver may do in between.

use std::{
    future::pending,
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::FutureExt;
use serde_json::Value;

use super::{
    Session,
    admission::Gatekeeper,
    calls::ToolRunner,
    consent::{ConsentAnswers, ConsentCheck},
    context_lock::Held,
    deciding::Decider,
    journal::STORE_TIMEOUT,
    schedule::Ticket,
};
use crate::{
    CancelSignal, Content, ErrorKind, ModelCall, Origin, Overrides, Prompt, Purpose, Result,
    StepKind, TurnEnd, TurnStatus, Usage,
    history::entry::{Ending, Entry},
    host::{Caller, millis},
    types::{
        error::{bug, cancelled},
        schema::Schema,
        secrets::Hide,
    },
    util::sync::{before, catch_panic, lock},
};

/// How long a tool, hook or write that is under way gets after a cancel.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct ActiveTurn {
    pub session: Arc<Session>,
    pub number: u64,
    pub prompt: Prompt,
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
    /// Runs the turn whose start has just been logged. Without `content` it answers the triggers.
    pub(super) fn start(
        session: Arc<Session>,
        ticket: &Ticket,
        overrides: Overrides,
        origin: Origin,
        content: Option<Content>,
        caller: Option<Caller>,
    ) {
        let triggers =
            || session.journal.read(|history| history.triggers.iter().cloned().collect());
        let prompt = Prompt { origin, content: content.unwrap_or_else(triggers) };
        let turn = Self {
            number: session.journal.read(|history| history.turn),
            session,
            prompt,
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
        let is_screened = turn.session.setup.hooks.screens_turns();
        if !is_screened {
            turn.log_prompt();
        }
        turn.session.emit(StepKind::TurnStart { origin });
        let host = turn.session.setup.host.clone();
        let task = Box::pin(async move {
            let end = match catch_panic(turn.answer(is_screened)).await {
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

    pub fn note_call(&self, purpose: Purpose, model: &str, usage: Usage, took: Duration) {
        let call = ModelCall { purpose, model: model.into(), usage, duration_ms: millis(took) };
        lock(&self.calls).push(call);
    }

    /// Resolves a little while after the turn is cancelled.
    pub async fn grace(&self) {
        self.cancel.cancelled().await;
        self.session.setup.host.runtime.sleep(GRACE).await;
    }

    async fn answer(&self, is_screened: bool) -> Result<Option<Value>> {
        let setup = &self.session.setup;
        if is_screened {
            // A cancel gives the hooks a moment, so that an interrupted message is not lost.
            let verdict =
                before(self.grace(), setup.hooks.screen_turn(&setup.host, &self.prompt)).await;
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

        let beside = self.decider().receive_message().await?;
        let judging = async {
            if !beside.is_empty() {
                self.decider().ask_bank(&beside).await;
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
        self.session.journal.record(match self.prompt.origin {
            Origin::User => Entry::User(self.prompt.content.clone()),
            Origin::Trigger => Entry::TriggersTaken(self.prompt.content.parts().len()),
        });
    }

    async fn end(self, mut end: TurnEnd) {
        let Session { journal, setup, .. } = &*self.session;
        journal.update(|history| (history.abandoned_draft(), ()));
        for call in journal.read(|history| history.open_calls()) {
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
        }
        before(self.grace(), setup.hooks.observe_turn(&setup.host, &end)).await;
        if self.session.clear_if_due() {
            // The journal reports a failed write, and the next one makes up for it.
            let _ = self.flush_with_grace().await;
        }
        self.session.finish(end);
    }

    fn log_end(&self, end: &TurnEnd) {
        let next_step = lock(&self.session.subscribers).next_index.saturating_add(1);
        let TurnEnd { status, usage, .. } = *end;
        let ending = Ending { status, error: end.error.clone(), usage, next_step };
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
