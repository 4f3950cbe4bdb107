//! After a recorded reply, we send it back as the recorded client did.

use std::collections::BTreeSet;

use super::{
    corpus::{self, Exchange},
    reading::{Reading, parse_arguments},
};
use crate::{
    recorded::{client, list, report, text},
    support::*,
};

const EXPECTED_FOLLOW_UPS: usize = 30;

#[tokio::test(start_paused = true)]
#[ignore = "needs TURNKEEP_RECORDED"]
async fn every_follow_up_carries_what_the_recorded_one_did() {
    let (mut count, mut failed) = (0, Vec::new());
    for exchanges in corpus::load() {
        for pair in exchanges.windows(2) {
            let (before, after) = (pair[0].clone(), pair[1].clone());
            let [old, new] = [&before, &after].map(|it| list(&it.request["messages"]));
            // The client asked anew, or wrote a reply of its own in place of a failed one.
            if new.len() <= old.len() || Reading::of(&before).failure().is_some() {
                continue;
            }
            let theirs = new[old.len()..].to_vec();
            count += 1;
            if tokio::spawn(replay(before, theirs)).await.is_err() {
                failed.push(after.file);
            }
        }
    }
    assert!(failed.is_empty(), "{} failed:\n{}", failed.len(), failed.join("\n"));
    assert!(count >= EXPECTED_FOLLOW_UPS, "{count} follow-ups of {EXPECTED_FOLLOW_UPS}");
    report(&format!("compared {count} follow-up requests of other providers"));
}

/// `theirs` are the messages that the recorded client added after `exchange`.
async fn replay(exchange: Exchange, theirs: Vec<Value>) {
    let (mock, calls) = (Mock::new(), Reading::of(&exchange).calls());
    mock.push(exchange.reply());
    mock.respond_with(|_| Reply::text("OK"));
    let names = BTreeSet::from_iter(calls.iter().map(|call| text(&call[1])));
    let results = results(&theirs);
    let tools = names.into_iter().map(|name| {
        let results = results.clone();
        tool(name, move |_, context| {
            let (_, output) = results.iter().find(|(id, _)| id == context.call_id()).unwrap();
            std::future::ready(Ok(json!(output)))
        })
    });
    let agent = client::open(&mock, exchange.config(), tools, None).await;
    for message in ["Hello", "And then?"] {
        assert_eq!(agent.chat(message).unwrap().result().await.error, None);
    }
    assert_eq!(mock.violations(), [""; 0]);

    let request = mock.requests().remove(1);
    let ours = &list(&request.json["messages"])[1..];
    assert_eq!(gist(&ours[0]), gist(&theirs[0]));
    assert_eq!(self::results(ours), results);
    agent.shutdown().await.unwrap();
}

/// The id and the text of each result in `messages`.
fn results(messages: &[Value]) -> Vec<(String, String)> {
    let holders = messages.iter().flat_map(|it| [it].into_iter().chain(list(&it["content"])));
    let result = |holder: &Value| {
        let id = holder.get("tool_call_id").or(holder.get("tool_use_id"))?;
        Some((text(id).into(), words(&holder["content"])))
    };
    holders.filter_map(result).collect()
}

/// A reply, without what differs from client to client.
fn gist(reply: &Value) -> Value {
    let call = |call: &Value| {
        let args = parse_arguments(text(&call["function"]["arguments"]));
        json!([call["id"], call["function"]["name"], args])
    };
    let detail =
        |it: &Value| json!(["type", "id", "data", "text", "signature"].map(|key| &it[key]));
    // One client moves Groq's thoughts into the text.
    let said = words(&reply["content"]);
    let moved = said.strip_prefix("<think>\n").and_then(|rest| rest.split_once("\n</think>"));
    let (reasoning, said) = moved.unwrap_or((text(&reply["reasoning"]), &said));
    let blocks = list(&reply["content"]).iter().filter(|block| block["type"] != "text");
    json!({
        "role": reply["role"],
        "text": said,
        "blocks": Vec::from_iter(blocks),
        "calls": Vec::from_iter(list(&reply["tool_calls"]).iter().map(call)),
        "reasoning": reasoning,
        "reasoning_content": text(&reply["reasoning_content"]),
        "reasoning_details": Vec::from_iter(list(&reply["reasoning_details"]).iter().map(detail)),
    })
}

/// A string, or the text of a list of blocks.
fn words(content: &Value) -> String {
    list(content).iter().map(|block| text(&block["text"])).chain([text(content)]).collect()
}
