//! Real traffic from other projects' recordings, replayed through a connection.
//!
//! `TURNKEEP_RECORDED` names the folder. These tests are ignored by default.

mod bodies;
mod body;
mod citations;
mod client;
mod conversations;
mod corpus;
mod interaction;
mod parts;
mod providers;
mod reading;

use std::io::{self, Write};

use serde_json::Value;

/// How many ways each body is split into pieces, besides being sent whole.
const SPLITS: u64 = 6;
const NEXT_ANSWER: &str = "The answer after the recorded one.";

/// Prints past the test harness, which would hide a `println!` from a test that passes.
fn report(line: &str) {
    io::stderr().write_all(format!("\nrecorded traffic: {line}\n").as_bytes()).unwrap();
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The API leaves out a zero.
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
