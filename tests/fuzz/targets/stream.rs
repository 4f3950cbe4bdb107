//! Whatever the servers send, the turn ends, its history reopens, and the next turn works.
//!
//! An input is a byte of settings, a byte for the size of chunks, and then a [`Script`].
#![no_main]

use std::time::Duration;

use serde_json::json;
use turnkeep::TurnStatus;
use turnkeep_fuzz::{Script, assert_reopens, config, open, pick_protocol, run, take_turn};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(async {
    let [settings, chunk_size, responses @ ..] = input else { return };
    let protocol = |bit: u8| pick_protocol(usize::from(settings >> bit));

    let mut first = config(protocol(0)).stall_timeout(Duration::from_secs(1));
    if settings & 0x40 != 0 {
        first = first.response_schema(json!({"type": "object"}));
    }
    let script = Script::new(responses, *chunk_size);
    let agent = open(&script, first).await.unwrap();
    // The second can have the first's reply rejected, and so repaired.
    for _ in 0..2 {
        take_turn(&agent).await.unwrap();
        assert_reopens(&agent);
    }

    script.clear();
    let again = config(protocol(2)).history(agent.history_bytes().unwrap());
    let end = take_turn(&open(&script, again).await.unwrap()).await.unwrap();
    assert_eq!(end.status, TurnStatus::Done, "{end:?}");
}));
