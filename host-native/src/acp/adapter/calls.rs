//! The tool calls of one turn, pieced together from the agent's reports and questions.

use std::collections::HashMap;

use serde_json::Value;
use turnkeep_core::backend::{PeerTurn, Proposal};

use crate::{
    ErrorKind, Result, ToolStatus,
    acp::{Block, CallStatus, OptionKind, PermissionRequest, ToolCall},
};

pub(super) struct Calls<'a> {
    turn: &'a PeerTurn<'a>,
    /// By the agent's id.
    known: HashMap<String, Call>,
}

struct Call {
    /// Its id in the conversation.
    id: String,
    report: ToolCall,
    /// From then on, the log keeps the arguments that the gate saw.
    was_asked_about: bool,
}

impl<'a> Calls<'a> {
    pub fn new(turn: &'a PeerTurn<'a>) -> Self {
        Self { turn, known: HashMap::new() }
    }

    pub async fn announced(&mut self, report: ToolCall) {
        // Some agents use an id again once its call is over.
        if self.known.get(&report.id).is_some_and(|call| ending(&call.report).is_some()) {
            self.known.remove(&report.id);
        }
        self.updated(report).await;
    }

    pub async fn updated(&mut self, report: ToolCall) {
        let turn = self.turn;
        let Call { id, report, was_asked_about } = self.merge(report);
        if !*was_asked_about {
            turn.revise(id, kind(report), report.arguments());
        }
        if let Some(status) = ending(report) {
            let output = report.output.clone().or_else(|| text(report).map(Value::from));
            turn.result(id, status, output.unwrap_or_default()).await;
        } else if report.status == Some(CallStatus::InProgress) {
            turn.started(id);
        }
    }

    pub fn asked(&mut self, request: PermissionRequest) -> Question<'a> {
        let (turn, mut report) = (self.turn, request.tool_call.clone());
        // To ask about a call that is over is to propose another like it.
        if self.known.get(&report.id).is_some_and(|call| !turn.is_open(&call.id))
            && let Some(mut earlier) = self.known.remove(&report.id)
        {
            earlier.report.merge(report);
            report = ToolCall { output: None, ..earlier.report };
        }
        report.status = Some(CallStatus::Pending);
        let Call { id, report, was_asked_about } = self.merge(report);
        *was_asked_about = true;
        let proposal = Proposal {
            kind: kind(report).into(),
            args: report.arguments(),
            title: report.title.clone(),
            diffs: report.diffs.clone(),
        };
        Question { turn, id: id.clone(), proposal, request }
    }

    /// Takes in a report, and shows what is new in it.
    fn merge(&mut self, mut report: ToolCall) -> &mut Call {
        let turn = self.turn;
        let call = self.known.entry(report.id.clone()).or_insert_with(|| Call {
            id: turn.call(&report.id, kind(&report), report.arguments()),
            report: ToolCall::default(),
            was_asked_about: false,
        });
        let earlier = &call.report;
        // Without an input, the title is among the arguments.
        let has_input = report.input.is_some() || earlier.input.is_some();
        let title = report.title.clone().filter(|_| has_input && report.title != earlier.title);
        let progress = text(&report).or(title).filter(|_| ending(&report).is_none());
        let diffs = if report.diffs == earlier.diffs { Vec::new() } else { report.diffs.clone() };
        if progress.is_some() || !diffs.is_empty() {
            turn.update(&call.id, progress, diffs);
        }
        // Later text must not hide the changes from a person who is asked.
        if report.diffs.is_empty() && !report.content.is_empty() {
            report.diffs.clone_from(&earlier.diffs);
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
}

impl Question<'_> {
    /// Answers it. If the store fails, it has the agent `stop` before it lets go of the request.
    pub async fn decide(self, stop: impl FnOnce()) -> Result<()> {
        let Self { turn, id, proposal, request } = self;
        if !request.options.iter().any(|option| option.kind == OptionKind::AllowOnce) {
            request.deny();
            let reason = "The agent offers no way to allow this call alone.";
            turn.result(&id, ToolStatus::Refused, reason.into()).await;
            return Ok(());
        }
        let verdict = tokio::select! {
            biased;
            () = request.cancelled() => None,
            verdict = turn.permit(&id, proposal) => Some(verdict),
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

fn kind(call: &ToolCall) -> &str {
    call.kind.as_deref().unwrap_or("other")
}

fn ending(call: &ToolCall) -> Option<ToolStatus> {
    match call.status {
        Some(CallStatus::Completed) => Some(ToolStatus::Ok),
        Some(CallStatus::Failed) => Some(ToolStatus::Error),
        _ => None,
    }
}

fn text(call: &ToolCall) -> Option<String> {
    let texts: Vec<_> = call.content.iter().filter_map(Block::as_text).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}
