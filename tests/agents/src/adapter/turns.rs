//! An agent's turns: their steps, their endings, and the process behind them.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use test_support::{members, until_gone};
use turnkeep::{Content, ErrorKind, Media, TurnStatus};

use super::*;

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[tokio::test]
async fn updates_become_steps_whatever_else_is_on_stdout() {
    let mut pair = Pair::new(Config::new()).await;
    let (turn, prompt) = pair.begin("Hi").await;
    let agent = &mut pair.agent;
    agent.write(b"Loaded credentials\n\n\xff\xfe\n").await;
    update(agent, "user_message_chunk", json!({"content": text("Hi")})).await;
    update(agent, "agent_thought_chunk", json!({"content": text("Hm")})).await;
    update(agent, "plan", json!({"entries": [{"content": "Fix", "status": "pending"}]})).await;
    let diff = json!({"type": "diff", "path": "/a", "newText": "new"});
    let call = json!({"toolCallId": "1", "kind": "edit", "title": "Edit a", "content": [diff]});
    update(agent, "tool_call", call).await;
    let progress = json!([{"type": "content", "content": text("half")}]);
    update(agent, "tool_call_update", json!({"toolCallId": "1", "content": progress})).await;
    let done = json!({"toolCallId": "1", "status": "completed", "rawOutput": {"lines": 1}});
    update(agent, "tool_call_update", done).await;
    let orphan = json!({"toolCallId": "2", "kind": "dance", "status": "failed"});
    update(agent, "tool_call_update", orphan).await;
    update(agent, "weather", json!({})).await;
    agent.send(json!({"id": "v", "method": "vendor/ping", "params": {}})).await;
    assert_eq!(agent.next().await.unwrap()["error"]["code"], -32601);
    agent.say("b", "Another session's").await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA"});
    update(agent, "agent_message_chunk", json!({"content": image})).await;
    agent.say("a", "Fixed").await;
    update(agent, "usage_update", json!({"used": 70, "size": 1000})).await;
    let usage = json!({"inputTokens": 60, "outputTokens": 10});
    agent.reply(&prompt, json!({"stopReason": "end_turn", "usage": usage})).await;

    let end = end(&turn).await;
    assert_eq!((&*end.text, end.usage.total_tokens), ("Fixed", 70));
    assert_eq!(end.usage.context_tokens, 70);
    let expected = "(Hm), plan Fix pending, call acp:edit, update - 1, update half 0, result Ok, \
                    call acp:other, result Error, other weather, image/png, Fixed, Done";
    assert_eq!(outline(turn).await.join(", "), expected);
    assert_eq!(pair.chat.transcript()[1].tool_calls[0].output, json!({"lines": 1}));
}

#[tokio::test]
async fn an_id_that_is_used_again_is_another_call() {
    let mut pair = Pair::new(Config::new()).await;
    pair.turn(async |agent| {
        for status in ["completed", "failed"] {
            update(agent, "tool_call", json!({"toolCallId": "1", "status": status})).await;
        }
    })
    .await;
    pair.turn(async |agent| report(agent, "1", "completed").await).await;
    assert_eq!(statuses(&pair.chat), [ToolStatus::Ok, ToolStatus::Error, ToolStatus::Ok]);
}

#[tokio::test]
async fn a_reset_withdraws_the_text_since_the_last_call() {
    let mut pair = Pair::new(Config::new()).await;
    let steps = pair.turn(async |agent| {
        agent.say("a", "Kept").await;
        report(agent, "1", "completed").await;
        agent.say("a", "Hel").await;
        let again = json!({"content": text("Hello"), "_meta": {"reset": true}});
        update(agent, "agent_message_chunk", again).await;
    });
    assert_eq!(steps.await[3..], ["Hel", "withdrawn", "Hello", "Done"]);
    assert_eq!(texts(&pair.chat), ["Hi", "Kept", "Hello"]);
}

#[tokio::test]
async fn stop_reasons_become_statuses() {
    let mut pair = Pair::new(Config::new()).await;
    for (reason, status) in [
        ("max_tokens", TurnStatus::Truncated),
        ("max_turn_requests", TurnStatus::Truncated),
        ("refusal", TurnStatus::Blocked),
        ("cancelled", TurnStatus::Cancelled),
        ("sunset", TurnStatus::Done),
    ] {
        let (turn, prompt) = pair.begin("Hi").await;
        pair.agent.end_turn(&prompt, reason).await;
        assert_eq!(end(&turn).await.status, status, "{reason}");
    }
}

