//! Takes a reply's tool calls through the gate, runs them, and logs how each came out.

use std::sync::Arc;

use futures_channel::oneshot;

use super::turn::ActiveTurn;
use crate::{
    CancelSignal, PermissionRequest, Result, Rule, StepKind, Tool, ToolCall, ToolContext,
    ToolResult, ToolStatus,
    error::cancelled,
    history::{
        entry::{Entry, Outcome},
        ledger::Run,
    },
    host::Task,
    sync::before,
};

/// A call after the gate: its tool and idempotency key, or the result it gets instead.
type Admission<'a> = Result<(&'a Tool, String), Outcome>;

/// A tool that runs in a task of its own, so that it can outlive the turn.
struct Job {
    outcome: oneshot::Receiver<Outcome>,
    deadline: Task,
    signal: CancelSignal,
}

impl ActiveTurn {
    /// Runs the calls in order, neighbouring read-only ones side by side. After an error, the end
    /// of the turn records the rest as skipped.
    pub async fn run_calls(&self, calls: &[ToolCall]) -> Result<()> {
        let gate = &self.session.setup.gate;
        let is_read_only =
            |call: &ToolCall| gate.tool(&call.name).is_some_and(|tool| tool.is_read_only);
        for batch in calls.chunk_by(|a, b| is_read_only(a) && is_read_only(b)) {
            let mut admissions = Vec::new();
            for call in batch {
                admissions.push(self.until_cancelled(self.admit(call)).await?);
            }
            self.run_batch(batch, admissions).await?;
        }
        if self.cancel.is_cancelled() { Err(cancelled()) } else { Ok(()) }
    }

    pub(super) fn log_result(&self, call: &ToolCall, outcome: Outcome, ran: bool) -> ToolResult {
        let result = ToolResult::new(call, outcome.status, outcome.output.clone());
        self.session.journal.record(Entry::ToolResult { id: call.id.clone(), outcome, ran });
        self.session.emit(StepKind::ToolResult(result.clone()));
        result
    }

    /// The gate: the arguments, then the tool's rule, then the hooks.
    async fn admit(&self, call: &ToolCall) -> Admission<'_> {
        let setup = &self.session.setup;
        let error = |reason| Outcome::new(ToolStatus::Error, reason);
        let refused = |reason| Outcome::new(ToolStatus::Refused, format!("Not run: {reason}"));

        let tool = setup.gate.find(&call.name).map_err(error)?;
        tool.check(&setup.host, &call.args).await.map_err(error)?;
        match setup.gate.rule(tool) {
            Rule::Allow => {}
            Rule::Deny => return Err(refused("this tool is not allowed.".into())),
            Rule::Ask => self.ask(call, "this tool needs approval").await.map_err(refused)?,
        }
        setup.hooks.screen_tool(&setup.host, call).await.map_err(refused)?;
        Ok((tool, setup.host.uuid()))
    }

    async fn ask(&self, call: &ToolCall, reason: &str) -> Result<(), String> {
        let Some(handler) = &self.session.setup.gate.on_permission else {
            return Err(format!("{reason}, and there is nobody to ask."));
        };
        let ToolCall { id, name, args } = call.clone();
        let request = PermissionRequest { id, name, args, reason: reason.to_owned() };
        let new_message = self.session.open_question();
        self.session.emit(StepKind::Permission(request.clone()));
        match new_message.guard(handler.call(request)).await {
            Some(Ok(verdict)) => verdict.into_result(),
            Some(Err(error)) => Err(format!("asking for approval failed: {error}")),
            None => Err("the user sent a new message instead of approving it.".into()),
        }
    }

    async fn run_batch(&self, calls: &[ToolCall], admissions: Vec<Admission<'_>>) -> Result<()> {
        let journal = &self.session.journal;
        let turn = journal.read(|history| history.turn);
        for (call, admission) in calls.iter().zip(&admissions) {
            if let Ok((tool, key)) = admission {
                let (call, key, read_only) = (call.clone(), key.clone(), tool.is_read_only);
                journal.record(Entry::ToolStart(Run { call, turn, key, read_only, status: None }));
            }
        }
        let stored = self.flush().await;

        let jobs = calls.iter().zip(admissions).map(|(call, admission)| {
            let (tool, key) = admission?;
            stored.as_ref().map_err(|_| Outcome::skipped())?;
            Ok(self.spawn(tool, call, key))
        });
        let jobs: Vec<Result<Job, Outcome>> = jobs.collect();
        let signals: Vec<_> = jobs.iter().flatten().map(|job| job.signal.clone()).collect();
        let given_up = CancelSignal::new();
        let on_cancel = async {
            self.cancel.cancelled().await;
            signals.iter().for_each(CancelSignal::cancel);
            self.grace().await;
            given_up.cancel();
            std::future::pending::<()>().await;
        };
        let collect = async {
            for (call, job) in calls.iter().zip(jobs) {
                let result = match job {
                    Ok(job) => self.await_job(call, job, &given_up).await,
                    Err(outcome) => self.log_result(call, outcome, false),
                };
                let setup = &self.session.setup;
                before(given_up.cancelled(), setup.hooks.observe_tool(&setup.host, &result)).await;
            }
        };
        before(on_cancel, collect).await;
        stored
    }

    fn spawn(&self, tool: &Tool, call: &ToolCall, key: String) -> Job {
        let (host, signal) = (&self.session.setup.host, CancelSignal::new());
        let context = ToolContext::new(self.session.clone(), call.id.clone(), key, signal.clone());
        let outcome = host.detach(tool.run(call.args.clone(), context));
        Job { outcome, deadline: host.runtime.sleep(tool.timeout), signal }
    }

    async fn await_job(
        &self,
        call: &ToolCall,
        mut job: Job,
        given_up: &CancelSignal,
    ) -> ToolResult {
        let in_time = before(job.deadline, &mut job.outcome);
        let why = match before(given_up.cancelled(), in_time).await {
            Some(Some(Ok(outcome))) => return self.log_result(call, outcome, true),
            Some(Some(Err(oneshot::Canceled))) => {
                "The program stopped while this call was running."
            }
            Some(None) => "This call timed out.",
            None => "The turn was cancelled while this call was running.",
        };
        job.signal.cancel();
        let result = self.log_result(call, Outcome::unknown(why), true);

        let (session, id) = (Arc::downgrade(&self.session), call.id.clone());
        self.session.setup.host.runtime.spawn(Box::pin(async move {
            let Ok(outcome) = job.outcome.await else { return };
            // A tool that only gave up leaves the question of its effect open.
            if outcome.status != ToolStatus::Cancelled
                && let Some(session) = session.upgrade()
                && let Err(error) = session.settle(&id, outcome).await
            {
                tracing::warn!(%error, "a tool's late result could not be recorded");
            }
        }));
        result
    }
}
