//! What a screen shows of a conversation, kept up to date at the cost of the running turn.
//!
//! It serves the npm package's `view()`, and is not a stable part of this crate.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    Agent, PermissionRequest, StepKind, TranscriptEntry, Usage, history::item::ItemKind,
    host::Host, session::Session, sync::lock,
};

/// Follows one conversation: call [`changed`](Self::changed), then [`update`](Self::update), then
/// await the former, and no change is missed.
pub struct View {
    session: Arc<Session>,
    edition: u64,
    /// Where the latest turn began, in the thread and in the transcript. While the edition lasts,
    /// nothing before it changes.
    first_item: usize,
    first_entry: usize,
    /// That turn's entries as they were last given, so that an attachment is given only once.
    given: Vec<TranscriptEntry>,
}

/// What has become of the transcript since the last update, and all else that a screen shows.
#[derive(Debug, Serialize)]
pub struct Update {
    /// How many entries stand as they were.
    kept: usize,
    /// All that follow those.
    tail: Vec<TranscriptEntry>,
    status: Status,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    is_idle: bool,
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<String>,
    #[serde(flatten)]
    waiting: Waiting,
}

impl View {
    /// A view whose first update has the whole transcript.
    pub fn new(agent: &Agent) -> Self {
        let session = agent.session().clone();
        Self { session, edition: 0, first_item: 0, first_entry: 0, given: Vec::new() }
    }

    /// Resolves at the first change after this call. `None` once the conversation is closed.
    pub fn changed(&self) -> Option<impl Future<Output = ()> + use<>> {
        let journal = &self.session.journal;
        let change = journal.news.listen();
        journal.check_open().is_ok().then_some(change)
    }

    /// Catches up with the conversation.
    pub fn update(&mut self) -> Update {
        let session = self.session.clone();
        let (kept, tail) = session.journal.read_edition(|history, edition| {
            if edition != self.edition {
                (self.edition, self.first_item, self.first_entry) = (edition, 0, 0);
                self.given.clear();
            }
            let mut entries = history.transcript_from(self.first_item);
            let same = entries.iter().zip(&self.given).take_while(|(new, old)| new == old).count();
            let change = (self.first_entry + same, entries[same..].to_vec());

            let items = &history.items;
            if let Some(start) =
                items.iter().rposition(|item| matches!(item.kind, ItemKind::Start { .. }))
            {
                let past = entries.iter().take_while(|e| e.turn != items[start].turn).count();
                entries.drain(..past);
                (self.first_item, self.first_entry) = (start, self.first_entry + past);
            }
            self.given = entries;
            change
        });
        let waiting = lock(&session.waiting).clone();
        let stage = session.stage().map(|stage| stage.id.clone());
        let status = Status { is_idle: session.is_idle(), usage: session.usage(), stage, waiting };
        Update { kept, tail, status }
    }
}

/// What the running turn waits for, which the log does not hold.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Waiting {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<PermissionRequest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<Retry>,
}

#[derive(Clone, Debug, Serialize)]
struct Retry {
    attempt: u32,
    reason: String,
    until: u64,
}

impl Waiting {
    pub fn follow(&mut self, step: &StepKind, host: &Host) {
        match step {
            StepKind::Permission(request) => self.permission = Some(request.clone()),
            StepKind::ToolResult(result) => {
                self.permission.take_if(|request| request.id == result.id);
            }
            StepKind::Retry { attempt, delay_ms, reason, .. } => {
                let until = host.now_ms().saturating_add(*delay_ms);
                self.retry = Some(Retry { attempt: *attempt, reason: reason.clone(), until });
            }
            StepKind::Text { .. }
            | StepKind::Thought { .. }
            | StepKind::Media(_)
            | StepKind::ToolCall(_) => self.retry = None,
            StepKind::TurnEnd(_) => *self = Self::default(),
            _ => {}
        }
    }
}
