//! The tool calls of one turn, pieced together from the agent's reports and questions.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use tokio::sync::watch;
use turnkeep_core::backend::{PeerTurn, Proposal};

use crate::{
    ErrorKind, Result, ToolStatus,
    acp::{
        CallStatus, OptionKind, PermissionRequest, ToolCall,
        known::KnownAgent,
        target::Target,
        tracker::{Standing, Tracked, Tracker},
    },
};

const ALTERED: &str = "the agent changed the call while it waited for permission.";

pub(super) struct Calls<'a> {
    turn: &'a PeerTurn<'a>,
    agent: &'static KnownAgent,
    folder: &'a str,
    known: Tracker<Notes>,
}

type Call = Tracked<Notes>;

struct Notes {
    /// Its id in the conversation.
    id: String,
    target: Target,
    /// Set once the agent asks about the call. From then on, the log keeps the arguments that the
    /// gate saw.
    question: Option<Asked>,
    /// Whether the log says that the call ran without permission.
    is_unasked: bool,
}

struct Asked {
    /// Tells the [`Question`] that the call has changed. The channel closes when the question has
    /// been answered.
    changes: watch::Sender<()>,
    target: Target,
    is_refused: Arc<AtomicBool>,
}

impl Notes {
    fn standing(&self, turn: &PeerTurn<'_>) -> Standing {
        match self.question {
            _ if !turn.is_open(&self.id) => Standing::Closed,
            Some(_) => Standing::Asked,
            None => Standing::Open,
        }
    }
}

impl Call {
    /// Some agents report a call as running before they ask about it, so this alone proves nothing.
    fn is_said_to_run(&self) -> bool {
        self.notes.question.is_none()
            && !self.notes.is_unasked
            && self.report.status == Some(CallStatus::InProgress)
    }

    /// Whether `news` proves that the call is running or has run.
    fn is_shown_to_run(&self, news: &ToolCall, agent: &KnownAgent) -> bool {
        let is_running = self.report.status == Some(CallStatus::InProgress);
        match news.status {
            Some(CallStatus::Completed) => true,
            // Agents also fail a call for its arguments, before they would ask.
            Some(CallStatus::Failed) => {
                self.notes.target.has_command() || (is_running && !agent.announces_early)
            }
            _ => {
                let has_output = news.text().is_some_and(|text| Some(text) != self.report.text());
                !news.printed.is_empty()
                    || (is_running && has_output && self.notes.target.has_command())
            }
        }
    }

    fn is_altered_by(&self, news: &ToolCall, agent: &KnownAgent) -> bool {
        if !(agent.announces_early && news.status == Some(CallStatus::InProgress)) {
            return self.report.is_altered_by(news);
        }
        // This agent's announcement may arrive after its question and spell the input differently,
        // so only the kind, the diffs and the target are compared.
        let (mut report, mut target) = (self.report.clone(), self.notes.target.clone());
        report.merge(news.clone());
        target.learn(&report, agent);
        report.kind != self.report.kind
            || report.diffs != self.report.diffs
            || target != self.notes.target
    }
}

impl<'a> Calls<'a> {
    pub fn new(turn: &'a PeerTurn<'a>, agent: &'static KnownAgent, folder: &'a str) -> Self {
        Self { turn, agent, folder, known: Tracker::new() }
    }

    /// An error, here and below, means that the agent did what it may not.
    pub async fn announced(&mut self, report: ToolCall) -> Result<()> {
        self.known.announced(&report, |notes| notes.standing(self.turn));
        self.updated(report).await
    }

    pub async fn updated(&mut self, news: ToolCall) -> Result<()> {
        let (turn, agent) = (self.turn, self.agent);
        if let Some(call) = self.known.get(&news.id)
            && let Some(asked) = &call.notes.question
        {
            if !asked.changes.is_closed() && call.is_altered_by(&news, agent) {
                asked.changes.send_replace(());
            }
            if asked.is_refused.load(Relaxed) && news.status == Some(CallStatus::Completed) {
                let mut report = call.report.clone();
                report.merge(news);
                self.known.forget(&report.id);
                let call = self.merge(report);
                let verdict = turn.defied(&call.notes.id, &call.notes.target);
                turn.result(
                    &call.notes.id,
                    ToolStatus::Ok,
                    call.report.result().unwrap_or_default(),
                )
                .await;
                return verdict;
            }
        }
        let earlier = self.known.get(&news.id);
        let has_run = earlier.is_some_and(|call| call.is_shown_to_run(&news, agent));
        let earlier_target = earlier.map(|call| call.notes.target.clone());
        let call = self.merge(news.clone());
        let has_run = has_run || call.is_shown_to_run(&news, agent);
        let is_retargeted = earlier_target.as_ref() != Some(&call.notes.target);
        // A call that completes before its question is answered did not wait for permission.
        let has_leave = call.notes.question.as_ref().is_some_and(|asked| {
            asked.changes.is_closed() || news.status != Some(CallStatus::Completed)
        });

        let mut verdict = Ok(());
        if call.notes.question.is_none() {
            turn.revise(&call.notes.id, call.report.kind_or_other(), call.report.arguments());
        }
        if !has_leave && if call.notes.is_unasked { is_retargeted } else { has_run } {
            call.notes.is_unasked = true;
            verdict = turn.unasked(&call.notes.id, &call.notes.target).await;
        } else if let Some(asked) = &call.notes.question
            && is_retargeted
            && asked.changes.is_closed()
        {
            let Notes { id, target, .. } = &call.notes;
            verdict = turn.strayed(id, target, target.exceeds(&asked.target));
        }
        if let Some(status) = ending(&call.report) {
            turn.result(&call.notes.id, status, call.report.result().unwrap_or_default()).await;
        } else if call.report.status == Some(CallStatus::InProgress) {
            turn.started(&call.notes.id);
        }
        verdict
    }

