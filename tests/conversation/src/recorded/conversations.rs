//! Given the recorded replies and tool results, we send the follow-ups that the recorded client did.

use std::{
    collections::{BTreeMap, VecDeque},
    future,
    sync::Mutex,
};

use mock_gemini::Mock;
use serde_json::{Value, json};
use turnkeep::Tool;

use super::{
    client,
    corpus::{Corpus, Exchange},
    list,
    parts::{self, CALL, SIGNATURE},
    reading::Reading,
    report, text,
};
use crate::support::generate_content;

const EXPECTED_CONVERSATIONS: usize = 19;
const RESULT: &str = "functionResponse";

#[tokio::test(start_paused = true)]
#[ignore = "needs TURNKEEP_RECORDED"]
async fn every_follow_up_carries_what_the_recorded_one_did() {
    let Corpus { conversations, .. } = Corpus::load();
    let count = conversations.len();
    assert!(count >= EXPECTED_CONVERSATIONS, "{count} conversations of {EXPECTED_CONVERSATIONS}");
    let follow_ups: usize = conversations.iter().map(|exchanges| exchanges.len() - 1).sum();

    let mut failed = Vec::new();
    for exchanges in conversations {
        let file = exchanges[0].response.file.clone();
        if tokio::spawn(replay(exchanges)).await.is_err() {
            failed.push(file);
        }
    }
    assert!(failed.is_empty(), "{} failed, which begin with:\n{}", failed.len(), failed.join("\n"));
    report(&format!("replayed {count} conversations, with {follow_ups} follow-up requests"));
}

async fn replay(exchanges: Vec<Exchange>) {
    let recorded: Vec<_> = exchanges.iter().map(|exchange| gist(&exchange.request)).collect();
    let mock = Mock::new();
    exchanges.iter().for_each(|exchange| mock.push(exchange.response.reply()));
    let agent =
        client::open(&mock, generate_content(), tools(recorded.last().unwrap()), None).await;

    // Each turn uses up the exchanges of its tool rounds too.
    let mut next = 0;
    while let Some(request) = recorded.get(next) {
        if next > 0 && *request == recorded[next - 1] {
            // The recorded client threw a reply away and asked again.
            agent.rewind(agent.transcript().last().unwrap().turn).await.unwrap();
        }
        let prompt = request.last().unwrap()["text"].as_str().expect("the turn ended too early");
        let end = agent.chat(prompt).unwrap().result().await;
        assert_eq!(mock.violations(), [""; 0]);
        next = mock.requests().len();
        let ending = Reading::of(&exchanges[next - 1].response.events).ending();
        assert_eq!((end.status, end.error.map(|error| error.kind())), ending);
    }
    for (index, (ours, theirs)) in mock.requests().iter().zip(&recorded).enumerate() {
        assert_eq!(gist(&ours.json), *theirs, "request {}", index + 1);
    }
    agent.shutdown().await.unwrap();
}

/// Tools that each give their recorded results, in order.
fn tools(gist: &[Value]) -> impl Iterator<Item = Tool> {
    let mut results = BTreeMap::<_, VecDeque<_>>::new();
    for part in gist.iter().filter(|part| part.get("resultOf").is_some()) {
        let result = match part["isError"] == true {
            true => Err(text(&part["value"]).into()),
            false => Ok(part["value"].clone()),
        };
        results.entry(text(&part["resultOf"])).or_default().push_back(result);
    }
    results.into_iter().map(|(name, results)| {
        let results = Mutex::new(results);
        Tool::new(name, "A recorded tool", json!({"type": "object"}), move |_, _| {
            future::ready(results.lock().unwrap().pop_front().expect("a recorded result"))
        })
    })
}

/// The parts of a request's contents, without what differs from client to client.
fn gist(request: &Value) -> Vec<Value> {
    let mut gist = Vec::new();
    for content in list(&request["contents"]) {
        let parts: Vec<_> = list(&content["parts"]).iter().map(in_camel_case).collect();
        for part in parts::canonical(&parts) {
            let Some(mut entry) = substance(&part) else { continue };
            entry["role"] = content["role"].clone();
            // Some clients send a signature back in the URL-safe alphabet.
            entry[SIGNATURE] = text(&part[SIGNATURE]).replace('+', "-").replace('/', "_").into();
            gist.push(entry);
        }
    }
    gist
}

fn substance(part: &Value) -> Option<Value> {
    if let Some(call) = part.get(CALL) {
        Some(json!({"call": call["name"], "args": call["args"]}))
    } else if let Some(result) = part.get(RESULT) {
        let response = result["response"].as_object().unwrap();
        assert_eq!(response.len(), 1, "a result is wrapped in one field");
        let (wrapper, value) = response.iter().next().unwrap();
        Some(json!({"resultOf": result["name"], "value": value, "isError": wrapper == "error"}))
    } else if let Some(words) = part.get("text") {
        Some(json!({"text": words, "thought": part["thought"]}))
    } else {
        // The recorded client rebuilds these, so only their ids and signatures are the server's.
        // Any other part is a file after a result. We send those differently, so it is skipped.
        let kind =
            ["toolCall", "toolResponse"].into_iter().find(|kind| part.get(kind).is_some())?;
        Some(json!({kind: part[kind]["id"]}))
    }
}

/// Only the part's own keys: those of arguments and results are data.
fn in_camel_case(part: &Value) -> Value {
    let fields = part.as_object().unwrap().iter().map(|(key, value)| {
        let key = match key.as_str() {
            "function_call" => CALL,
            "function_response" => RESULT,
            "thought_signature" => SIGNATURE,
            key => key,
        };
        (key, value.clone())
    });
    fields.collect()
}
