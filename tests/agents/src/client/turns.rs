//! Prompts, updates and cancels, and input that is malformed.

use serde_json::json;
use test_support::{chunk, soon};
use tokio::join;
use turnkeep::{
    Diff, ErrorKind, Media,
    acp::{Block, CallStatus, Error, StopReason, Update},
};

use super::{Pair, id};

#[tokio::test]
async fn one_session_does_not_wait_for_another() {
    let mut pair = Pair::ready().await;
    let (slow, slow_prompt) = pair.prompt("a").await;
    assert_eq!(slow_prompt["params"]["prompt"], json!([{"type": "text", "text": "Hi"}]));
    pair.open(json!({"sessionId": "b"})).await;
    let (quick, quick_prompt) = pair.prompt("b").await;

    pair.agent.say("a", "One").await;
    pair.agent.say("b", "Two").await;
    pair.agent.end_turn(&quick_prompt, "end_turn").await;
    quick.await.unwrap().unwrap();
    assert_eq!(pair.seen(), ["a: One", "b: Two", "b: end_turn"]);

    pair.agent.end_turn(&slow_prompt, "max_tokens").await;
    pair.agent.say("a", "Late").await;
    slow.await.unwrap().unwrap();
    pair.agent.sync().await;
    assert_eq!(pair.seen(), ["a: max_tokens", "a: Late"]);
}

