//! The one task that copies the history to the store, and waiting for it.

use std::{mem, sync::Arc, time::Duration};

use futures_util::FutureExt;

use super::{
    Inner, Journal,
    trace::{Fingerprint, Trace},
};
use crate::{
    Error, ErrorKind, Result,
    history::room,
    host::{Caller, Host, in_words},
    store::{Lease, Revision, Store, Stored},
    util::sync::{before, catch_panic, lock, wait_for},
};

pub(crate) const STORE_TIMEOUT: Duration = Duration::from_secs(30);

/// What we know of the stored bytes.
#[derive(Default)]
pub(super) struct StoredCopy {
    pub store: Option<Arc<dyn Store>>,
    revision: Option<Revision>,
    /// What is stored at that revision.
    content: Fingerprint,
    /// How many of our bytes it holds, or `None` if it has to be replaced.
    pub prefix: Option<usize>,
    /// The writes since the last that succeeded. Each may have landed all the same, or may yet.
    doubts: Vec<Trace>,
    /// Changes made, how many of them the writer has taken up, and how many it has tried to save.
    changes: u64,
    taken: u64,
    attempted: u64,
    is_writing: bool,
    /// Who made the first change that the writer has not taken up. The next write runs in their
    /// async context. `None` if the writer is started from their own call.
    caller: Option<Caller>,
    /// Set while the latest write has failed.
    failure: Option<Error>,
    /// The first failure since [`Journal::begin_turn`], even if a later write made up for it.
    lapse: Option<Error>,
}

impl StoredCopy {
    /// Builds on what was loaded.
    pub fn accept(&mut self, stored: &Stored) {
        self.revision = Some(stored.revision.clone());
        self.content = Fingerprint::of(&stored.bytes);
    }
}

/// Gives up on a call of the store that hangs.
pub(crate) fn in_time<T>(
    host: &Host,
    call: impl Future<Output = Result<T>>,
) -> impl Future<Output = Result<T>> {
    before(host.runtime.sleep(STORE_TIMEOUT), call)
        .map(|answer| answer.unwrap_or_else(|| Err(no_answer(STORE_TIMEOUT))))
}

fn no_answer(limit: Duration) -> Error {
    ErrorKind::Store.because(format!("the store did not answer in {}; check it", in_words(limit)))
}

impl Journal {
    /// Waits until everything recorded so far is stored.
    pub fn flush(self: &Arc<Self>) -> impl Future<Output = Result<()>> {
        self.flush_within(STORE_TIMEOUT)
    }

    /// A write that outlasts `limit` goes on in the background.
    pub async fn flush_within(self: &Arc<Self>, limit: Duration) -> Result<()> {
        let wanted = {
            let mut inner = lock(&self.inner);
            if inner.copy.failure.is_some() && !inner.copy.is_writing {
                self.changed(&mut inner);
            }
            inner.copy.changes
        };
        let outcome = || {
            let copy = &lock(&self.inner).copy;
            (copy.attempted >= wanted).then(|| copy.failure.clone().map_or(Ok(()), Err))
        };
        if let Some(outcome) = outcome() {
            return outcome;
        }
        let deadline = self.host.runtime.sleep(limit);
        let outcome = before(deadline, wait_for(&self.written, outcome)).await;
        outcome.unwrap_or_else(|| Err(no_answer(limit)))
    }

    /// Goes on saving what an earlier journal of these bytes saved, up to `revision`.
    pub fn take_over(
        self: &Arc<Self>,
        store: Arc<dyn Store>,
        lease: Box<dyn Lease>,
        revision: Option<Revision>,
    ) {
        let inner = &mut *lock(&self.inner);
        inner.lease = Some(lease);
        // The earlier journal's last write may still be under way.
        let doubts = vec![Trace { base: Fingerprint::default(), added: inner.log.bytes_from(0) }];
        let is_unused = revision.is_none() && inner.history.entries == 0;
        inner.copy = StoredCopy { store: Some(store), revision, doubts, ..StoredCopy::default() };
        if !is_unused {
            self.changed(inner);
        }
    }

    /// The first write that failed since [`Self::begin_turn`].
    pub fn lapse(&self) -> Option<Error> {
        lock(&self.inner).copy.lapse.clone()
    }

    /// Forgets earlier failures. If the turn was queued, the next write runs in the async context
    /// of its `caller`.
    pub fn begin_turn(&self, caller: Option<Caller>) {
        let copy = &mut lock(&self.inner).copy;
        copy.lapse = None;
        if caller.is_some() && copy.store.is_some() {
            copy.caller = caller;
        }
    }

    pub(super) fn changed(self: &Arc<Self>, inner: &mut Inner) {
        self.news.notify(usize::MAX);
        let copy = &mut inner.copy;
        if copy.store.is_none() || inner.closed {
            return;
        }
        if !copy.is_writing {
            self.start_writer(copy);
        } else if copy.taken == copy.changes && copy.caller.is_none() {
            copy.caller = Some(self.host.caller());
        }
        copy.changes += 1;
    }

    /// Each write has a new task, so that the store is called in the context that caused it.
    fn start_writer(self: &Arc<Self>, copy: &mut StoredCopy) {
        let Some(store) = copy.store.clone() else { return };
        copy.is_writing = true;
        self.host.spawn_for(copy.caller.take(), Box::pin(self.clone().write_changes(store)));
    }

