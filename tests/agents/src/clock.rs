//! Lets a timeout expire without waiting for it.

use std::time::Duration;

/// A timeout that no test reaches in real time.
pub const LIMIT: Duration = Duration::from_secs(50);

/// Moves the clock forward. It cannot stay paused, since it would then jump ahead whenever the test
/// waits for a child process.
pub async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}
