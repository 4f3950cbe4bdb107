//! Where conversations are kept.
//!
//! A store holds bytes by conversation id and knows nothing of what they mean. [`MemoryStore`] is
//! here; the `turnkeep` crate has one for files, and the npm package one for IndexedDB.

mod memory;

use async_trait::async_trait;

pub use self::memory::MemoryStore;
use crate::Result;

/// Keeps conversations. Implement it with [`async_trait`](crate::async_trait).
///
/// A write must be durable when it returns: tools start on the strength of it. Writes name the
/// revision they expect (`None` for a conversation that does not exist yet) and fail with
/// [`Conflict`](crate::ErrorKind::Conflict), changing nothing, when it is another. Other failures
/// are of kind [`Store`](crate::ErrorKind::Store).
#[async_trait]
pub trait Store: Send + Sync {
    /// Takes the right to write `id`, or fails at once with [`InUse`](crate::ErrorKind::InUse).
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>>;

    /// Reads a conversation, or `None` if there is none. Needs no lease.
    async fn load(&self, id: &str) -> Result<Option<Stored>>;

    /// Adds `bytes` at the end. A failure or a crash may leave a prefix of them.
    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision>;

    /// Creates the conversation, or swaps all its bytes. A failure or a crash must leave either
    /// the old bytes or the new.
    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision>;

    /// Removes a conversation, if it exists. Fails with [`InUse`](crate::ErrorKind::InUse) while
    /// it is leased.
    async fn delete(&self, id: &str) -> Result<()>;

    /// The ids of all conversations, in no particular order.
    async fn list(&self) -> Result<Vec<String>>;

    /// What a store that many processes use can do besides.
    #[doc(hidden)]
    fn shared(&self) -> Option<&dyn SharedStore> {
        None
    }
}

/// A store through which other processes post to the one that holds a conversation.
#[doc(hidden)]
#[async_trait]
pub trait SharedStore: Send + Sync {
    /// Sets what the next write stores beside the bytes: see `schema.sql`.
    fn list_as(&self, id: &str, listing: String);

    /// The bodies of the posts that wait, from the one after number `after`.
    async fn posts(&self, id: &str, after: u64) -> Result<Vec<String>>;
}

/// The right to write one conversation. It must also end when it is dropped or its holder dies.
#[async_trait]
pub trait Lease: Send {
    /// Ends the lease, and resolves when another can be taken. The default drops it.
    async fn release(self: Box<Self>) {}
}

/// Names one state of a stored conversation. A store never gives the same one twice for an id,
/// not even after a delete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision(String);

impl Revision {
    /// A revision from a counter, an ETag or the like.
    pub fn new(token: impl ToString) -> Self {
        Self(token.to_string())
    }

    /// The token that it was made from.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A conversation as it was loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// Everything written so far.
    pub bytes: Vec<u8>,
    /// What the next write must expect.
    pub revision: Revision,
}

impl Stored {
    /// Pairs the bytes with their revision.
    pub fn new(bytes: Vec<u8>, revision: Revision) -> Self {
        Self { bytes, revision }
    }
}
