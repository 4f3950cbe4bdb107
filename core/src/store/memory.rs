use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use async_trait::async_trait;

use super::{Lease, Revision, Store, Stored};
use crate::{ErrorKind, Result, util::sync::lock};

/// A [`Store`] that lasts as long as the program. Clones share their conversations.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Shelf>>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

#[derive(Debug, Default)]
struct Shelf {
    conversations: BTreeMap<String, Stored>,
    leased: BTreeSet<String>,
    writes: u64,
}

impl Shelf {
    fn check_free(&self, id: &str) -> Result<()> {
        if self.leased.contains(id) {
            let message = format!("conversation `{id}` is open elsewhere; close it there first");
            return Err(ErrorKind::InUse.because(message));
        }
        Ok(())
    }

    fn write(
        &mut self,
        id: &str,
        expected: Option<&Revision>,
        change: impl FnOnce(&mut Vec<u8>),
    ) -> Result<Revision> {
        if self.conversations.get(id).map(|stored| &stored.revision) != expected {
            let message = format!("conversation `{id}` was changed elsewhere; open it again");
            return Err(ErrorKind::Conflict.because(message));
        }
        let mut bytes = self.conversations.remove(id).map_or(Vec::new(), |stored| stored.bytes);
        change(&mut bytes);
        self.writes += 1;
        let revision = Revision::new(self.writes);
        self.conversations.insert(id.to_owned(), Stored::new(bytes, revision.clone()));
        Ok(revision)
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        let mut shelf = lock(&self.0);
        shelf.check_free(id)?;
        shelf.leased.insert(id.to_owned());
        Ok(Box::new(MemoryLease { store: self.clone(), id: id.to_owned() }))
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        Ok(lock(&self.0).conversations.get(id).cloned())
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        lock(&self.0).write(id, Some(expected), |stored| stored.extend_from_slice(bytes))
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        lock(&self.0).write(id, expected, |stored| *stored = bytes.to_vec())
    }

    async fn delete(&self, id: &str) -> Result<()> {
        let mut shelf = lock(&self.0);
        shelf.check_free(id)?;
        shelf.conversations.remove(id);
        Ok(())
    }

    async fn list(&self) -> Result<Vec<String>> {
        Ok(lock(&self.0).conversations.keys().cloned().collect())
    }
}

struct MemoryLease {
    store: MemoryStore,
    id: String,
}

impl Lease for MemoryLease {}

impl Drop for MemoryLease {
    fn drop(&mut self) {
        lock(&self.store.0).leased.remove(&self.id);
    }
}
