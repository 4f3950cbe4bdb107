//! Takes a reply's tool calls through the gate, runs them, and logs how each came out.

use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::{FutureExt, future::BoxFuture};

use super::{
    admission::{Detail, Halt, Pass},
    consent::SUPERSEDED,
    turn::ActiveTurn,
};
use crate::{
    Admission, CancelSignal, Origin, Result, StepKind, Tool, ToolCall, ToolContext, ToolResult,
    ToolStatus,
    history::{
        entry::{Entry, Outcome},
        recovery::STOPPED,
    },
    types::error::cancelled,
    types::schema::numbers::Rounded,
    util::{build::IS_FULL, sync::before},
};

/// A call on its way, or the result that it gets instead of running.
pub(super) type OrResult<T> = Result<T, Outcome>;

/// A tool that runs in a task of its own, so that it can outlive the turn.
struct Job {
    ending: oneshot::Receiver<Ending>,
    signal: CancelSignal,
}

enum Ending {
    /// `Err` if, at the last moment, it did not start.
    InTime(OrResult<Outcome>),
    /// Why the tool is no longer waited for, and what it may yet return.
    Abandoned(&'static str, oneshot::Receiver<OrResult<Outcome>>),
}

/// Runs the calls of a turn.
#[derive(Clone, Copy)]
pub(crate) struct ToolRunner<'a> {
    pub(super) turn: &'a ActiveTurn,
}

impl<'a> ToolRunner<'a> {
    /// Runs the calls in order, neighbouring read-only ones side by side. After an error, the end
    /// of the turn records the rest as skipped.
    ///
    /// Boxed, so that a turn without calls neither holds this future nor has it compiled as wasm.
    #[inline(never)]
    pub fn run_calls(
        self,
        calls: &'a [ToolCall],
        rounded: &'a Rounded,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.run_in_batches(calls, rounded))
    }

    async fn run_in_batches(self, calls: &[ToolCall], rounded: &Rounded) -> Result<()> {
        let mut checked = Vec::new();
        for call in calls {
            let mut call = call.clone();
            // Even after a cancel the call is announced, since a result for it will follow.
            let tool = self.turn.until_cancelled(self.parse(&mut call, rounded)).await;
            self.turn.session.emit(StepKind::ToolCall(call.clone()));
            checked.push((call, tool.unwrap_or_else(|_| Err(Outcome::skipped()))));
        }
        let valid: Vec<_> =
            checked.iter().filter_map(|(call, tool)| Some((call, *tool.as_ref().ok()?))).collect();
        if IS_FULL {
            self.turn.until_cancelled(self.turn.consent_check().consult(&valid).boxed()).await?;
        }

        for batch in checked.chunk_by(|(a, _), (b, _)| self.may_overlap(a) && self.may_overlap(b)) {
            let mut admitted = Vec::new();
            for (call, tool) in batch {
                let admission = self.turn.until_cancelled(self.admit(call, tool.clone())).await?;
                admitted.extend(admission.map(|admission| (call, admission)));
            }
            self.run_batch(admitted).await?;
        }
        if self.turn.cancel.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    /// `None` for a call that is left waiting for a person.
    async fn admit(
        self,
        call: &ToolCall,
        tool: OrResult<&'a Tool>,
    ) -> Option<OrResult<(&'a Tool, Pass)>> {
        let tool = match tool {
            Ok(tool) => tool,
            Err(outcome) => return Some(Err(outcome)),
        };
        match self.turn.gatekeeper().admit(call, tool, &Detail::default()).await {
            Ok(pass) => Some(Ok((tool, pass))),
            Err(Halt::Refused(reason)) => Some(Err(refused(&reason))),
            Err(Halt::Parked) => None,
        }
    }

    pub fn log_result(self, call: &ToolCall, outcome: Outcome, ran: bool) -> ToolResult {
        let outcome = self.turn.session.fitted(outcome);
        let result = ToolResult::new(call, outcome.status, outcome.output.clone());
        self.turn
            .session
            .journal
            .update(|history| (Some(history.result_entry(call, outcome, ran)), ()));
        self.turn.session.emit(StepKind::ToolResult(result.clone()));
        result
    }

    /// Gives `call` the arguments that its tool would get. All that follows sees only those.
    async fn parse(self, call: &mut ToolCall, rounded: &Rounded) -> OrResult<&'a Tool> {
        let setup = &self.turn.session.setup;
        let error = |reason| Outcome::new(ToolStatus::Error, reason);
        let tool = setup.gate.find(&call.name).map_err(error)?;
        let args = tool.parse(&setup.host, &call.args, rounded).await.map_err(error)?;
        if args != call.args {
            self.turn
                .session
                .journal
                .record(Entry::Parsed { id: call.id.clone(), args: args.clone() });
        }
        call.args = args;
        let is_resumed = self.turn.prompt.origin == Origin::Resume;
        let earlier =
            is_resumed.then(|| self.turn.session.journal.read(|it| it.earlier_outcome(call)));
        earlier.flatten().map_or(Ok(tool), Err)
    }

