//! One open conversation: its log, gate and subscribers, whatever the backend.
//!
//! A backend is a [`Driver`]. The session decides when turns start and sees to it that each ends
//! exactly once; the driver only does what happens in between, through an [`ActiveTurn`].
//!
//! Locks are taken in the order control, journal, subscribers. None is held across an `await` or
//! while the application's code runs.

pub(crate) mod admission;
pub(crate) mod calls;
mod compacting;
pub(crate) mod connection;
pub(crate) mod consent;
mod consent_question;
mod context_lock;
pub(crate) mod deciding;
pub(crate) mod journal;
pub(crate) mod own_tools;
pub(crate) mod posts;
mod questions;
mod replies;
pub(crate) mod requests;
pub(crate) mod schedule;
pub(crate) mod send_options;
pub(crate) mod subscribers;
pub(crate) mod turn;
mod versions;
pub(crate) mod waiting;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::Value;

use self::{
    compacting::Compactions,
    context_lock::ContextLock,
    journal::{Initial, Journal},
    schedule::Control,
    subscribers::StepSender,
    subscribers::StepStream,
    subscribers::Subscribers,
    turn::ActiveTurn,
    waiting::Waiting,
};
use crate::{
    CancelSignal, ErrorKind, Media, PendingQuestion, Result, StepKind, Tool, ToolResult, Usage,
    gate::{hooks::Hooks, policy::Gate, tools::output::dropped},
    history::{
        entry::{Entry, EntryId, Outcome},
        format,
    },
    host::Host,
    store::Store,
    types::secrets::{Hide, Secrets},
    util::{json::footprint, sync::lock},
};

/// The backend's share of a conversation.
#[async_trait]
pub(crate) trait Driver: Send + Sync {
    /// Answers the prompt that has just been logged, and gives the structured output if any.
    /// The kind of an error decides the turn's status.
    async fn run(&self, turn: &ActiveTurn) -> Result<Option<Value>>;

    /// Summarises older turns, and says whether there were enough of them.
    async fn compact(&self, session: &Session) -> Result<bool>;

    fn supports(&self, _operation: Operation) -> bool {
        true
    }

    /// Called at shutdown, once no turn is running.
    async fn close(&self) -> Result<()> {
        Ok(())
    }
}

/// What needs a say over the model's context, which not every backend has.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    ModelOverride,
    ThinkingOverride,
    ResponseSchema,
    Compact,
    Rewind,
    Fork,
    Restore,
    Resume,
    /// To leave a call waiting beyond its turn.
    Wait,
}

/// What a conversation is made of, apart from its history. Forks share it.
pub(crate) struct Setup {
    pub host: Host,
    pub store: Option<Arc<dyn Store>>,
    pub gate: Gate,
    pub hooks: Hooks,
    pub secrets: Secrets,
    pub driver: Box<dyn Driver>,
}

/// A request's body, which the next one extends, so that a turn does not encode its history again.
#[derive(Debug)]
pub(crate) struct Sent {
    pub body: Bytes,
    /// Where the context begins in it.
    pub start: usize,
    pub last_role: String,
    /// It holds the context before this entry.
    pub end: EntryId,
}

pub struct Session {
    pub(crate) setup: Arc<Setup>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) waiting: Mutex<Waiting>,
    /// The last request's body, with the journal's epoch in which it was made.
    pub(crate) last_request: Mutex<Option<(u64, Sent)>>,
    control: Mutex<Control>,
    subscribers: Mutex<Subscribers>,
    is_idle: AtomicBool,
    /// The number of the latest post that was delivered.
    delivered: Mutex<u64>,
    closing: CancelSignal,
    context: ContextLock,
    compactions: Mutex<Compactions>,
}

impl Session {
    pub(crate) async fn open(
        setup: Arc<Setup>,
        id: Option<String>,
        history: Option<Initial>,
    ) -> Result<Arc<Self>> {
        let id = id.unwrap_or_else(|| setup.host.uuid());
        if id.trim().is_empty() {
            return Err(ErrorKind::Config.because("the conversation id is empty; give it a name"));
        }
        let Setup { host, store, secrets, .. } = &*setup;
        let journal =
            Journal::open(host.clone(), id, store.clone(), secrets.clone(), history).await?;
        let session = Arc::new(Self {
            setup,
            journal,
            waiting: Mutex::default(),
            last_request: Mutex::default(),
            control: Mutex::default(),
            subscribers: Mutex::default(),
            is_idle: AtomicBool::new(true),
            delivered: Mutex::default(),
            closing: CancelSignal::new(),
            context: ContextLock::default(),
            compactions: Mutex::default(),
        });
        session.resume_numbering();
        Ok(session)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.is_idle.load(Ordering::SeqCst)
    }

    /// This session, if its backend can do `operation`.
    pub(crate) fn supporting(self: &Arc<Self>, operation: Operation) -> Result<&Arc<Self>> {
        let what = match operation {
            _ if self.setup.driver.supports(operation) => return Ok(self),
            Operation::ModelOverride => "change its model for a turn",
            Operation::ThinkingOverride => "change its thinking level for a turn",
            Operation::ResponseSchema => "be made to answer by a schema",
            Operation::Compact => "be compacted from outside",
            Operation::Rewind => "go back to an earlier turn",
            Operation::Fork => "be forked",
            Operation::Restore => "take another history",
            Operation::Resume => "go on without a message",
            Operation::Wait => "wait for an answer beyond its turn",
        };
        Err(ErrorKind::Unsupported
            .because(format!("this agent keeps its own context, and cannot {what}")))
    }