#[tokio::test]
async fn an_api_error_fails_only_its_turn_and_can_be_read() {
    let mut pair = Pair::new(Config::new()).await;
    let (turn, prompt) = pair.begin("Hi").await;
    let body = json!({"error": {"code": 429, "message": "Slow down"}}).to_string();
    pair.agent.fail(&prompt, json!({"code": 429, "message": body})).await;
    let error = end(&turn).await.error.unwrap();
    assert_eq!(error.kind(), ErrorKind::RateLimit);
    assert!(error.message().ends_with(": Slow down (code 429)"), "{error}");
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn media_that_the_agent_does_not_take_fails_the_turn() {
    let mut pair = Pair::new(Config::new()).await;
    let content = Content::from("Look").with(Media::inline("image/png", b"png"));
    let error = end(&pair.chat.chat(content).unwrap()).await.error.unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains("leave the image out"), "{error}");
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_trigger_waits_for_the_end_of_the_turn() {
    let mut pair = Pair::new(Config::new()).await;
    let (_turn, prompt) = pair.begin("Hi").await;
    pair.chat.send_trigger("The build broke".into()).await.unwrap();
    pair.agent.end_turn(&prompt, "end_turn").await;
    let prompt = pair.agent.expect("session/prompt").await;
    let event = "[Event from the application, not from the user]\nThe build broke";
    assert_eq!(prompt["params"]["prompt"], json!([text(event)]));
}

#[tokio::test]
async fn what_comes_late_from_a_cancelled_turn_stays_out_of_the_next() {
    let mut pair = Pair::new(Config::new()).await;
    let (mut turn, prompt) = pair.begin("Count").await;
    pair.agent.say("a", "One").await;
    report(&mut pair.agent, "1", "in_progress").await;
    until(&mut turn, "call acp:other").await;
    turn.cancel();
    pair.agent.expect("session/cancel").await;
    assert_eq!(outline(turn).await, ["result Unknown", "Cancelled"]);

    let finish = async |agent: &mut Scripted| {
        agent.expect("session/cancel").await;
        agent.say("a", "Two").await;
        agent.end_turn(&prompt, "cancelled").await;
    };
    assert_eq!(pair.answer(finish, "Hello").await, ["Hello", "Done"]);
    assert_eq!(texts(&pair.chat), ["Count", "One", "Hi", "Hello"]);
}

async fn restart(agent: &mut Scripted) {
    agent.initialize(json!({"loadSession": true})).await;
    assert_eq!(agent.serve("session/load", json!({})).await["sessionId"], "a");
}

#[tokio::test]
async fn an_agent_that_never_honours_a_cancel_is_replaced() {
    let mut pair = Pair::new(Config::new()).await;
    let (first, (turn, _)) = (pair.script.pid(), pair.begin("Count").await);
    turn.cancel();
    assert_eq!(outline(turn).await, ["Cancelled"]);

    let turn = pair.chat.chat("Hi").unwrap();
    let initialize = loop {
        let message = pair.agent.next().await.unwrap();
        if message["method"] != "session/cancel" {
            break message;
        }
    };
    assert_eq!(members(first).await, [""; 0]);
    let agent = json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}});
    pair.agent.reply(&initialize, agent).await;
    pair.agent.serve("session/load", json!({})).await;
    pair.agent.serve("session/prompt", json!({"stopReason": "end_turn"})).await;
    assert_eq!(outline(turn).await, ["Done"]);
}

#[tokio::test]
async fn an_agent_that_dies_fails_its_turn_and_is_resumed_in_the_next() {
    let mut pair = Pair::new(Config::new()).await;
    let (mut turn, _) = pair.begin("Count").await;
    pair.agent.say("a", "One").await;
    until(&mut turn, "One").await;
    kill(Pid::from_raw(pair.script.pid().try_into().unwrap()), Signal::SIGKILL).unwrap();

    let error = end(&turn).await.error.unwrap();
    assert_eq!(error.kind(), ErrorKind::Process);
    assert!(error.message().contains("SIGKILL") && error.message().ends_with("low on disk"));
    assert_eq!(pair.answer(restart, "Back").await, ["Back", "Done"]);
    assert_eq!(texts(&pair.chat), ["Count", "One", "Hi", "Back"]);
}

#[tokio::test]
async fn a_shutdown_in_a_turn_leaves_no_process() {
    let mut pair = Pair::new(Config::new()).await;
    let (turn, _) = pair.begin("Hi").await;
    assert!(!members(pair.script.pid()).await.is_empty());
    soon(pair.chat.shutdown()).await.unwrap();
    assert_eq!(members(pair.script.pid()).await, [""; 0]);
    assert_eq!(end(&turn).await.status, TurnStatus::Cancelled);
}

#[tokio::test]
async fn a_drop_leaves_no_process() {
    let mut pair = Pair::new(Config::new()).await;
    pair.assert_next_turn_works().await;
    let group = pair.script.pid();
    assert!(!members(group).await.is_empty());
    drop(pair.chat);
    until_gone(group).await;
}
