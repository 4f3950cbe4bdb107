use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use turnkeep::store::{Lease, MemoryStore, Revision, Store, Stored};

use super::*;

/// A store in memory that can be made slow, or made to fail.
#[derive(Clone, Default)]
pub struct TestStore {
    /// The way in for a writer that goes behind the conversation's back.
    pub inner: MemoryStore,
    plan: Arc<Mutex<Plan>>,
}

#[derive(Default)]
struct Plan {
    latency: Duration,
    failure: Option<(&'static str, Failure)>,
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
    /// It takes 45 s.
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

    pub fn heal(&self) {
        self.plan.lock().unwrap().failure = None;
    }

    /// What is stored of the conversation now.
    pub async fn text(&self) -> String {
        let stored = self.inner.load(Chat::ID).await.unwrap();
        String::from_utf8(stored.map(|stored| stored.bytes).unwrap_or_default()).unwrap()
    }

    async fn begin(&self, bytes: &[u8]) -> Result<Option<Failure>> {
        let Plan { latency, failure } = *self.plan.lock().unwrap();
        let failure = failure.filter(|(marker, _)| String::from_utf8_lossy(bytes).contains(marker));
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

fn disk_full() -> Error {
    Error::new(ErrorKind::Store, "the disk is full")
}

#[async_trait]
impl Store for TestStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        self.inner.lease(id).await
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        self.inner.load(id).await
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
