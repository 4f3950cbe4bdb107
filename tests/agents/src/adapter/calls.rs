//! How an agent's reports and questions are matched to its calls.

use std::future;

use turnkeep::Rule;

use super::*;

fn run(command: &str) -> Value {
    json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": command}})
}

fn text(text: &str) -> Value {
    json!([{"type": "content", "content": {"type": "text", "text": text}}])
}

fn arguments(chat: &Agent) -> Vec<Value> {
    chat.transcript().into_iter().flat_map(|entry| entry.tool_calls).map(|it| it.args).collect()
}

#[tokio::test]
async fn a_call_without_raw_input_takes_its_arguments_from_its_first_report() {
    let mut pair = Pair::new(Config::new().rule("acp:other", Rule::Allow)).await;
    pair.turn(async |agent| {
        let meta = json!({"gemini-cli": {"mcp": {"server_name": "mail", "tool_name": "send"}}});
        ask(agent, json!({"toolCallId": "1", "content": text("to Bob"), "_meta": meta})).await;
        assert_eq!(verdict(agent).await, "allow_once");
        for (status, said) in
            [("in_progress", "in /a"), ("in_progress", "half"), ("completed", "ok")]
        {
            let call = json!({"toolCallId": "2", "status": status, "content": text(said)});
            update(agent, "tool_call_update", call).await;
        }
    })
    .await;
    let expected = [
        json!({"title": null, "locations": [], "diffs": [], "text": "to Bob", "tool": "send", "server": "mail"}),
        json!({"title": null, "locations": [], "diffs": [], "text": "in /a"}),
    ];
    assert_eq!(arguments(&pair.chat), expected);
}

#[tokio::test]
async fn a_call_that_changes_while_its_question_is_open_is_refused() {
    let mut pair = Pair::new(Config::new().on_permission(|_| future::pending())).await;
    let titled = json!({"toolCallId": "1", "title": "ls"});
    for (call, mut change) in [
        (run("ls"), run("pwd")),
        (run("ls"), json!({"kind": "delete"})),
        (run("ls"), json!({"content": [{"type": "diff", "path": "/a", "newText": "x"}]})),
        (titled.clone(), json!({"title": "pwd"})),
        (titled, json!({"content": text("in /b")})),
    ] {
        let (mut turn, prompt) = pair.begin("Hi").await;
        ask(&mut pair.agent, call.clone()).await;
        until(&mut turn, "question").await;
        update(&mut pair.agent, "tool_call_update", call).await;
        pair.agent.say("a", "Unchanged").await;
        until(&mut turn, "Unchanged").await;
        pair.agent.sync().await;

        change["toolCallId"] = "1".into();
        update(&mut pair.agent, "tool_call_update", change).await;
        assert_eq!(verdict(&mut pair.agent).await, "reject_once");
        pair.agent.end_turn(&prompt, "end_turn").await;
        end(&turn).await.into_result().unwrap();
    }
    assert_eq!(statuses(&pair.chat), [ToolStatus::Refused; 5]);
}

#[tokio::test]
async fn a_question_inherits_from_a_finished_call_only_if_it_says_nothing_itself() {
    let mut pair = Pair::new(Config::new().rule("acp:execute", Rule::Allow)).await;
    pair.turn(async |agent| {
        for call in [run("ls"), json!({"toolCallId": "1"})] {
            ask(agent, call).await;
            assert_eq!(verdict(agent).await, "allow_once");
            report(agent, "1", "completed").await;
        }
        ask(agent, json!({"toolCallId": "1", "title": "pwd"})).await;
        assert_eq!(verdict(agent).await, "reject_once");
    })
    .await;
    let (ls, pwd) =
        (json!({"command": "ls"}), json!({"title": "pwd", "locations": [], "diffs": []}));
    assert_eq!(arguments(&pair.chat), [ls.clone(), ls, pwd]);
}

#[tokio::test]
async fn a_refusal_hides_no_other_call_with_its_id() {
    let mut pair = Pair::new(Config::new().rule("acp:execute", Rule::Allow)).await;
    pair.turn(async |agent| {
        ask(agent, run("ls")).await;
        assert_eq!(verdict(agent).await, "allow_once");
        for mut next in [json!({"toolCallId": "1", "status": "failed"}), run("pwd")] {
            ask(agent, json!({"toolCallId": "1", "kind": "edit", "title": "Edit"})).await;
            assert_eq!(verdict(agent).await, "reject_once");
            next["status"] = next.get("status").cloned().unwrap_or("completed".into());
            update(agent, "tool_call", next).await;
        }
    })
    .await;
    let expected = [ToolStatus::Unknown, ToolStatus::Refused, ToolStatus::Refused, ToolStatus::Ok];
    assert_eq!(statuses(&pair.chat), expected);
    assert_eq!(arguments(&pair.chat)[0], json!({"command": "ls"}));
}

#[tokio::test]
async fn a_call_that_ends_after_a_cancel_is_neither_a_success_nor_a_failure() {
    let mut pair = Pair::new(Config::new().rule("acp:execute", Rule::Allow)).await;
    for status in ["completed", "failed"] {
        let (turn, prompt) = pair.begin("Hi").await;
        ask(&mut pair.agent, run("make")).await;
        assert_eq!(verdict(&mut pair.agent).await, "allow_once");
        turn.cancel();
        pair.agent.expect("session/cancel").await;
        let ending = json!({"toolCallId": "1", "status": status, "content": text("half built")});
        update(&mut pair.agent, "tool_call_update", ending).await;
        pair.agent.end_turn(&prompt, "cancelled").await;
        end(&turn).await;
    }
    assert_eq!(statuses(&pair.chat), [ToolStatus::Cancelled; 2]);
    for call in pair.chat.transcript().into_iter().flat_map(|entry| entry.tool_calls) {
        assert!(call.output.as_str().unwrap().ends_with("in full: half built"), "{call:?}");
    }
}
