//! The one task that copies the history to the store, and waiting for it.

use std::{mem, sync::Arc, time::Duration};

use super::{Inner, Journal};
use crate::{
    Error, ErrorKind, Result,
    history::room,
    host::in_words,
    store::{Revision, Store},
    sync::{before, catch_panic, lock, wait_for},
};

pub(crate) const STORE_TIMEOUT: Duration = Duration::from_secs(30);

/// What we know of the stored bytes.
#[derive(Default)]
pub(super) struct StoredCopy {
    pub revision: Option<Revision>,
    /// How many of our bytes it holds, or `None` if it has to be replaced.
    pub prefix: Option<usize>,
    /// The write under way, or one that failed and may have changed the revision all the same.
    in_doubt: Option<Arc<Write>>,
    /// Changes made, and how many of them the writer has tried to save.
    changes: u64,
    attempted: u64,
    is_writing: bool,
    /// Set while the latest write has failed.
    failure: Option<Error>,
    /// The first failure since [`Journal::forget_failures`], even if a later write made up for it.
    lapse: Option<Error>,
}

/// Bytes on their way to the store.
struct Write {
    /// Where they are appended, or `None` if they replace everything.
    offset: Option<usize>,
    bytes: Vec<u8>,
}

impl Write {
    /// Whether `stored` is what this write can leave behind, whole or half done.
    fn explains(&self, stored: &[u8]) -> bool {
        match self.offset {
            Some(offset) => stored.get(offset..).is_some_and(|added| self.bytes.starts_with(added)),
            None => stored == self.bytes,
        }
    }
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
        before(deadline, wait_for(&self.written, outcome)).await.unwrap_or_else(|| {
            let problem =
                format!("the store did not finish a write in {}; check it", in_words(limit));
            Err(ErrorKind::Store.because(problem))
        })
    }

    /// The first write that failed since [`Self::forget_failures`].
    pub fn lapse(&self) -> Option<Error> {
        lock(&self.inner).copy.lapse.clone()
    }

    pub fn forget_failures(&self) {
        lock(&self.inner).copy.lapse = None;
    }

    pub(super) fn changed(self: &Arc<Self>, inner: &mut Inner) {
        self.news.notify(usize::MAX);
        let Some(store) = self.store.clone().filter(|_| !inner.closed) else { return };
        inner.copy.changes += 1;
        if !mem::replace(&mut inner.copy.is_writing, true) {
            self.host.runtime.spawn(Box::pin(self.clone().write_changes(store)));
        }
    }

    async fn write_changes(self: Arc<Self>, store: Arc<dyn Store>) {
        loop {
            let changes = lock(&self.inner).copy.changes;
            let result = catch_panic(self.write(&*store)).await;
            let result = result.unwrap_or_else(|panic| {
                Err(ErrorKind::Store.because(format!("the store {panic}")))
            });

            let copy = &mut lock(&self.inner).copy;
            if let Err(error) = &result {
                tracing::warn!(%error, "the conversation could not be saved");
                copy.prefix = None;
                // A conflict changes nothing, so whatever is stored is not ours.
                copy.in_doubt.take_if(|_| error.kind() == ErrorKind::Conflict);
                copy.lapse.get_or_insert_with(|| error.clone());
            }
            copy.failure = result.err();
            copy.attempted = changes;
            copy.is_writing = copy.changes > changes;
            self.written.notify(usize::MAX);
            if !copy.is_writing {
                return;
            }
        }
    }

    async fn write(&self, store: &dyn Store) -> Result<()> {
        // What is stored stays as it is, and so still opens.
        room::check_size(self.read(|history| history.size)).map_err(|_| room::full())?;
        self.resolve_doubt(store).await?;
        let (revision, write) = lock(&self.inner).next_write();
        let revision = match (revision, write.offset) {
            (Some(revision), Some(_)) if write.bytes.is_empty() => revision,
            (Some(revision), Some(_)) => store.append(&self.id, &revision, &write.bytes).await?,
            (revision, _) => store.replace(&self.id, revision.as_ref(), &write.bytes).await?,
        };
        let copy = &mut lock(&self.inner).copy;
        (copy.revision, copy.in_doubt) = (Some(revision), None);
        // A swap during the write has reset `prefix`, and that stands.
        copy.prefix = copy.prefix.map(|prefix| prefix + write.bytes.len());
        Ok(())
    }

    /// Takes over the stored revision if our failed write accounts for it. If not, the one we hold
    /// stays, so that the store refuses us and another writer's work is safe.
    async fn resolve_doubt(&self, store: &dyn Store) -> Result<()> {
        let Some(failed) = lock(&self.inner).copy.in_doubt.clone() else { return Ok(()) };
        let stored = store.load(&self.id).await?;
        let copy = &mut lock(&self.inner).copy;
        if let Some(stored) = stored.filter(|stored| failed.explains(&stored.bytes)) {
            copy.revision = Some(stored.revision);
        }
        copy.in_doubt = None;
        Ok(())
    }
}

impl Inner {
    /// The revision to expect, and the write that brings the store up to date.
    fn next_write(&mut self) -> (Option<Revision>, Arc<Write>) {
        let offset = self.copy.prefix;
        let bytes = self.bytes[*self.copy.prefix.get_or_insert(0)..].to_vec();
        let write = self.copy.in_doubt.insert(Arc::new(Write { offset, bytes })).clone();
        (self.copy.revision.clone(), write)
    }
}
