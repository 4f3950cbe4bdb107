//! Runs the other tests of this binary once more, on Interactions.
//!
//! That takes a second process, and saves compiling every scenario twice. To run one of them alone:
//! `TURNKEEP_TEST_API=interactions cargo test -p conversation-tests NAME`.

use std::{env, process::Command};

use crate::support::*;

/// These choose their API themselves.
const LEFT_OUT: [&str; 3] = ["interactions::", "recorded::", "simulation::"];

#[test]
fn every_scenario_passes_on_interactions_too() {
    let run = Command::new(env::current_exe().unwrap())
        .env(API_VARIABLE, "interactions")
        .args(LEFT_OUT.iter().flat_map(|module| ["--skip", module]))
        .output()
        .unwrap();
    let [report, errors] = [&run.stdout, &run.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(run.status.success(), "with {API_VARIABLE}=interactions:\n{report}{errors}");
    assert!(report.contains("summaries_and_chat_judges ... ok"), "{report}");
}
