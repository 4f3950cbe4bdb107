//! Coding agents, over version 1 of the [Agent Client Protocol](https://agentclientprotocol.com).
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use turnkeep::acp::{AgentCommand, AgentProcess, Event, Events, Update};
//!
//! #[tokio::main]
//! async fn main() -> turnkeep::Result<()> {
//!     let (agent, updates, requests) =
//!         AgentProcess::start(&AgentCommand::new("gemini").arg("--acp")).await?;
//!     let mut events = Events::new(updates, requests);
//!     let showing = tokio::spawn(async move {
//!         while let Some(event) = events.next().await {
//!             match event {
//!                 Event::Update(news) => {
//!                     if let Update::Message(chunk) = news.update {
//!                         print!("{}", chunk.content.as_text().unwrap_or_default());
//!                     }
//!                 }
//!                 Event::Permission(request) => _ = request.deny(),
//!                 _ => {}
//!             }
//!         }
//!     });
//!
//!     let session = agent.connection().new_session("/project").await?;
//!     agent.connection().prompt(&session, "What does this project do?").await?;
//!     agent.close(Duration::from_secs(10)).await?;
//!     showing.await.expect("it does not panic");
//!     Ok(())
//! }
//! ```
//!
//! - [`open`] makes an agent a conversation like any other, with its transcript, store and gate.
//! - [`AgentProcess`] starts an [`AgentCommand`], and sees that nothing of it is left behind.
//! - [`Connection`] is the client end of the protocol, over that process or any other pipes.
//! - [`SessionNotification`]s and [`PermissionRequest`]s are what the agent sends.
//! - [`Server`] is the other end: an agent whose sessions are Gemini conversations.

mod adapter;
mod agent_info;
mod agent_process;
mod block;
mod budget;
mod command;
mod connection;
mod error;
mod events;
mod inherited;
mod json;
mod known;
mod line;
mod outcome;
mod permission;
mod router;
mod rpc;
mod server;
mod session;
mod setup;
mod target;
mod tool_call;
pub(crate) mod tracker;
mod update;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

#[doc(hidden)]
pub use self::adapter::Modes;
#[cfg(feature = "cli")]
pub(crate) use self::target::check_rules;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use self::{adapter::open_in_modes, known::KnownAgent};
pub use self::{
    adapter::{AgentOptions, open},
    agent_info::{AgentInfo, Capability},
    agent_process::AgentProcess,
    block::{Block, Resource},
    command::AgentCommand,
    connection::Connection,
    error::{Error, Result, RpcError},
    events::{Event, Events},
    outcome::{StopReason, TurnOutcome},
    permission::{OptionKind, PermissionOption, PermissionRequest},
    server::Server,
    session::{ConfigOption, SessionDetails, SessionId, SessionSummary, Setting},
    setup::SessionSetup,
    tool_call::{CallStatus, ToolCall},
    update::{Chunk, SessionNotification, Update},
};
pub(crate) use self::{
    adapter::{Launcher, open_with},
    command::Environment,
    error::failed,
    setup::directory,
};
pub use crate::process::Exit;

/// Locks, even after a panic elsewhere: turns and requests still have to be ended.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
