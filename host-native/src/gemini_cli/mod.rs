//! The Gemini CLI as a child process: a thin layer on [`acp`](crate::acp).
//!
//! ```no_run
//! use futures_util::StreamExt;
//! use turnkeep::gemini_cli::{Client, ClientConfig, PermissionDecision};
//!
//! #[tokio::main]
//! async fn main() -> turnkeep::Result<()> {
//!     let config = ClientConfig::new().can_use_tool(|name, _input, _context| async move {
//!         Ok(match name.as_str() {
//!             "write_file" => PermissionDecision::Allow,
//!             _ => PermissionDecision::deny("only files may be written"),
//!         })
//!     });
//!     let mut client = Client::new(config)?;
//!     client.connect().await?;
//!
//!     let mut turn = client.send("Write a haiku to haiku.txt").await?;
//!     while let Some(message) = turn.next().await {
//!         print!("{}", message?.assistant_text().unwrap_or_default());
//!     }
//!     drop(turn);
//!     Ok(client.close().await?)
//! }
//! ```
//!
//! For a single turn there are [`query`] and [`query_stream`].

mod adapter;
mod client;
mod config;
mod content;
mod error;
mod hooks;
mod message;
mod permission;
mod query;
mod search;
mod session;
mod translate;
mod transport;
mod turn;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use self::adapter::open_in_modes;
pub use self::{
    adapter::open,
    client::Client,
    config::{ClientConfig, PermissionMode},
    content::UserContent,
    error::{Error, Result},
    hooks::Hooks,
    message::{ContentBlock, Message, ToolResult, ToolUse},
    permission::{PermissionContext, PermissionDecision, PermissionHandler},
    query::{query, query_stream},
    session::SessionInfo,
    transport::GeminiTransport,
};
