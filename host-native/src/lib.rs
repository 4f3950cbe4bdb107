//! Conversations with Gemini that survive cancels, faults and crashes.
//!
//! ```no_run
//! use turnkeep::FileStore;
//!
//! #[tokio::main]
//! async fn main() -> turnkeep::Result<()> {
//!     // The key comes from GEMINI_API_KEY. A second run continues the same conversation.
//!     let config = turnkeep::config_from_env().id("trip").store(FileStore::new("chats"));
//!     let agent = turnkeep::open(config).await?;
//!
//!     let mut answer = agent.chat("Plan a day in Kyoto")?.text();
//!     while let Some(piece) = answer.next().await {
//!         print!("{}", piece?);
//!     }
//!     agent.shutdown().await
//! }
//! ```
//!
//! - [`Config`] sets a conversation up, with its [`Tool`]s, and [`open`] opens it.
//! - [`Agent::chat`] sends a message and gives its [`Turn`], a stream of [`Step`]s.
//! - [`Connection`] has everything else: the transcript, triggers, compaction, rewind and more.
//! - [`FileStore`] keeps conversations on disk.
//! - `acp` drives any coding agent, and `gemini_cli` the Gemini CLI (default feature `acp`).
//! - `mcp` gives a conversation the tools of MCP servers (default feature `mcp`).
//!
//! `examples/booking.rs` books a table with the user's consent, and `examples/router.rs` picks a
//! model for each turn. The default feature `cli` builds the `turnkeep` program; a library user can
//! turn it off with `default-features = false`.

#[cfg(feature = "acp")]
pub mod acp;
/// Hides core's module of this name, which is only for this crate.
///
/// ```compile_fail,E0603
/// use turnkeep::backend::Peer;
/// ```
#[allow(hidden_glob_reexports, reason = "that is its purpose")]
mod backend {}
mod environment;
mod file_store;
#[cfg(feature = "acp")]
pub mod gemini_cli;
mod http;
/// What the `turnkeep` program shares with the library. It may change in any release.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        environment::{api_key, base_url},
        http::{causes, client},
    };
}
/// Hides core's module of this name, which is only for the hosts.
///
/// ```compile_fail,E0603
/// use turnkeep::json::text;
/// ```
#[allow(hidden_glob_reexports, reason = "that is its purpose")]
mod json {}
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "mcp")]
mod process;
mod tokio_host;
/// Hides core's module of this name, which is only for the hosts.
///
/// ```compile_fail,E0603
/// use turnkeep::view::View;
/// ```
#[allow(hidden_glob_reexports, reason = "that is its purpose")]
mod view {}

pub use turnkeep_core::*;

pub use crate::{environment::config_from_env, file_store::FileStore, tokio_host::host};

/// Opens or continues a Gemini conversation on the current tokio runtime.
pub async fn open(config: Config) -> Result<Agent> {
    GeminiConnection::open(host()?, config).await.map(Agent::new)
}