    pub(crate) fn emit(&self, mut kind: StepKind) {
        kind.hide(&self.setup.secrets);
        self.emit_all(vec![kind]);
    }

    /// Logs `entry`, and emits the steps that tell of it.
    pub(crate) fn log(&self, entry: Entry) {
        self.log_in_epoch(None, entry);
    }

    /// The same, unless the history has been replaced since `epoch`. Says whether it did.
    pub(crate) fn log_in_epoch(&self, epoch: Option<u64>, entry: Entry) -> bool {
        let steps = entry.steps();
        match epoch {
            Some(epoch) if !self.journal.record_in_epoch(epoch, entry.clone()) => return false,
            Some(_) => {}
            None => self.journal.record(entry),
        }
        steps.into_iter().for_each(|step| self.emit(step));
        true
    }

    /// Passes on pieces of the reply that is streaming.
    pub(crate) fn stream(&self, kinds: Vec<StepKind>) {
        self.journal.draft(&kinds);
        self.emit_all(kinds);
    }

    fn emit_all(&self, kinds: Vec<StepKind>) {
        let mut waiting = lock(&self.waiting);
        kinds.iter().for_each(|kind| waiting.follow(kind, &self.setup.host));
        drop(waiting);
        lock(&self.subscribers).emit(kinds);
        self.journal.news.notify(usize::MAX);
    }

    pub(crate) fn subscribe(&self) -> StepStream {
        let (sender, stream) = StepSender::channel(false);
        lock(&self.subscribers).add(sender);
        stream
    }

    /// The tool that a stored question is about.
    fn tool_for(&self, name: &str) -> Result<&Tool> {
        self.setup.gate.tool(name).ok_or_else(|| {
            ErrorKind::Config.because(format!(
                "this program has no tool `{name}`; the question stays open for one that has"
            ))
        })
    }

    pub(crate) fn pending(&self) -> Vec<PendingQuestion> {
        let now = self.setup.host.now_ms();
        self.journal.read(|history| history.pending(now))
    }

    pub(crate) fn usage(&self) -> Usage {
        self.journal
            .read(|history| Usage { context_tokens: history.context_tokens(), ..history.usage })
    }

    pub(crate) fn set_history(&self, bytes: &[u8]) -> Result<()> {
        let snapshot = format::read(bytes.into())?;
        self.while_idle(|| {
            self.journal.restore(snapshot);
            self.resume_numbering();
        })
    }

    pub(crate) async fn rewind(&self, turn: u64) -> Result<()> {
        self.while_idle(|| {
            self.journal.update(|history| match history.rewinding(turn) {
                Ok(entries) => (entries, Ok(())),
                Err(error) => (Vec::new(), Err(error)),
            })
        })??;
        self.journal.flush().await
    }

    pub(crate) async fn fork(&self) -> Result<Arc<Self>> {
        Self::open(self.setup.clone(), None, Some(Initial::Copy(self.fork_bytes()?))).await
    }

    /// The history that a fork begins with.
    pub(crate) fn fork_bytes(&self) -> Result<Vec<u8>> {
        self.while_idle(|| self.journal.export())
    }

    /// Gives a call that was `unknown` its real outcome.
    pub(crate) async fn settle(
        &self,
        id: &str,
        outcome: Outcome,
        is_from_tool: bool,
    ) -> Result<()> {
        self.journal.check_open()?;
        let outcome = self.fitted(outcome);
        let (status, output) = (outcome.status, outcome.output.clone());
        let call =
            self.journal.update(|history| match history.settlement(id, outcome, is_from_tool) {
                Ok((entry, call)) => (Some(entry), Ok(call)),
                Err(error) => (None, Err(error)),
            })?;
        self.emit(StepKind::ToolResult(ToolResult::new(&call, status, output)));
        self.journal.flush().await
    }

    /// `outcome` without secrets, or only its status if the history has no room for the rest.
    fn fitted(&self, mut outcome: Outcome) -> Outcome {
        // Secrets go before anything clips the output, since half a secret would no longer be
        // found.
        outcome.hide(&self.setup.secrets);
        let media: u64 = outcome.media.iter().map(Media::footprint).sum();
        let size = footprint::of_value(&outcome.output) + media;
        // Our own few words on a call that did not run always stay.
        if size > 1_000 && !self.journal.has_room_for_result(size) {
            let output = dropped("does not fit into the conversation");
            return Outcome { output, media: Vec::new(), ..outcome };
        }
        outcome
    }

    pub(crate) async fn shutdown(self: &Arc<Self>) -> Result<()> {
        self.stop_turns();
        let session = self.clone();
        // The caller may be a hook, which the cancel has just doomed to be dropped.
        let saved = self.setup.host.detach(async move {
            session.wait_for_idle().await;
            let stopped = session.setup.driver.close().await;
            let saved = session.journal.close().await;
            lock(&session.subscribers).close();
            saved.and(stopped)
        });
        saved.await.unwrap_or_else(|_| {
            Err(ErrorKind::Interrupted.because("the runtime stopped before the shutdown was done"))
        })
    }

    fn resume_numbering(&self) {
        let (turn, next_step) = self.journal.read(|history| (history.turn, history.next_step));
        let mut subscribers = lock(&self.subscribers);
        subscribers.turn = turn;
        subscribers.next_index = subscribers.next_index.max(next_step);
    }
}
