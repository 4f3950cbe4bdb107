//! The history in memory, from its loading to its close.

pub(crate) mod state;
mod trace;
mod writer;

use std::{
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

use event_listener::Event;
use futures_util::FutureExt;

use self::writer::StoredCopy;
pub(super) use self::writer::{STORE_TIMEOUT, in_time};
use crate::{
    ErrorKind, Result, StepKind,
    history::{History, entry::Entry, format, format::Loaded, log::Log, room},
    host::Host,
    store::{Lease, Store},
    types::{
        error::closed,
        secrets::{Hide, Secrets},
    },
    util::sync::lock,
};

/// Recording never waits: the bytes follow in the background, and [`Journal::flush`] is the
/// barrier. The writer is a task of its own so that no cancel can drop a write halfway.
pub(crate) struct Journal {
    pub id: String,
    pub secrets: Secrets,
    host: Host,
    inner: Mutex<Inner>,
    written: Event,
    /// Held by a close, so that a second one does not return before the lease is free.
    closing: futures_util::lock::Mutex<()>,
    /// Fires when a [view](crate::view) may have something new to show.
    pub news: Event,
}

/// A history to begin with.
#[derive(Clone)]
pub(crate) enum Initial {
    /// A copy of a conversation that may go on elsewhere too, so its open questions are withdrawn.
    Copy(Vec<u8>),
    Moved(Vec<u8>),
}

#[derive(Default)]
struct Inner {
    history: History,
    log: Log,
    /// These are hidden in every entry that is recorded.
    secrets: Secrets,
    /// Rises whenever entry ids or the thread stop meaning what they did.
    epoch: u64,
    /// Counts the changes to what had seemed final.
    amendments: u64,
    closed: bool,
    lease: Option<Box<dyn Lease>>,
    copy: StoredCopy,
}

impl Journal {
    /// Takes the lease, loads the conversation (or starts it from `initial`) and recovers it.
    pub async fn open(
        host: Host,
        id: String,
        store: Option<Arc<dyn Store>>,
        secrets: Secrets,
        initial: Option<Initial>,
    ) -> Result<Arc<Self>> {
        let mut inner = Inner { secrets: secrets.clone(), ..Inner::default() };
        if let Some(store) = &store {
            inner.lease = Some(in_time(&host, store.lease(&id)).await?);
        }
        let is_blank = store.is_none() && initial.is_none();
        inner.copy.store = store;
        let journal = Arc::new(Self {
            id,
            secrets,
            host,
            inner: Mutex::new(inner),
            written: Event::new(),
            closing: Default::default(),
            news: Event::new(),
        });
        if !is_blank && let Err(error) = journal.load(initial).boxed().await {
            journal.release().await;
            return Err(error);
        }
        Ok(journal)
    }

    async fn load(self: &Arc<Self>, initial: Option<Initial>) -> Result<()> {
        let store = lock(&self.inner).copy.store.clone();
        let stored = match store {
            Some(store) => in_time(&self.host, store.load(&self.id)).await?,
            None => None,
        };
        match (stored, initial) {
            (None, None) => {}
            (None, Some(Initial::Copy(bytes))) => self.restore(format::read(bytes)?),
            (None, Some(Initial::Moved(bytes))) => {
                let loaded = format::read(bytes)?;
                let mut inner = lock(&self.inner);
                inner.swap(loaded);
                inner.recover();
            }
            (Some(_), Some(_)) => {
                return Err(ErrorKind::Config.because(format!(
                    "the store already has a conversation `{}`; \
                     leave out the initial history, or choose another id",
                    self.id
                )));
            }
            (Some(stored), None) => {
                let length = stored.bytes.len();
                lock(&self.inner).copy.accept(&stored);
                let Loaded { history, log, is_verbatim } = format::read(stored.bytes)?;
                let mut inner = lock(&self.inner);
                inner.copy.prefix = is_verbatim.then_some(length);
                (inner.history, inner.log) = (history, log);
                if inner.recover() {
                    self.changed(&mut inner);
                }
            }
        }
        match self.flush().await {
            // Closing an interrupted turn passed the limit. It can still be read, and cleared.
            Err(error) if error == room::full() => Ok(()),
            saved => saved,
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&History) -> T) -> T {
        read(&lock(&self.inner).history)
    }

    /// Reads the history with a number that rises whenever the transcript may have changed other
    /// than by its latest turn going on.
    pub fn read_edition<T>(&self, read: impl FnOnce(&History, u64) -> T) -> T {
        let inner = lock(&self.inner);
        read(&inner.history, inner.epoch + inner.amendments)
    }

    /// Reads the history with a number that rises whenever it is replaced.
    pub fn read_epoch<T>(&self, read: impl FnOnce(&History, u64) -> T) -> T {
        let inner = lock(&self.inner);
        read(&inner.history, inner.epoch)
    }

    pub fn export(&self) -> Vec<u8> {
        let inner = lock(&self.inner);
        inner.history.export(&inner.log)
    }

    /// Where the bytes are kept, for as long as this journal lasts.
    pub fn bytes_address(&self) -> *mut Log {
        &raw mut lock(&self.inner).log
    }

    pub fn epoch(&self) -> u64 {
        lock(&self.inner).epoch
    }

    pub fn check_open(&self) -> Result<()> {
        if lock(&self.inner).closed { Err(closed()) } else { Ok(()) }
    }

    /// Refuses new work that would add `size` to a history with no room for it.
    pub fn check_room(&self, size: u64) -> Result<()> {
        self.read(|history| {
            room::check_turn(history.turn)?;
            if history.size + size <= room::FOR_NEW_WORK { Ok(()) } else { Err(room::full()) }
        })
    }

    /// Whether there is room for `size` more of what a running tool leaves behind.
    pub fn has_room_for_result(&self, size: u64) -> bool {
        self.read(|history| history.size) + size <= room::FOR_RESULTS
    }

    pub fn record(self: &Arc<Self>, entry: Entry) {
        self.update(|_| (Some(entry), ()));
    }

    /// Records `entry` unless the [epoch](Self::epoch) has passed, and says whether it did.
    pub fn record_in_epoch(self: &Arc<Self>, epoch: u64, entry: Entry) -> bool {
        let mut inner = lock(&self.inner);
        let is_current = inner.epoch == epoch;
        if is_current {
            inner.record(entry);
            self.changed(&mut inner);
        }
        is_current
    }

    /// Looks at the history and records what follows from it, with nothing in between.
    pub fn update<E: IntoIterator<Item = Entry>, T>(
        self: &Arc<Self>,
        decide: impl FnOnce(&History) -> (E, T),
    ) -> T {
        let mut inner = lock(&self.inner);
        let (entries, value) = decide(&inner.history);
        for entry in entries {
            inner.record(entry);
            self.changed(&mut inner);
        }
        value
    }

    /// Adds to the reply that is streaming. It is logged by the next [`Self::checkpoint`].
    pub fn draft(&self, steps: &[StepKind]) {
        let draft = &mut lock(&self.inner).history.draft;
        for step in steps {
            match step {
                StepKind::Text { text } => draft.unlogged.push_str(text),
                StepKind::Thought { text } => draft.thought.push_str(text),
                _ => {}
            }
        }
    }

    /// Forgets what an attempt that is made again has streamed: thoughts and blank text.
    pub fn withdraw_draft(self: &Arc<Self>) {
        let mut inner = lock(&self.inner);
        inner.amendments += 1;
        if !mem::take(&mut inner.history.draft).logged.is_empty() {
            inner.record(Entry::Withdrawn {});
            self.changed(&mut inner);
        }
    }

    pub fn checkpoint(self: &Arc<Self>) {
        let mut inner = lock(&self.inner);
        let text = mem::take(&mut inner.history.draft.unlogged);
        if !text.is_empty() {
            inner.record(Entry::Draft(text));
            self.changed(&mut inner);
        }
    }

    /// Swaps in a history that [`format::read`] gave.
    pub fn restore(self: &Arc<Self>, snapshot: Loaded) {
        let mut inner = lock(&self.inner);
        let live = inner.swap(snapshot);
        inner.recover();
        let history = &inner.history;
        let kept =
            history.keeping_ledger_of(&live).into_iter().chain(history.keeping_receipts_of(&live));
        let entries = Vec::from_iter(history.disarming(&live).into_iter().chain(kept));
        entries.into_iter().for_each(|entry| inner.record(entry));
        self.changed(&mut inner);
    }

    pub fn clear(self: &Arc<Self>) {
        let mut inner = lock(&self.inner);
        let carry = inner.history.carry();
        inner.swap(Loaded::default());
        inner.record(carry);
        self.changed(&mut inner);
    }

    /// Saves what is left and gives up the lease. Only the first call can fail.
    pub async fn close(self: &Arc<Self>) -> Result<()> {
        let _closing = self.closing.lock().await;
        // Long enough for the write that follows one that hangs.
        let saved = self.flush_within(STORE_TIMEOUT + Duration::from_secs(5)).await;
        let was_closed = mem::replace(&mut lock(&self.inner).closed, true);
        self.news.notify(usize::MAX);
        // What was recorded during the first flush is still on its way.
        let saved = if saved.is_ok() { self.flush().await } else { saved };
        self.release().await;
        if was_closed { Ok(()) } else { saved }
    }

    async fn release(&self) {
        let lease = lock(&self.inner).lease.take();
        if let Some(lease) = lease
            && let Err(error) = in_time(&self.host, lease.release().map(Ok)).await
        {
            tracing::warn!(%error, "a lease was not released");
        }
    }
}

impl Inner {
    fn record(&mut self, mut entry: Entry) {
        entry.hide(&self.secrets);
        match entry {
            // A summary that is being made would say that the call still waits.
            Entry::Resolved { note: None, .. } => self.epoch += 1,
            _ if entry.goes_back() => self.epoch += 1,
            Entry::Settled { .. } | Entry::Repair { .. } | Entry::Resolved { .. } => {
                self.amendments += 1
            }
            Entry::Asked(_) | Entry::Answered(_) => self.amendments += 1,
            // A question shows the messages since it was asked, and goes with its call's result.
            Entry::User(_) if !self.history.questions.is_empty() => self.amendments += 1,
            Entry::ToolResult { ref id, .. } if self.history.question(id).is_some() => {
                self.amendments += 1
            }
            Entry::TurnEnd(_) if !self.history.turn_is_open => self.amendments += 1,
            _ => {}
        }
        self.history.size += self.log.append(&entry);
        self.history.apply(entry);
    }

    /// Swaps in a loaded history, and gives the old one.
    fn swap(&mut self, Loaded { history, log, .. }: Loaded) -> History {
        self.log = log;
        self.epoch += 1;
        self.copy.prefix = None;
        mem::replace(&mut self.history, history)
    }

    /// Finishes what a crash left undone, and says whether there was anything.
    fn recover(&mut self) -> bool {
        let entries = self.history.recovery();
        let is_due = !entries.is_empty();
        entries.into_iter().for_each(|entry| self.record(entry));
        is_due
    }
}
