//! Any bytes are refused as a history, or give a conversation in which everything works.
#![no_main]

use serde_json::json;
use turnkeep::{Api, ErrorKind, read_transcript};
use turnkeep_fuzz::{Script, assert_reopens, config, open, run, take_turn};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(async {
    // Each reply and its results are encoded for one API, and the length picks it.
    let api = [Api::GenerateContent, Api::Interactions][input.len() % 2];
    // One call to the guarded tool, so that the judge and the ledger read the history too.
    let script = Script::new(if api == Api::Interactions { STEP } else { PART }.as_bytes(), 0);
    let agent = match open(&script, config(api).history(input)).await {
        Ok(agent) => agent,
        Err(error) => {
            assert!([ErrorKind::Corrupt, ErrorKind::NewerFormat].contains(&error.kind()));
            return;
        }
    };
    let transcript = read_transcript(input).unwrap();
    serde_json::to_string(&transcript).unwrap();
    assert_reopens(&agent);

    if let Some(call) = agent.unsettled().first() {
        // Of two runs with one id, only the later can be settled.
        let _ = agent.settle(&call.id, Ok(json!("done"))).await;
    }
    let _ = take_turn(&agent).await;
    agent.compact().await.unwrap();
    assert_reopens(&agent);

    if let Some(entry) = transcript.get(transcript.len() / 2) {
        // What comes before the first turn cannot be rewound to.
        let _ = agent.rewind(entry.turn).await;
        let _ = take_turn(&agent).await;
        assert_reopens(&agent);
    }

    agent.clear_history().unwrap();
    if let Err(error) = take_turn(&agent).await {
        // A clear keeps the count.
        assert!(error.message().contains("turn numbers"), "{error}");
    }
    assert_reopens(&agent);
}));

const PART: &str = r#"data: {"candidates":[{"content":{"parts":[{"functionCall":{"name":"book"}}]},"finishReason":"STOP"}]}"#;
const STEP: &str = r#"data: [{"event_type":"step.start","step":{"type":"function_call","name":"book"}},
data: {"event_type":"interaction.completed","interaction":{"status":"completed"}}]"#;
