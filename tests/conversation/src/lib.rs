//! Whole conversations, through the public API only.
#![cfg(any(test, doctest))]

mod attachments;
mod cancel;
mod compaction;
mod cuts;
mod decisions;
mod evidence;
mod export;
mod format;
mod gate;
mod history;
mod interactions;
mod leaks;
mod limits;
mod poison;
mod providers;
mod questions;
mod quotas;
mod recorded;
mod recovery;
mod reentrancy;
mod requests;
mod retries;
mod scheduling;
mod schemas;
mod secrets;
mod settings;
mod simulation;
mod state;
mod storage;
mod streams;
mod structured;
mod subscribers;
mod support;
mod tools;
mod versions;

/// The Rust in the manual, as doctests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/decisions.md")]
#[doc = include_str!("../../../docs/agents.md")]
mod manual {}
