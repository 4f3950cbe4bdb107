//! What the tests share.

mod peers;
mod schema;

use std::time::Duration;

pub use self::{
    peers::Peers,
    schema::{Schema, Side},
};

/// Turns a hang into a failure. The limit is generous, since Node starts slowly on a busy machine.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work).await.expect("it never happened")
}