    /// A call that spends something must be in the ledger before the next is admitted.
    fn may_overlap(self, call: &ToolCall) -> bool {
        let gate = &self.turn.session.setup.gate;
        gate.tool(&call.name).is_some_and(|tool| {
            tool.is_read_only && !tool.is_once && gate.policy(tool).consent().is_none()
        })
    }

    pub(super) async fn run_batch(
        self,
        batch: Vec<(&ToolCall, OrResult<(&Tool, Pass)>)>,
    ) -> Result<()> {
        let (calls, admissions): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        for (_, pass) in admissions.iter().flatten() {
            self.turn.session.journal.record(Entry::ToolStart(pass.run.clone()));
        }
        let mut stored = self.turn.flush().await;
        if stored.is_ok() && admissions.iter().flatten().any(|(_, pass)| pass.voided_by.is_some()) {
            stored = self.turn.heed_corrections().await;
        }

        let given_up = CancelSignal::new();
        let jobs = admissions.into_iter().map(|admission| {
            let (tool, pass) = admission?;
            stored.as_ref().map_err(|_| Outcome::skipped())?;
            Ok(self.spawn(tool, pass, given_up.clone()))
        });
        let jobs: Vec<OrResult<Job>> = jobs.collect();
        let signals: Vec<_> = jobs.iter().flatten().map(|job| job.signal.clone()).collect();
        let on_cancel = async {
            self.turn.cancel.cancelled().await;
            signals.iter().for_each(CancelSignal::cancel);
            self.turn.grace().await;
            given_up.cancel();
            std::future::pending::<()>().await;
        };
        let collect = async {
            for (call, job) in calls.iter().zip(jobs) {
                let result = match job {
                    Ok(job) => self.await_job(call, job).await,
                    Err(outcome) => self.log_result(call, outcome, false),
                };
                self.turn.decider().advance();
                let setup = &self.turn.session.setup;
                before(given_up.cancelled(), setup.hooks.observe_tool(&setup.host, &result)).await;
            }
        };
        before(on_cancel, collect).await;
        stored
    }

    fn spawn(self, tool: &Tool, Pass { run, voided_by }: Pass, given_up: CancelSignal) -> Job {
        let (host, signal) = (&self.turn.session.setup.host, CancelSignal::new());
        let context =
            ToolContext::new(self.turn.session.clone(), run.call.id, run.key, signal.clone());
        let work = tool.run(run.call.args, context, run.guarded);
        let cancel = self.turn.cancel.clone();
        let mut outcome = host.detach(async move {
            // Checked in the tool's own task, so that nothing can come between this and its start.
            if cancel.is_cancelled() {
                Err(Outcome::skipped())
            } else if voided_by.is_some_and(|it| it.is_cancelled()) {
                Err(refused(SUPERSEDED))
            } else {
                Ok(work.await)
            }
        });
        // Results are logged in order, but a deadline cannot wait for the calls before it.
        let (deadline, stop) = (host.runtime.sleep(tool.timeout), signal.clone());
        let ending = host.detach(async move {
            let why = match before(given_up.cancelled(), before(deadline, &mut outcome)).await {
                Some(Some(Ok(outcome))) => return Ending::InTime(outcome),
                Some(Some(Err(oneshot::Canceled))) => STOPPED,
                Some(None) => "This call timed out.",
                None => "The turn was cancelled while this call was running.",
            };
            stop.cancel();
            Ending::Abandoned(why, outcome)
        });
        Job { ending, signal }
    }

    async fn await_job(self, call: &ToolCall, job: Job) -> ToolResult {
        let (why, late) = match job.ending.await {
            Ok(Ending::InTime(Ok(outcome))) => return self.log_result(call, outcome, true),
            Ok(Ending::InTime(Err(unstarted))) => {
                if unstarted.status == ToolStatus::Refused {
                    self.turn.gatekeeper().rule(
                        call,
                        &Detail::default(),
                        Admission::Refused,
                        None,
                        SUPERSEDED,
                        Vec::new(),
                    );
                }
                return self.log_result(call, unstarted, false);
            }
            Ok(Ending::Abandoned(why, late)) => (why, late),
            Err(oneshot::Canceled) => {
                job.signal.cancel();
                return self.log_result(call, Outcome::unknown(STOPPED), true);
            }
        };
        let result = self.log_result(call, Outcome::unknown(why), true);

        let (session, id) = (Arc::downgrade(&self.turn.session), call.id.clone());
        self.turn.session.setup.host.runtime.spawn(Box::pin(async move {
            let Ok(Ok(outcome)) = late.await else { return };
            // A tool that only gave up leaves the question of its effect open.
            if matches!(outcome.status, ToolStatus::Ok | ToolStatus::Error)
                && !outcome.doubtful
                && let Some(session) = session.upgrade()
                && let Err(error) = session.settle(&id, outcome, true).await
            {
                tracing::warn!(%error, "a tool's late result could not be recorded");
            }
        }));
        result
    }
}

pub(crate) fn refused(reason: &str) -> Outcome {
    Outcome::new(ToolStatus::Refused, format!("Not run: {reason}"))
}
