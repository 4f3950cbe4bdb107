use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use turnkeep::host::{Host, Runtime, Task};

use super::*;

/// A host that also tells the time by the paused clock, so that a latency is exact.
pub fn virtual_host(mock: &Mock) -> Host {
    Host::new(InProcess(mock.clone()), Virtual(Instant::now()))
}

struct Virtual(Instant);

impl Runtime for Virtual {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }

    fn sleep(&self, duration: Duration) -> Task {
        Box::pin(tokio::time::sleep(duration))
    }

    fn spawn(&self, task: Task) {
        tokio::spawn(task);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        bytes.fill_with(|| RandomState::new().hash_one(()) as u8);
    }
}
