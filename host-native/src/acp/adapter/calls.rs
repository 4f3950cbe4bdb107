//! The tool calls of one turn, pieced together from the agent's reports and questions.

use std::collections::HashMap;

use serde_json::Value;
use tokio::sync::watch;
use turnkeep_core::backend::{PeerTurn, Proposal};

use crate::{
    ErrorKind, Result, ToolStatus,
    acp::{CallStatus, OptionKind, PermissionRequest, ToolCall},
};

const ALTERED: &str = "the agent changed the call while it waited for permission.";

pub(super) struct Calls<'a> {
    turn: &'a PeerTurn<'a>,
    /// By the agent's id.
    known: HashMap<String, Call>,
}

struct Call {
    /// Its id in the conversation.
    id: String,
    report: ToolCall,
    /// Set once it is asked about. From then on, the log keeps the arguments that the gate saw.
    question: Option<watch::Sender<()>>,
}

impl<'a> Calls<'a> {
    pub fn new(turn: &'a PeerTurn<'a>) -> Self {
        Self { turn, known: HashMap::new() }
    }

    pub async fn announced(&mut self, report: ToolCall) {
        // Some agents use an id again once its call is over. Others only confirm our refusal.
        let is_new = |call: &Call| {
            let confirms =
                report.status == Some(CallStatus::Failed) && !call.report.is_altered_by(&report);
            ending(&call.report).is_some() || !(self.turn.is_open(&call.id) || confirms)
        };
        if self.known.get(&report.id).is_some_and(is_new) {
            self.known.remove(&report.id);
        }
        self.updated(report).await;
    }

    pub async fn updated(&mut self, report: ToolCall) {
        let turn = self.turn;
        if let Some(Call { report: asked, question: Some(question), .. }) =
            self.known.get(&report.id)
            && !question.is_closed()
            && asked.is_altered_by(&report)
        {
            question.send_replace(());
        }
        let Call { id, report, question } = self.merge(report);
        if question.is_none() {
            turn.revise(id, report.kind_or_other(), report.arguments());
        }
        if let Some(status) = ending(report) {
            let output = report.output.clone().or_else(|| report.text().map(Value::from));
            turn.result(id, status, output.unwrap_or_default()).await;
        } else if report.status == Some(CallStatus::InProgress) {
            turn.started(id);
        }
    }

    pub fn asked(&mut self, request: PermissionRequest) -> Question<'a> {
        let (turn, mut report) = (self.turn, request.tool_call.clone());
        report.status = Some(CallStatus::Pending);
        // To ask about a call again, or about one that is over, is to propose another.
        let is_spent = |call: &Call| call.question.is_some() || !turn.is_open(&call.id);
        if self.known.get(&report.id).is_some_and(is_spent)
            && let Some(earlier) = self.known.remove(&report.id)
        {
            report = earlier.report.followed_by(report);
        }
        let Call { id, report, question } = self.merge(report);
        let facts = question.insert(watch::Sender::new(())).subscribe();
        let proposal = Proposal {
            kind: report.kind_or_other().into(),
            args: report.arguments(),
            title: report.title.clone(),
            diffs: report.diffs.clone(),
        };
        Question { turn, id: id.clone(), proposal, request, facts }
    }

    /// Takes in a report, and shows what is new in it.
    fn merge(&mut self, report: ToolCall) -> &mut Call {
        let turn = self.turn;
        let call = self.known.entry(report.id.clone()).or_insert_with(|| Call {
            id: turn.call(&report.id, report.kind_or_other(), report.arguments()),
            report: ToolCall::default(),
            question: None,
        });
        let earlier = &call.report;
        // Without an input, the title is among the arguments.
        let has_input = report.input.is_some() || earlier.input.is_some();
        let title = report.title.clone().filter(|_| has_input && report.title != earlier.title);
        let text = report.text().filter(|text| Some(text) != earlier.text().as_ref());
        let progress = text.or(title).filter(|_| ending(&report).is_none());
        let diffs = if report.diffs == earlier.diffs { Vec::new() } else { report.diffs.clone() };
        if progress.is_some() || !diffs.is_empty() {
            turn.update(&call.id, progress, diffs);
        }
        call.report.merge(report);
        call
    }
}

/// A permission request on its way through the gate.
pub(super) struct Question<'a> {
    turn: &'a PeerTurn<'a>,
    id: String,
    proposal: Proposal,
    request: PermissionRequest,
    /// Stirs when the call is altered, or another takes its id.
    facts: watch::Receiver<()>,
}

impl Question<'_> {
    /// Answers it. If the store fails, it has the agent `stop` before it lets go of the request.
    pub async fn decide(self, stop: impl FnOnce()) -> Result<()> {
        let Self { turn, id, proposal, request, mut facts } = self;
        if !request.options.iter().any(|option| option.kind == OptionKind::AllowOnce) {
            request.deny();
            let reason = "The agent offers no way to allow this call alone.";
            turn.result(&id, ToolStatus::Refused, reason.into()).await;
            return Ok(());
        }
        let deciding = async {
            tokio::select! {
                biased;
                _ = facts.changed() => {}
                verdict = turn.permit(&id, proposal) => return verdict,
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
            Some(Ok(false)) => request.deny(),
            Some(Err(error)) => {
                stop();
                if error.kind() != ErrorKind::Cancelled {
                    return Err(error);
                }
                false
            }
            None => false,
        };
        // The agent will call it failed, which would read as if it had run.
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
