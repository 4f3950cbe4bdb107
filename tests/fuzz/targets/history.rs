//! Any bytes are refused as a history, or give a conversation in which everything works.
#![no_main]

use mock_gemini::Protocol;
use serde_json::json;
use turnkeep::{
    AnswerOptions, ErrorKind, SendOptions, read_transcript,
    store::{MemoryStore, Store},
};
use turnkeep_fuzz::{Script, assert_reopens, config, open, pick_protocol, play, run, take_turn};

libfuzzer_sys::fuzz_target!(|input: &[u8]| run(async {
    // Each reply and its results are encoded for one protocol, and the length picks it.
    let protocol = pick_protocol(input.len());
    // One call to the guarded tool, so that the judge and the ledger read the history too.
    let call = match protocol {
        Protocol::GenerateContent => PART,
        Protocol::Interactions => STEP,
        Protocol::ChatCompletions => CHUNK,
        Protocol::Messages => BLOCK,
    };
    let script = Script::new(call.as_bytes(), 0);
    let agent = match open(&script, config(protocol).history(input)).await {
        Ok(agent) => agent,
        Err(error) => {
            assert!([ErrorKind::Corrupt, ErrorKind::NewerFormat].contains(&error.kind()));
            return;
        }
    };
    let transcript = read_transcript(input).unwrap();
    serde_json::to_string(&transcript).unwrap();
    assert_reopens(&agent);

    // An import has no question open and no yes unspent, so those are tried on a stored copy.
    let store = MemoryStore::new();
    store.replace("stored", None, input).await.unwrap();
    let stored = open(&script, config(protocol).id("stored").store(store)).await.unwrap();
    if let Ok(Some(turn)) = stored.resume() {
        play(turn).await;
    }
    for (place, question) in stored.pending().into_iter().enumerate().take(3) {
        let options = question.approver.into_iter().fold(AnswerOptions::new(), AnswerOptions::r#as);
        if let Ok(turn) = stored.answer(&question.id, place != 1, options) {
            play(turn).await;
        }
    }
    assert_reopens(&stored);
    if let Some(message) = transcript.iter().find(|entry| entry.id.is_some()) {
        let options = message.id.iter().fold(SendOptions::new(), SendOptions::id);
        if let Ok(turn) = stored.chat_with(&*message.text, options) {
            play(turn).await;
        }
        if let Ok(turn) = stored.regenerate(message.turn, SendOptions::new()) {
            play(turn).await;
        }
        assert_reopens(&stored);
    }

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
const CHUNK: &str = r#"data: {"choices":[{"finish_reason":"tool_calls","delta":{"tool_calls":
data: [{"index":0,"id":"c","function":{"name":"book","arguments":"{}"}}]}}]}"#;
const BLOCK: &str = r#"data: {"type":"content_block_start","index":0,
data: "content_block":{"type":"tool_use","id":"c","name":"book","input":{}}}

data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#;
