//! Answering and cancelling requests for permission.

use serde_json::json;
use test_support::soon;
use turnkeep::acp::{Event, Events, OptionKind, PermissionRequest};

use super::{Pair, call, id};

#[tokio::test]
async fn options_are_picked_by_kind_alone() {
    let all = ["allow_always", "reject_always", "reject_once", "allow_once"];
    let always = |request: PermissionRequest| request.choose(OptionKind::AllowAlways);
    type Answer = fn(PermissionRequest) -> bool;
    let cases: [(&[&str], Answer, &str); 8] = [
        (&all, PermissionRequest::allow, "allow_once 3"),
        (&all, PermissionRequest::deny, "reject_once 2"),
        (&all, always, "allow_always 0"),
        (&all, |request| request.select("reject_always 1"), "reject_always 1"),
        (&all, |request| request.select("never offered"), "cancelled"),
        (&all[..2], PermissionRequest::allow, "cancelled"),
        (&all[..2], PermissionRequest::deny, "cancelled"),
        (&["allow_always", "allow_always"], always, "cancelled"),
    ];
    let mut pair = Pair::ready().await;
    for (kinds, answer, expected) in cases {
        pair.agent.ask_with("a", "a string id", call(), kinds).await;
        assert_eq!(answer(pair.request().await), expected != "cancelled");
        assert_eq!(pair.agent.answer("a string id").await, expected);
    }
}

#[tokio::test]
async fn dropping_a_request_or_the_receiver_cancels() {
    let mut pair = Pair::ready().await;
    pair.agent.ask("a", 0, call()).await;
    drop(pair.request().await);
    assert_eq!(pair.agent.answer(0).await, "cancelled");

    pair.agent.ask("a", 1, call()).await;
    pair.agent.sync().await;
    drop(pair.requests);
    assert_eq!(pair.agent.answer(1).await, "cancelled");
    pair.agent.ask("a", 2, call()).await;
    assert_eq!(pair.agent.answer(2).await, "cancelled");
}

#[tokio::test]
async fn a_cancel_answers_the_open_requests_of_its_session_only() {
    let mut pair = Pair::ready().await;
    pair.open(json!({"sessionId": "b"})).await;
    let (turn, prompt) = pair.prompt("a").await;
    pair.agent.ask("a", 0, call()).await;
    pair.agent.ask("b", 1, call()).await;
    let (ours, theirs) = (pair.request().await, pair.request().await);

    pair.client.cancel(&id("a")).await.unwrap();
    pair.agent.expect("session/cancel").await;
    assert_eq!(pair.agent.answer(0).await, "cancelled");
    soon(ours.cancelled()).await;
    assert!(!ours.allow());

    // The agent sent this request before it saw the cancel.
    pair.agent.ask("a", 2, call()).await;
    assert_eq!(pair.agent.answer(2).await, "cancelled");
    assert!(pair.requests.is_empty());

    assert!(theirs.allow());
    assert_eq!(pair.agent.answer(1).await, "allow_once 1");
    pair.agent.end_turn(&prompt, "cancelled").await;
    turn.await.unwrap().unwrap();
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_request_knows_when_its_answer_is_no_longer_wanted() {
    let mut pair = Pair::ready().await;
    let (_turn, prompt) = pair.prompt("a").await;
    pair.agent.ask("a", 0, call()).await;
    let withdrawn = pair.request().await;
    pair.agent.send(json!({"method": "$/cancel_request", "params": {"requestId": 0}})).await;
    soon(withdrawn.cancelled()).await;

    pair.agent.ask("a", 1, call()).await;
    pair.agent.end_turn(&prompt, "end_turn").await;
    soon(pair.request().await.cancelled()).await;

    pair.agent.ask("a", 2, call()).await;
    let orphaned = pair.request().await;
    drop(pair.agent);
    soon(orphaned.cancelled()).await;
}

#[tokio::test]
async fn a_request_without_a_call_is_invalid() {
    let mut pair = Pair::ready().await;
    pair.agent.ask("a", 0, json!(null)).await;
    assert_eq!(pair.agent.next().await.unwrap()["error"]["code"], -32602);
}

#[tokio::test(flavor = "multi_thread")]
async fn events_keep_the_wire_order_across_both_receivers() {
    let Pair { client: _client, updates, requests, mut agent } = Pair::ready().await;
    let _agent = tokio::spawn(async move {
        for n in 0..600 {
            match n % 5 {
                1 | 2 => agent.ask("a", n, json!({"toolCallId": n.to_string()})).await,
                _ => agent.say("a", &n.to_string()).await,
            }
        }
        agent
    });
    let mut events = Events::new(updates, requests);
    for n in 0..600 {
        let label = match soon(events.next()).await.unwrap() {
            Event::Update(news) => news.raw["content"]["text"].as_str().unwrap().to_owned(),
            Event::Permission(request) => request.tool_call.id,
            other => panic!("{other:?}"),
        };
        assert_eq!(label, n.to_string());
    }
}
