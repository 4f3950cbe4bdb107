//! The portable core of turnkeep: conversations with Gemini that survive cancels, faults and
//! crashes.
//!
//! This crate does no I/O and needs no runtime, so the same code runs natively and as wasm. Most
//! programs want the `turnkeep` crate, which re-exports its API and adds a tokio
//! [host](host::Host) and a file [store](store::Store).
//!
//! - [`Config`] sets a conversation up, with its [`Tool`]s, and [`GeminiConnection`] opens it.
//! - [`Agent::chat`] sends a message and gives its [`Turn`], a stream of [`Step`]s.
//! - [`Connection`] has everything else: the transcript, triggers, compaction, rewind and more.
//! - [`confirmed`] makes a tool wait for the user's consent. [`Decisions`] and [`flow`] are the
//!   general form: typed questions, guards and stages.
//!
//! This crate turns on serde_json's `preserve_order` and `float_roundtrip`. Cargo unifies features,
//! so in your program too a JSON object keeps its keys in the order they were inserted.

mod agent;
#[doc(hidden)]
pub mod attachment;
#[doc(hidden)]
pub mod backend;
mod calendar;
mod connection;
mod content;
mod decisions;
mod error;
pub mod flow;
mod gather;
mod gemini;
mod history;
pub mod host;
#[doc(hidden)]
pub mod json;
mod overrides;
#[doc(hidden)]
pub mod salvage;
mod schema;
mod secrets;
mod send_options;
mod session;
#[doc(hidden)]
pub mod spec;
mod state;
mod step;
pub mod store;
mod sync;
mod tools;
#[cfg(feature = "typescript")]
#[doc(hidden)]
pub mod typescript;
#[doc(hidden)]
pub mod view;

/// For implementing this crate's async traits.
pub use async_trait::async_trait;

// The `turnkeep` crate lists these too.
pub use crate::{
    agent::{Agent, TextStream, Turn, TurnHandle},
    connection::Connection,
    content::{Content, Media, Part},
    decisions::{
        DecisionScope, Decisions, Round,
        answer::{Answer, Judgement, Outcome},
        conversation::{Conversation, Line, Speaker},
        model::{Answers, DecisionModel, DecisionRequest, MockDecisionModel},
        question::{Decision, Question},
        report::{Admission, Authority, DecisionReport, Ruling},
    },
    error::{BoxError, Error, ErrorKind, Result},
    flow::confirmed,
    gemini::{
        GeminiConnection,
        compaction::Compaction,
        config::{Api, BuiltinTool, Config},
        endpoint::Credential,
        judges::{GeminiChatDecisionModel, GeminiDecisionModel},
        retry::Retry,
    },
    history::{
        export::export_history,
        ledger::UnsettledCall,
        transcript::{Role, TranscriptEntry, TranscriptToolCall, read_transcript},
    },
    overrides::{Overrides, ThinkingLevel},
    send_options::{IfBusy, SendOptions},
    session::subscribers::StepStream,
    state::State,
    step::{
        Citations, Diff, Origin, PermissionRequest, PlanEntry, Source, Step, StepKind, TextRange,
        ToolCall, ToolResult, ToolStatus, TurnEnd, TurnStatus, Usage,
    },
    sync::CancelSignal,
    tools::{
        Tool,
        context::ToolContext,
        gate::{Rule, Verdict},
        hooks::{Hooks, Prompt},
    },
};
