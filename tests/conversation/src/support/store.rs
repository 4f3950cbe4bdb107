use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::oneshot;
use turnkeep::store::{Lease, MemoryStore, Revision, Store, Stored};

use super::*;

/// A store in memory that can be made slow, or made to fail.
#[derive(Clone, Default)]
pub struct TestStore {
    /// Bypasses the delays and failures, for a test that acts as another writer.
    pub inner: MemoryStore,
    plan: Arc<Mutex<Plan>>,
}

#[derive(Default)]
struct Plan {
    latency: Duration,
    failure: Option<(&'static str, Failure)>,
    /// The method whose next call is held up, and for how long.
    delay: Option<(&'static str, Duration)>,
    /// Who is told when a write that contains the marker begins.
    waiter: Option<(&'static str, oneshot::Sender<()>)>,
}

/// How a write goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// Nothing is written.
    Refuse,
    /// An append leaves half of its bytes.
    Tear,
    /// All is written, but the answer is lost.
    LoseAnswer,
    Panic,
    /// The write lands after 45 s, which is longer than core waits.
    Stall,
}

impl TestStore {
    /// Makes every write take this long before it lands.
    pub fn slow_down(&self, latency: Duration) {
        self.plan.lock().unwrap().latency = latency;
    }

    /// Fails every write that has `marker` in it, until [`Self::heal`].
    pub fn fail(&self, marker: &'static str, failure: Failure) {
        self.plan.lock().unwrap().failure = Some((marker, failure));
    }

    /// Holds up the next call of `method`, or of either write if it is "write".
    pub fn delay(&self, method: &'static str, delay: Duration) {
        self.plan.lock().unwrap().delay = Some((method, delay));
    }

    /// Waits for the next write that has `marker` in it to begin.
    pub async fn wait_for_write(&self, marker: &'static str) {
        let (sender, begun) = oneshot::channel();
        self.plan.lock().unwrap().waiter = Some((marker, sender));
        begun.await.unwrap();
    }

    /// Gives the conversation a new revision with the same bytes.
    pub async fn touch(&self) {
        let revision = self.inner.load(Chat::ID).await.unwrap().unwrap().revision;
        self.inner.append(Chat::ID, &revision, b"").await.unwrap();
    }

    pub fn heal(&self) {
        self.plan.lock().unwrap().failure = None;
    }

    /// What is stored of the conversation now.
    pub async fn text(&self) -> String {
        let stored = self.inner.load(Chat::ID).await.unwrap();
        String::from_utf8(stored.map(|stored| stored.bytes).unwrap_or_default()).unwrap()
    }

    async fn wait(&self, method: &str) {
        let delay = self.plan.lock().unwrap().delay.take_if(|(delayed, _)| *delayed == method);
        if let Some((_, delay)) = delay {
            tokio::time::sleep(delay).await;
        }
    }

    async fn begin(&self, bytes: &[u8]) -> Result<Option<Failure>> {
        let has = |marker| String::from_utf8_lossy(bytes).contains(marker);
        let waiter = self.plan.lock().unwrap().waiter.take_if(|(marker, _)| has(*marker));
        if let Some((_, waiter)) = waiter {
            let _ = waiter.send(());
        }
        self.wait("write").await;
        let Plan { latency, failure, .. } = *self.plan.lock().unwrap();
        let failure = failure.filter(|(marker, _)| has(*marker));
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
        match failure.map(|(_, failure)| failure) {
            Some(Failure::Refuse) => Err(disk_full()),
            Some(Failure::Panic) => panic!("the disk is full"),
            Some(Failure::Stall) => {
                tokio::time::sleep(secs(45)).await;
                Ok(None)
            }
            failure => Ok(failure),
        }
    }
}

struct TestLease {
    store: TestStore,
    _inner: Box<dyn Lease>,
}

#[async_trait]
impl Lease for TestLease {
    async fn release(self: Box<Self>) {
        let store = self.store.clone();
        store.wait("release").await;
    }
}

fn disk_full() -> Error {
    Error::new(ErrorKind::Store, "the disk is full")
}

#[async_trait]
impl Store for TestStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        self.wait("lease").await;
        Ok(Box::new(TestLease { store: self.clone(), _inner: self.inner.lease(id).await? }))
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        let stored = self.inner.load(id).await;
        self.wait("load").await;
        stored
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        let failure = self.begin(bytes).await?;
        let length = if failure == Some(Failure::Tear) { bytes.len() / 2 } else { bytes.len() };
        let revision = self.inner.append(id, expected, &bytes[..length]).await?;
        failure.map_or(Ok(revision), |_| Err(disk_full()))
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        let failure = self.begin(bytes).await?;
        if failure == Some(Failure::Tear) {
            return Err(disk_full());
        }
        let revision = self.inner.replace(id, expected, bytes).await?;
        failure.map_or(Ok(revision), |_| Err(disk_full()))
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.inner.delete(id).await
    }

    async fn list(&self) -> Result<Vec<String>> {
        self.inner.list().await
    }
}