#[tokio::test]
async fn an_unknown_or_busy_session_takes_no_prompt() {
    let mut pair = Pair::ready().await;
    let unknown = pair.client.prompt(&id("z"), "Hi").await.unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::InvalidInput);

    // The agent is still at work on a turn that nobody waits for.
    let (turn, prompt) = pair.prompt("a").await;
    turn.abort();
    assert!(turn.await.is_err());
    assert_eq!(pair.client.prompt(&id("a"), "More").await, Err(Error::Busy));
    pair.agent.end_turn(&prompt, "end_turn").await;
    pair.agent.sync().await;
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn content_that_the_agent_does_not_take_is_not_sent() {
    let mut pair = Pair::ready().await;
    for mime_type in ["image/png", "audio/wav", "application/pdf"] {
        let content = vec![Media::inline(mime_type, "x").into()];
        let error = pair.client.prompt_with(&id("a"), content).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_cancel_follows_its_prompt_and_the_session_lives() {
    let (mut pair, session) = (Pair::ready().await, id("a"));
    let agent = async {
        let prompt = pair.agent.expect("session/prompt").await;
        assert_eq!(pair.agent.expect("session/cancel").await["params"], json!({"sessionId": "a"}));
        pair.agent.end_turn(&prompt, "cancelled").await;
    };
    let (turn, cancel, ()) =
        join!(biased; pair.client.prompt(&session, "Hi"), pair.client.cancel(&session), agent);
    assert_eq!((turn, cancel), (Ok(()), Ok(())));
    assert_eq!(pair.seen(), ["a: cancelled"]);

    pair.client.cancel(&session).await.unwrap();
    pair.agent.expect("session/cancel").await;
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn an_error_in_answer_to_a_cancel_is_still_a_cancelled_turn() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    pair.client.cancel(&id("a")).await.unwrap();
    pair.agent.fail(&prompt, json!({"code": -32603, "message": "AbortError"})).await;
    turn.await.unwrap().unwrap();
    assert_eq!(pair.seen(), ["a: cancelled"]);
}

#[tokio::test]
async fn a_failed_prompt_keeps_the_agents_error_and_the_session() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    let body = json!({"error": {"message": "Slow down"}}).to_string();
    pair.agent.fail(&prompt, json!({"code": 429, "message": body, "data": [1]})).await;

    let failure = turn.await.unwrap().unwrap_err();
    let Error::Refused { error, .. } = failure.clone() else { panic!("{failure}") };
    assert_eq!((error.code, &error.message, error.data()), (429, &body, Some(&json!([1]))));
    let message = "the agent could not answer: Slow down (code 429)";
    assert_eq!(turnkeep::Error::from(failure), turnkeep::Error::new(ErrorKind::RateLimit, message));
    assert_eq!(pair.seen(), ["a: RateLimit"]);
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_malformed_reply_ends_the_turn() {
    let mut pair = Pair::ready().await;
    for mut reply in [json!({"error": "no"}), json!({"result": {}}), json!({})] {
        let (turn, prompt) = pair.prompt("a").await;
        reply["id"] = prompt["id"].clone();
        pair.agent.send(reply).await;
        assert_eq!(turn.await.unwrap().unwrap_err().kind(), ErrorKind::Protocol);
    }
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn noise_is_skipped_and_not_answered() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    pair.agent
        .write(b"Loaded credentials.\n\n\r\n\xff\xfe\n{\"level\":1}\n[1]\n42\n{\"cut\\")
        .await;
    pair.agent.write("\n\\ud83d\\é\n\u{feff}").await;
    pair.agent.say("a", "Hello").await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    turn.await.unwrap().unwrap();
    assert_eq!(pair.seen(), ["a: Hello", "a: end_turn"]);
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_message_with_a_broken_character_is_kept() {
    let mut pair = Pair::ready().await;
    let params = json!({"sessionId": "a", "update": chunk("@")});
    let line = json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string();
    let (start, end) = line.split_once('@').unwrap();
    for text in [&b"caf\xe9"[..], br"\ud83d\ude00 \\ud83d \ud83d"] {
        pair.agent.write([start.as_bytes(), text, end.as_bytes(), b"\r\n"].concat()).await;
    }
    pair.agent.sync().await;
    assert_eq!(pair.seen(), ["a: caf\u{fffd}", "a: 😀 \\ud83d \u{fffd}"]);
}

#[tokio::test]
async fn unknown_updates_are_kept_and_unknown_requests_are_declined() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    let weather = json!({"sessionUpdate": "weather", "sky": "clear"});
    pair.agent.update("a", weather.clone()).await;
    let call =
        json!({"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "fly", "status": "aloft"});
    pair.agent.update("a", call).await;
    pair.agent.send(json!({"method": "vendor/notify", "params": {"sessionId": "a"}})).await;
    pair.agent
        .send(json!({"id": 7, "method": "fs/read_text_file", "params": {"sessionId": "a"}}))
        .await;
    assert_eq!(pair.agent.next().await.unwrap()["error"]["code"], -32601);
    pair.agent.end_turn(&prompt, "bored").await;
    turn.await.unwrap().unwrap();

    let mut next = || pair.updates.try_recv().unwrap().update;
    assert_eq!(next(), Update::Other(weather));
    let Update::ToolCall(call) = next() else { panic!() };
    assert_eq!(
        (call.kind, call.status),
        (Some("fly".into()), Some(CallStatus::Other("aloft".into())))
    );
    let Update::TurnEnded(Ok(outcome)) = next() else { panic!() };
    assert_eq!(outcome.stop_reason, StopReason::Other("bored".into()));
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn known_updates_and_the_gemini_clis_extras_are_read() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    let mut retried = chunk("Anew");
    retried["_meta"] = json!({"retry": true, "reset": true});
    let content = json!([
        {"type": "diff", "path": "/f", "newText": "new"},
        {"type": "content", "content": {"type": "text", "text": "Done"}},
    ]);
    for update in [
        retried,
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "content": content}),
        json!({"sessionUpdate": "plan", "entries": [{"content": "Read", "status": "pending"}]}),
        json!({"sessionUpdate": "usage_update", "used": 90, "size": 1000}),
    ] {
        pair.agent.update("a", update).await;
    }
    let usage =
        json!({"inputTokens": 100, "outputTokens": 20, "thoughtTokens": 7, "totalTokens": 120});
    pair.agent.reply(&prompt, json!({"stopReason": "end_turn", "usage": usage, "_meta": 1})).await;
    turn.await.unwrap().unwrap();

    let mut next = || pair.updates.try_recv().unwrap().update;
    assert!(matches!(next(), Update::Message(chunk) if chunk.reset));
    let Update::ToolCallUpdate(call) = next() else { panic!() };
    assert_eq!(call.diffs, [Diff::new("/f", None, "new".into())]);
    assert_eq!(call.content, [Block::from("Done")]);
    assert!(matches!(next(), Update::Plan(tasks) if tasks[0].text == "Read"));
    assert!(matches!(next(), Update::Usage { used: 90, size: 1000, .. }));
    let Update::TurnEnded(Ok(outcome)) = next() else { panic!() };
    let usage = outcome.usage.unwrap();
    assert_eq!((usage.prompt_tokens, usage.total_tokens, usage.context_tokens), (100, 127, 90));
    assert_eq!(outcome.raw["_meta"], 1);
}

#[tokio::test]
async fn the_end_of_input_fails_every_call_and_closes_the_receivers() {
    let mut pair = Pair::ready().await;
    let (turn, _) = pair.prompt("a").await;
    let Pair { client, mut updates, mut requests, mut agent } = pair;
    let (opening, ()) = join!(client.new_session(super::CWD), async move {
        agent.expect("session/new").await;
        agent.say("a", "Last words").await;
    });

    assert!(matches!(opening, Err(Error::Transport(_))));
    assert!(matches!(turn.await.unwrap(), Err(Error::Transport(_))));
    assert!(matches!(client.cancel(&id("a")).await, Err(Error::Transport(_))));
    assert_eq!(super::outline(&updates.recv().await.unwrap()), "a: Last words");
    assert_eq!(super::outline(&updates.recv().await.unwrap()), "a: Network");
    assert!(soon(updates.recv()).await.is_none() && soon(requests.recv()).await.is_none());
}

#[tokio::test]
async fn dropping_the_connection_ends_the_agents_input() {
    let Pair { client, mut updates, mut agent, .. } = Pair::ready().await;
    drop(client);
    assert_eq!(agent.next().await, None);
    assert!(soon(updates.recv()).await.is_none());
}

#[tokio::test]
async fn a_message_is_found_behind_log_text_but_not_inside_a_log() {
    let mut pair = Pair::ready().await;
    let (turn, prompt) = pair.prompt("a").await;
    let quoted = json!({"jsonrpc": "2.0", "id": prompt["id"], "result": {}});
    pair.agent.write(format!("{}\nno \"jsonrpc\" here\n", json!({"log": quoted}))).await;
    for noise in ["Loading...", r#"{"id":1} {oops "#] {
        pair.agent.write(noise).await;
        pair.agent.say("a", "Hello").await;
    }
    pair.agent.write("Done").await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    turn.await.unwrap().unwrap();
    assert_eq!(pair.seen(), ["a: Hello", "a: Hello", "a: end_turn"]);
}

#[tokio::test]
async fn a_message_that_cannot_be_decoded_ends_the_turn() {
    let deep = "[".repeat(130) + &"]".repeat(130);
    let deep = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"m","params":{deep}}}"#);
    for line in [&deep, r#"Log {"jsonrpc":"2.0","id":"#, r#"{"jsonrpc":"2.0","method":1}"#] {
        let mut pair = Pair::ready().await;
        let (turn, _) = pair.prompt("a").await;
        pair.agent.write(format!("{line}\n")).await;
        assert_eq!(turn.await.unwrap().unwrap_err().kind(), ErrorKind::Protocol);
    }
}
