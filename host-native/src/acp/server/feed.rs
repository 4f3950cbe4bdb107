//! Passes a conversation's steps on to the client, also between prompts.

use std::collections::HashMap;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use turnkeep_core::{Diff, Result, Step, StepKind, StepStream, TurnStatus};

use super::updates::Updates;

/// Lets a response or a question wait for the steps that came before it.
#[derive(Clone)]
pub(super) struct Feed(mpsc::Sender<oneshot::Sender<()>>);

pub(super) struct Pump {
    flushes: mpsc::Receiver<oneshot::Sender<()>>,
    /// The diffs of the running calls. An update replaces a call's content, so each update must
    /// repeat them.
    diffs: HashMap<String, Vec<Diff>>,
}

impl Feed {
    pub fn new() -> (Self, Pump) {
        let (sender, flushes) = mpsc::channel(1);
        (Self(sender), Pump { flushes, diffs: HashMap::new() })
    }

    /// Resolves when every step so far has been sent.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        // Both fail only once the pump has sent its last step.
        _ = self.0.send(done).await;
        _ = flushed.await;
    }
}

impl Pump {
    pub async fn run(mut self, mut steps: StepStream, updates: Updates) {
        loop {
            tokio::select! {
                Some(done) = self.flushes.recv() => {
                    while let Some(Some(step)) = steps.next().now_or_never() {
                        self.pass_on(step, &updates);
                    }
                    _ = done.send(());
                }
                step = steps.next() => match step {
                    Some(step) => self.pass_on(step, &updates),
                    None => return,
                },
            }
        }
    }

    fn pass_on(&mut self, step: Result<Step>, updates: &Updates) {
        let kind = match step {
            Ok(step) => step.kind,
            Err(error) => return updates.notice(format!("{error}; load the session again")),
        };
        match kind {
            StepKind::Text { text, .. } => updates.text(text),
            StepKind::Thought { text, .. } => updates.thought(text),
            StepKind::Media(media) => updates.media(&media),
            StepKind::Citations(citations) => updates.citations(citations),
            StepKind::ToolCall(call) => updates.call(call.id, call.name, call.args),
            StepKind::ToolUpdate { id, progress, diffs, .. } => {
                let all = self.diffs.entry(id.clone()).or_default();
                all.extend(diffs);
                updates.running(id, progress, all);
            }
            StepKind::ToolResult(result) => {
                let diffs = self.diffs.remove(&result.id).unwrap_or_default();
                updates.result(result.id, result.status, result.output, &diffs);
            }
            StepKind::Permission(request) if request.approver.is_some() => {
                updates.waiting(request.id, request.title, request.approver, &request.args);
            }
            StepKind::Stage { id, .. } => updates.notice(format!("Stage: {id}")),
            StepKind::Retry { reason, .. } => updates.notice(format!("Trying again: {reason}")),
            StepKind::Compaction { .. } => updates.notice("Older turns were summarised.".into()),
            StepKind::Notice { text, .. } => updates.notice(text),
            StepKind::TurnEnd(end) => {
                // A stop reason cannot carry a message, so the error goes out as a notice. That of
                // a failed turn is sent as the prompt's error instead.
                if let Some(error) = end.error.filter(|_| end.status != TurnStatus::Failed) {
                    updates.notice(error.to_string());
                }
                updates.usage(end.usage);
            }
            _ => {}
        }
    }
}
