//! What a screen shows of a conversation, kept up to date at the cost of what has changed.
//!
//! It serves the npm package's `view()`, and is not a stable part of this crate.

mod shown;
mod stored;

use std::sync::Arc;

use serde::Serialize;

pub use self::stored::StoredView;
use self::{shown::Changes, shown::Shown};
use crate::{
    Agent, Error, PendingQuestion, TurnStatus, Usage,
    history::{
        History,
        entry::EntryId,
        item::{Item, ItemKind},
    },
    session::{Session, waiting::Waiting},
    util::sync::lock,
};

/// Follows one conversation: call [`changed`](Self::changed), then [`update`](Self::update), then
/// await the former, and no change is missed.
pub struct View {
    session: Arc<Session>,
    /// The edition of the history at the last update, and how many entries its log had.
    seen: Option<(u64, EntryId)>,
    shown: Shown,
    /// These take time to work out, and change only with the log.
    usage: Usage,
    stage: Option<String>,
}

/// What has become of the transcript since the last update, and all else that a screen shows.
#[derive(Debug, Serialize)]
pub struct Update {
    #[serde(flatten)]
    changes: Changes,
    status: Status,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    is_idle: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_compacting: bool,
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<String>,
    pending: Vec<PendingQuestion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    setback: Option<Setback>,
    #[serde(flatten)]
    waiting: Waiting,
}

/// How a regenerate ended that left the earlier answer standing.
#[derive(Debug, Serialize)]
struct Setback {
    status: TurnStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

impl Setback {
    fn of(history: &History) -> Option<Self> {
        history.setback().map(|it| Self { status: it.status, error: it.error.clone() })
    }
}

impl View {
    /// A view whose first update has the whole transcript.
    pub fn new(agent: &Agent) -> Self {
        let session = agent.session().clone();
        Self { session, seen: None, shown: Shown::default(), usage: Usage::default(), stage: None }
    }

    /// Resolves at the first change after this call. `None` once the conversation is closed.
    pub fn changed(&self) -> Option<impl Future<Output = ()> + use<>> {
        let journal = &self.session.journal;
        let change = journal.news.listen();
        journal.check_open().is_ok().then_some(change)
    }

    /// Catches up with the conversation.
    pub fn update(&mut self) -> Update {
        let session = &self.session;
        let mut is_usage_due = false;
        let (changes, is_log_new) = session.journal.read_edition(|history, edition| {
            let last = self.seen.replace((edition, history.entries));
            if last.is_some_and(|(seen, _)| seen != edition) {
                self.shown = Shown::default();
            }
            is_usage_due = !history.turn_is_open || self.shown.unread(history).iter().any(is_count);
            (self.shown.catch_up(history, last != self.seen), last != self.seen)
        });
        if is_log_new {
            self.stage = session.stage().map(|stage| stage.id.clone());
            if is_usage_due {
                self.usage = session.usage();
            }
        }
        let is_idle = session.is_idle();
        let (waiting, stage) = (lock(&session.waiting).clone(), self.stage.clone());
        let (is_compacting, pending) = (session.is_compacting(), session.pending());
        let setback = session.journal.read(Setback::of);
        let status =
            Status { is_idle, is_compacting, usage: self.usage, stage, pending, setback, waiting };
        Update { changes, status }
    }
}

/// Whether the context is measured anew at `item`. An estimate after each result would read all
/// the results before it again.
fn is_count(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Start { .. } | ItemKind::User(_) | ItemKind::Summary(_))
        || item.round().is_some_and(|round| round.reply.usage.is_some())
}
