//! The time that a decision's deadline and latency are measured by.

use std::time::{Duration, SystemTime};

use crate::host::{Host, Task};

pub(crate) trait Clock: Send + Sync {
    fn now(&self) -> Duration;
    fn sleep(&self, duration: Duration) -> Task;
}

impl Clock for Host {
    fn now(&self) -> Duration {
        self.runtime.now()
    }

    fn sleep(&self, duration: Duration) -> Task {
        self.runtime.sleep(duration)
    }
}

/// For a bank that is used on its own and was given no host. Its timers run on one helper thread.
pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn sleep(&self, duration: Duration) -> Task {
        const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        // `Delay` panics on a deadline past the end of time.
        Box::pin(futures_timer::Delay::new(duration.min(A_YEAR)))
    }
}