    async fn write_changes(self: Arc<Self>, store: Arc<dyn Store>) {
        {
            let copy = &mut lock(&self.inner).copy;
            (copy.taken, copy.caller) = (copy.changes, None);
        }
        let result = catch_panic(self.save(&store)).await.unwrap_or_else(|panic| {
            lock(&self.inner).copy.prefix = None;
            Err(ErrorKind::Store.because(format!("the store {panic}")))
        });

        let copy = &mut lock(&self.inner).copy;
        if let Err(error) = &result {
            tracing::warn!(%error, "the conversation could not be saved");
            copy.lapse.get_or_insert_with(|| error.clone());
        }
        (copy.failure, copy.attempted, copy.is_writing) = (result.err(), copy.taken, false);
        self.written.notify(usize::MAX);
        if copy.changes > copy.taken {
            self.start_writer(copy);
        }
    }

    /// Writes, and tries again after one call that hangs and after one conflict. A conflict may
    /// only mean that a file was touched, or that our own write landed late.
    async fn save(&self, store: &Arc<dyn Store>) -> Result<()> {
        let (mut has_hung, mut has_conflicted) = (false, false);
        loop {
            let Err(error) = self.write(store, has_conflicted).await else { return Ok(()) };
            lock(&self.inner).copy.prefix = None;
            let has_happened = match error.kind() {
                ErrorKind::Conflict => &mut has_conflicted,
                _ if error == no_answer(STORE_TIMEOUT) => &mut has_hung,
                _ => return Err(error),
            };
            if mem::replace(has_happened, true) {
                return Err(error);
            }
        }
    }

    async fn write(&self, store: &Arc<dyn Store>, has_conflicted: bool) -> Result<()> {
        // What is stored stays as it is, and so still opens.
        room::check_size(self.read(|history| history.size)).map_err(|_| room::full())?;
        if has_conflicted || !lock(&self.inner).copy.doubts.is_empty() {
            self.catch_up(&**store).await?;
        }
        let (write, listing) = {
            let mut inner = lock(&self.inner);
            (inner.next_write(), store.shared().map(|shared| (shared, inner.history.listing())))
        };
        let Some(write) = write else { return Ok(()) };
        listing.into_iter().for_each(|(shared, listing)| shared.list_as(&self.id, listing));
        let (length, content) = (write.bytes.len(), write.content);
        let mut call = Box::pin(write.run(store.clone(), self.id.clone()));
        let Some(written) = before(self.host.runtime.sleep(STORE_TIMEOUT), &mut call).await else {
            // The write may only be slow. It and the next expect the same revision, so just one can
            // land.
            self.host.runtime.spawn(Box::pin(catch_panic(call).map(drop)));
            return Err(no_answer(STORE_TIMEOUT));
        };

        let copy = &mut lock(&self.inner).copy;
        // A conflict changes nothing.
        copy.doubts.pop_if(|_| written.as_ref().is_err_and(|e| e.kind() == ErrorKind::Conflict));
        (copy.revision, copy.content, copy.doubts) = (Some(written?), content, Vec::new());
        // A swap during the write has reset `prefix`, and that stands.
        copy.prefix = copy.prefix.map(|prefix| prefix + length);
        Ok(())
    }

    /// Adopts the stored revision if the bytes are our own. Otherwise we keep our old revision, so
    /// that the store refuses us and another writer's work is safe.
    async fn catch_up(&self, store: &dyn Store) -> Result<()> {
        let Some(stored) = in_time(&self.host, store.load(&self.id)).await? else { return Ok(()) };
        let copy = &mut lock(&self.inner).copy;
        if copy.doubts.iter().any(|doubt| doubt.explains(&stored.bytes))
            || (copy.revision.is_some() && Fingerprint::of(&stored.bytes) == copy.content)
        {
            copy.accept(&stored);
        }
        Ok(())
    }
}

/// Bytes on their way to the store.
struct Write {
    expected: Option<Revision>,
    is_append: bool,
    bytes: Vec<u8>,
    /// What is stored once they are.
    content: Fingerprint,
}

impl Write {
    async fn run(self, store: Arc<dyn Store>, id: String) -> Result<Revision> {
        match &self.expected {
            Some(expected) if self.is_append => store.append(&id, expected, &self.bytes).await,
            expected => store.replace(&id, expected.as_ref(), &self.bytes).await,
        }
    }
}

impl Inner {
    /// The write that brings the store up to date, if one is needed. The write counts as in doubt
    /// until it succeeds.
    fn next_write(&mut self) -> Option<Write> {
        let copy = &mut self.copy;
        let is_append = copy.prefix.is_some();
        let bytes = self.log.bytes_from(*copy.prefix.get_or_insert(0));
        let (content, doubt) = match is_append {
            true if bytes.is_empty() => return None,
            true => (copy.content.and(&bytes), Trace { base: copy.content, added: bytes.clone() }),
            false => {
                let content = Fingerprint::of(&bytes);
                (content, Trace { base: content, added: Vec::new() })
            }
        };
        copy.doubts.push(doubt);
        Some(Write { expected: copy.revision.clone(), is_append, bytes, content })
    }
}
