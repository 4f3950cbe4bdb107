//! What the Rust tests of several crates share.
#![allow(missing_docs, reason = "only tests use it")]

#[cfg(unix)]
mod children;
mod dice;
#[cfg(unix)]
mod gemini;
mod peers;
mod schema;
mod scripted;

use std::time::Duration;

#[cfg(unix)]
pub use self::{
    children::{Lifeline, RELAY, Script, members, until_gone},
    gemini::RealGemini,
};
pub use self::{
    dice::{Dice, seeds},
    peers::Peers,
    schema::{Schema, Side},
    scripted::{Scripted, chunk},
};

/// How long a test waits for anything. It is generous, since Node starts slowly on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Turns a hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("it never happened")
}
