//! Conversations with models and coding agents that survive cancels, faults and crashes.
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
//! - [`Agent::answer`] answers a question that [waits](Config::on_permission_later), in any process,
//!   and [`Agent::resume`] finishes a turn that was interrupted.
//! - [`FileStore`] keeps conversations on disk, and `PostgresStore` in a database (default feature
//!   `postgres`).
//! - `acp` drives any coding agent, and `gemini_cli` the Gemini CLI (default feature `acp`).
//! - `mcp` gives a conversation the tools of MCP servers (default feature `mcp`).
//!
//! `examples/booking.rs` books a table with the user's consent, and `examples/router.rs` picks a
//! model for each turn. The default feature `cli` builds the `turnkeep` program; a library user can
//! turn it off with `default-features = false`.
//!
//! This crate turns on serde_json's `preserve_order` and `float_roundtrip`. Cargo unifies features,
//! so in your program too a JSON object keeps its keys in the order they were inserted.

#[cfg(feature = "acp")]
pub mod acp;
#[cfg(feature = "cli")]
mod agent_file;
#[cfg(feature = "cli")]
mod command_tool;
mod environment;
mod file_store;
#[cfg(feature = "acp")]
pub mod gemini_cli;
mod http;
/// What this repository's programs share with the library. It may change in any release.
#[cfg(feature = "page-server")]
#[doc(hidden)]
pub mod internal {
    #[cfg(feature = "cli")]
    pub use crate::{
        acp::{KnownAgent, Modes, open_in_modes as open_agent},
        agent_file::AgentFile,
        gemini_cli::open_in_modes as open_gemini_cli,
        process::STORE_VARIABLE,
    };
    pub use crate::{
        mistake::{invalid, usage},
        page_server::{PageChat, PageServer, Refusal, Site},
        place::Place,
        signal::{Signal, SignalSource},
    };

    /// Lists from the rows of a Postgres store.
    #[cfg(feature = "cli")]
    pub mod index {
        pub use crate::postgres::index::*;
    }
}
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "page-server")]
mod mistake;
#[cfg(feature = "page-server")]
mod page_server;
#[cfg(feature = "page-server")]
mod place;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "mcp")]
mod process;
#[cfg(feature = "page-server")]
mod signal;
#[cfg(feature = "mcp")]
mod surrogates;
mod tokio_host;

// Core's other modules are only for the hosts.
pub use turnkeep_core::{
    Admission, Agent, Answer, AnswerOptions, Answers, Api, Authority, BoxError, BuiltinTool,
    CancelSignal, Citations, Compaction, Config, Connection, Content, Conversation, Credential,
    Decision, DecisionModel, DecisionReport, DecisionRequest, DecisionScope, Decisions, Diff,
    Error, ErrorKind, GeminiChatDecisionModel, GeminiConnection, GeminiDecisionModel, Hooks,
    IfBusy, Judgement, Line, Media, MockDecisionModel, ModelCall, Origin, Outcome, Overrides, Part,
    PendingQuestion, PermissionRequest, PlanEntry, Prompt, ProviderKind, Purpose, Question, Result,
    Retry, Role, Round, Rule, Ruling, SendOptions, Source, Speaker, State, Step, StepKind,
    StepStream, TextRange, TextStream, ThinkingLevel, Tool, ToolCall, ToolContext, ToolResult,
    ToolStatus, TranscriptEntry, TranscriptToolCall, Turn, TurnEnd, TurnHandle, TurnStatus,
    UnsettledCall, Usage, Verdict, async_trait, confirmed, export_history, flow, host,
    read_transcript, store,
};

#[cfg(feature = "postgres")]
pub use crate::postgres::PostgresStore;
pub use crate::{environment::config_from_env, file_store::FileStore, tokio_host::host};

/// Opens or continues a conversation with a model on the current tokio runtime.
pub async fn open(config: Config) -> Result<Agent> {
    GeminiConnection::open(host()?, config).await.map(Agent::new)
}
