//! Tool calls, the permission callback and the tool hooks.

use std::{
    future,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use test_support::Scripted;
use tokio::sync::Notify;
use turnkeep::{
    Verdict,
    gemini_cli::{ClientConfig, Hooks, PermissionDecision, PermissionHandler},
};

use super::Pair;
use crate::clock::{LIMIT, skip};

const ID: &str = "mcp_a__b__mcp_a__b_17_0";

fn report(kind: &str, status: &str) -> Value {
    json!({"sessionUpdate": kind, "toolCallId": ID, "status": status})
}

/// Announces a call, asks permission by its id alone, checks the answer and reports the outcome.
async fn run_tool(agent: &mut Scripted, expected: &str) {
    let mut call = report("tool_call", "pending");
    call["kind"] = "edit".into();
    call["rawInput"] = json!({"n": 1});
    agent.update("a", call).await;
    agent.ask("a", 0, json!({"toolCallId": ID})).await;
    assert_eq!(agent.answer(0).await, expected);
    let status = if expected.starts_with("allow") { "completed" } else { "failed" };
    agent.update("a", report("tool_call_update", status)).await;
}

#[tokio::test]
async fn a_call_runs_only_if_it_is_allowed_with_its_input_unchanged() {
    let (allowed, denied) = ("allow_once 1", "reject_once 3");
    let with_input = |n| Ok(PermissionDecision::AllowWithInput(json!({"n": n})));
    for (decision, option, outcome) in [
        (Ok(PermissionDecision::Allow), allowed, "completed"),
        (with_input(1), allowed, "completed"),
        (with_input(2), denied, "failed: the input of a call cannot be changed"),
        (Ok(PermissionDecision::deny("not today")), denied, "failed: not today"),
        (Err("broken"), denied, "failed: `can_use_tool` failed: broken"),
    ] {
        let config = ClientConfig::new().can_use_tool(move |name, input, context| {
            assert_eq!((name.as_str(), input), ("mcp_a__b", json!({"n": 1})));
            assert_eq!((context.kind.as_deref(), context.options.len()), (Some("edit"), 4));
            future::ready(decision.clone().map_err(Into::into))
        });
        let seen = Pair::new(config).await.turn(async |agent| run_tool(agent, option).await).await;
        assert_eq!(seen, ["use mcp_a__b", outcome, "success"]);
    }
}

#[tokio::test]
async fn no_callback_means_deny() {
    let mut pair = Pair::new(ClientConfig::new()).await;
    let seen = pair.turn(async |agent| run_tool(agent, "reject_once 3").await).await;
    assert_eq!(seen[1], "failed: every call is denied; set `can_use_tool`");
}

#[tokio::test]
async fn a_denial_can_cancel_the_turn() {
    let deny = PermissionDecision::Deny { message: "stop".into(), interrupt: true };
    let config = ClientConfig::new().can_use_tool(move |_, _, _| future::ready(Ok(deny.clone())));
    let mut pair = Pair::new(config).await;
    pair.turn(async |agent| {
        run_tool(agent, "reject_once 3").await;
        agent.expect("session/cancel").await;
    })
    .await;
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_hook_blocks_ahead_of_the_callback_and_another_sees_the_result() {
    let results = Arc::new(Mutex::new(Vec::new()));
    let log = results.clone();
    let hooks = Hooks::new()
        .pre_tool_use(|_| async { Ok(Verdict::Allow) })
        .pre_tool_use(|call| async { Ok(Verdict::refuse(call.name)) })
        .post_tool_use(move |result| {
            log.lock().unwrap().push((result.tool_use_id, result.is_error));
            async { Ok(()) }
        });
    let config = ClientConfig::new().hooks(hooks);
    let mut pair =
        Pair::new(config.can_use_tool(|_, _, _| async { Ok(PermissionDecision::Allow) })).await;
    let seen = pair.turn(async |agent| run_tool(agent, "reject_once 3").await).await;
    assert_eq!(seen[1], "failed: a hook blocked the call: mcp_a__b");
    assert_eq!(*results.lock().unwrap(), [(ID.to_owned(), true)]);
}

#[tokio::test]
async fn an_update_with_no_earlier_call_is_shown_as_a_call_with_one_result() {
    let mut pair = Pair::new(ClientConfig::new()).await;
    let seen = pair.turn(async |agent| {
        for status in ["completed", "completed"] {
            agent.update("a", report("tool_call_update", status)).await;
        }
    });
    assert_eq!(seen.await, ["use mcp_a__b", "completed", "event tool_call_update", "success"]);
}

#[tokio::test]
async fn waiting_for_the_permission_callback_does_not_count_towards_the_read_timeout() {
    let config = ClientConfig::new().read_timeout(LIMIT).can_use_tool(|_, _, _| async {
        skip(LIMIT + Duration::from_secs(1)).await;
        Ok(PermissionDecision::Allow)
    });
    let mut pair = Pair::new(config).await;
    let seen = pair.turn(async |agent| run_tool(agent, "allow_once 1").await).await;
    assert_eq!(seen, ["use mcp_a__b", "completed", "success"]);
}

#[tokio::test]
async fn text_joins_the_diffs_that_the_handler_sees() {
    let handler = PermissionHandler::new(|_, input, _| async move {
        assert_eq!((&input["diffs"][0]["path"], &input["text"]), (&json!("/a"), &json!("May I?")));
        Ok(PermissionDecision::Allow)
    });
    let mut pair = Pair::new(ClientConfig::new().permission_handler(handler)).await;
    pair.turn(async |agent| {
        let mut call = report("tool_call", "pending");
        call["content"] = json!([{"type": "diff", "path": "/a", "newText": "x"}]);
        agent.update("a", call).await;
        let note = json!([{"type": "content", "content": {"type": "text", "text": "May I?"}}]);
        agent.ask("a", 0, json!({"toolCallId": ID, "content": note})).await;
        assert_eq!(agent.answer(0).await, "allow_once 1");
    })
    .await;
}

#[tokio::test]
async fn a_call_that_changes_while_it_waits_is_denied_and_its_id_can_be_used_again() {
    let release = Arc::new(Notify::new());
    let released = release.clone();
    let config = ClientConfig::new().can_use_tool(move |_, _, _| {
        let released = released.clone();
        async move {
            released.notified().await;
            Ok(PermissionDecision::Allow)
        }
    });
    let mut pair = Pair::new(config).await;
    let seen = pair.turn(async |agent| {
        agent.ask("a", 0, json!({"toolCallId": ID, "rawInput": {"n": 1}})).await;
        let mut change = report("tool_call_update", "pending");
        change["rawInput"] = json!({"n": 2});
        agent.update("a", change).await;
        agent.sync().await;
        release.notify_one();
        assert_eq!(agent.answer(0).await, "reject_once 3");
        agent.update("a", report("tool_call_update", "failed")).await;
        release.notify_one();
        run_tool(agent, "allow_once 1").await;
    });
    let denial = "failed: the call changed while it waited for permission";
    assert_eq!(seen.await[2..], [denial, "use mcp_a__b", "completed", "success"]);
}

#[tokio::test]
async fn a_hook_that_takes_too_long_blocks_the_call() {
    let hooks = Hooks::new().pre_tool_use(|_| std::future::pending());
    let config = ClientConfig::new().hooks(hooks).hook_timeout(Duration::from_millis(1));
    let mut pair =
        Pair::new(config.can_use_tool(|_, _, _| async { Ok(PermissionDecision::Allow) })).await;
    let seen = pair.turn(async |agent| run_tool(agent, "reject_once 3").await).await;
    assert!(seen[1].starts_with("failed: a hook"), "{seen:?}");
}

#[tokio::test]
async fn the_callback_is_told_which_call_and_session_it_is_about() {
    let told = Arc::new(Mutex::new(None));
    let log = told.clone();
    let config = ClientConfig::new().can_use_tool(move |_, _, context| {
        *log.lock().unwrap() = Some((context.tool_use_id, context.session_id));
        async { Ok(PermissionDecision::Allow) }
    });
    Pair::new(config).await.turn(async |agent| run_tool(agent, "allow_once 1").await).await;
    assert_eq!(*told.lock().unwrap(), Some((ID.into(), "a".into())));
}
