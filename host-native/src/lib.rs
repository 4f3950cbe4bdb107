//! Conversations with Gemini that survive cancels, faults and crashes.

mod tokio_host;

pub use turnkeep_core::*;

pub use crate::tokio_host::host;

/// Opens or continues a Gemini conversation on the current tokio runtime.
pub async fn open(config: GeminiConfig) -> Result<Agent> {
    GeminiConnection::open(host()?, config).await.map(Agent::new)
}
