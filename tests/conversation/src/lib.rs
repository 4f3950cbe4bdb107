//! Whole conversations, through the public API only.
#![cfg(test)]

mod cancel;
mod compaction;
mod decisions;
mod format;
mod gate;
mod history;
mod poison;
mod recorded;
mod recovery;
mod reentrancy;
mod requests;
mod retries;
mod scheduling;
mod settings;
mod storage;
mod streams;
mod subscribers;
mod support;
mod tools;