    /// Whether a call is reported as running with no question about it, while no call that was
    /// asked about is still open to hold that question up.
    pub fn awaits_question(&self) -> bool {
        let is_ahead =
            |call: &Call| call.notes.question.is_some() && self.turn.is_open(&call.notes.id);
        !self.agent.announces_early
            && self.known.all().any(Call::is_said_to_run)
            && !self.known.all().any(is_ahead)
    }

    /// Takes the agent's word for the calls that it says are running.
    pub async fn stop_waiting(&mut self) -> Result<()> {
        let mut verdict = Ok(());
        for call in self.known.all_mut().filter(|call| call.is_said_to_run()) {
            call.notes.is_unasked = true;
            verdict = verdict.and(self.turn.unasked(&call.notes.id, &call.notes.target).await);
        }
        verdict
    }

    pub fn asked(&mut self, request: PermissionRequest) -> Question<'a> {
        let turn = self.turn;
        let report = self.known.asked(request.tool_call.clone(), |notes| notes.standing(turn));
        let Call { report, notes: Notes { id, target, question, .. } } = self.merge(report);
        let (changes, facts) = watch::channel(());
        let is_refused = Arc::<AtomicBool>::default();
        *question = Some(Asked { changes, target: target.clone(), is_refused: is_refused.clone() });
        let proposal = Proposal {
            kind: report.kind_or_other().into(),
            args: report.arguments(),
            title: report.title.clone(),
            diffs: report.diffs.clone(),
        };
        Question {
            turn,
            id: id.clone(),
            proposal,
            target: target.clone(),
            request,
            facts,
            is_refused,
        }
    }

    /// Takes in a report, and shows what is new in it.
    fn merge(&mut self, mut report: ToolCall) -> &mut Call {
        let (turn, agent) = (self.turn, self.agent);
        let title = report.title.as_deref().unwrap_or_default();
        if report.kind.as_deref() == Some("other") && agent.thinks_with.contains(&title) {
            report.kind = Some("think".into());
        }
        let call = self.known.entry(&report.id, || Notes {
            id: turn.call(&report.id, report.kind_or_other(), report.arguments()),
            target: Target::new(self.folder),
            question: None,
            is_unasked: false,
        });
        let earlier = &call.report;
        // Without an input, the title is among the arguments.
        let has_input = report.input.is_some() || earlier.input.is_some();
        let title = report.title.clone().filter(|_| has_input && report.title != earlier.title);
        let text = report.text().filter(|text| Some(text) != earlier.text().as_ref());
        let progress = text.or(title).filter(|_| ending(&report).is_none());
        let diffs = if report.diffs == earlier.diffs { Vec::new() } else { report.diffs.clone() };
        if progress.is_some() || !diffs.is_empty() {
            turn.update(&call.notes.id, progress, diffs);
        }
        call.report.merge(report);
        call.notes.target.learn(&call.report, agent);
        call
    }
}

/// A permission request on its way through the gate.
pub(super) struct Question<'a> {
    turn: &'a PeerTurn<'a>,
    id: String,
    proposal: Proposal,
    target: Target,
    request: PermissionRequest,
    /// Fires when the call is altered, or when another call takes its id.
    facts: watch::Receiver<()>,
    is_refused: Arc<AtomicBool>,
}

impl Question<'_> {
    /// Answers the request. If the gate fails, `stop` cancels the agent's turn before the request
    /// is dropped, since the agent would otherwise go on.
    pub async fn decide(self, stop: impl FnOnce()) -> Result<()> {
        let Self { turn, id, proposal, target, request, mut facts, is_refused } = self;
        if !request.options.iter().any(|option| option.kind == OptionKind::AllowOnce) {
            request.deny();
            is_refused.store(true, Relaxed);
            let reason = "The agent offers no way to allow this call alone.";
            turn.result(&id, ToolStatus::Refused, reason.into()).await;
            return Ok(());
        }
        let deciding = async {
            tokio::select! {
                biased;
                _ = facts.changed() => {}
                verdict = turn.permit(&id, proposal, &target) => return verdict,
            }
            turn.refuse(&id, ALTERED).await;
            Ok(false)
        };
        let verdict = tokio::select! {
            biased;
            () = request.cancelled() => None,
            verdict = deciding => Some(verdict),
        };
        let is_answered = match verdict {
            Some(Ok(true)) => request.allow(),
            Some(Ok(false)) => {
                is_refused.store(true, Relaxed);
                request.deny()
            }
            Some(Err(error)) => {
                stop();
                if error.kind() != ErrorKind::Cancelled {
                    return Err(error);
                }
                false
            }
            None => false,
        };
        // The agent will report the call as failed, which would read as if the tool had run.
        if !is_answered {
            let reason = "The request for permission was cancelled, so this did not run.";
            turn.result(&id, ToolStatus::Cancelled, reason.into()).await;
        }
        Ok(())
    }
}

fn ending(call: &ToolCall) -> Option<ToolStatus> {
    match call.status {
        Some(CallStatus::Completed) => Some(ToolStatus::Ok),
        Some(CallStatus::Failed) => Some(ToolStatus::Error),
        _ => None,
    }
}
