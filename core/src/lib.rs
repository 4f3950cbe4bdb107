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
pub mod backend;
mod config;
mod gate;
mod gemini_connection;
mod history;
pub mod host;
mod judges;
mod model;
mod peer;
mod providers;
#[doc(hidden)]
pub mod salvage;
mod session;
#[doc(hidden)]
pub mod sharing;
#[doc(hidden)]
pub mod spec;
pub mod store;
mod types;
#[cfg(feature = "typescript")]
#[doc(hidden)]
pub mod typescript;
mod util;
#[doc(hidden)]
pub mod view;

/// For implementing this crate's async traits.
pub use async_trait::async_trait;

pub use crate::gate::flow;
#[doc(hidden)]
pub use crate::{types::attachment, util::json};

// The `turnkeep` crate lists these too.
pub use crate::{
    agent::{Agent, TextStream, Turn, TurnHandle},
    config::Config,
    gate::{
        decisions::{
            DecisionScope, Decisions, Round,
            answer::Answer,
            model::{Answers, DecisionModel, DecisionRequest, MockDecisionModel},
            question::{Decision, Question},
        },
        flow::confirmed,
        hooks::{Hooks, Prompt},
        policy::{Rule, Verdict},
        state::State,
        tools::{Tool, context::ToolContext},
    },
    gemini_connection::GeminiConnection,
    history::{
        export::export_history,
        judged::conversation::{Conversation, Line, Speaker},
        ledger::UnsettledCall,
        questions::PendingQuestion,
        transcript::{Role, TranscriptEntry, TranscriptToolCall, read_transcript},
    },
    model::{
        compaction::Compaction, endpoint::Credential, judge::GeminiChatDecisionModel, retry::Retry,
        settings::BuiltinTool,
    },
    providers::{
        choice::ProviderKind,
        gemini::{Api, decisions_api::GeminiDecisionModel},
    },
    session::{
        connection::Connection,
        send_options::{AnswerOptions, IfBusy, SendOptions},
        subscribers::StepStream,
    },
    types::{
        content::{Content, Media, Part},
        error::{Error, ErrorKind, Result},
        judgement::{Judgement, Outcome},
        overrides::{Overrides, ThinkingLevel},
        report::{Admission, Authority, DecisionReport, Ruling},
        step::{
            Citations, Diff, ModelCall, Origin, PermissionRequest, PlanEntry, Purpose, Source,
            Step, StepKind, TextRange, ToolCall, ToolResult, ToolStatus, TurnEnd, TurnStatus,
            Usage,
        },
    },
    util::sync::{BoxError, CancelSignal},
};
