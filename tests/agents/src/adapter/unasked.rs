//! Calls that an agent makes without permission, and the record of who allowed each call.

use test_support::members;
use turnkeep::{Admission, Authority, ErrorKind, Rule, Verdict, flow};

use super::*;

fn call(kind: &str, status: &str) -> Value {
    let input = json!({"path": "a.txt", "command": "make"});
    json!({"toolCallId": "1", "kind": kind, "status": status, "rawInput": input})
}

/// Asserts that the agent is told to cancel, that its turn fails, and that its process ends.
async fn assert_stopped(pair: &mut Pair, turn: &Turn, prompt: &Value) {
    pair.agent.expect("session/cancel").await;
    pair.agent.end_turn(prompt, "cancelled").await;
    assert_eq!(end(turn).await.error.unwrap().kind(), ErrorKind::Unasked);
    assert_eq!(rulings(&pair.chat).pop().unwrap().verdict, Admission::Unasked);
    assert_eq!(members(pair.script.pid()).await, [""; 0]);
}

#[tokio::test]
async fn an_unasked_call_that_a_rule_would_not_have_admitted_stops_the_agent() {
    for (name, rule, kind, status) in [
        ("acp:edit", Rule::Deny, "edit", "completed"),
        ("acp:edit", Rule::Deny, "edit", "in_progress"),
        ("acp:*", Rule::Ask, "execute", "failed"),
        ("acp:edit", Rule::When(flow::is_set("ready")), "edit", "completed"),
        ("acp:edit", Rule::Paths(vec!["src".into()]), "edit", "completed"),
        ("acp:read", Rule::Deny, "read", "completed"),
    ] {
        let mut pair = Pair::new(Config::new().rule(name, rule)).await;
        let (turn, prompt) = pair.begin("Hi").await;
        update(&mut pair.agent, "tool_call", call(kind, status)).await;
        assert_stopped(&mut pair, &turn, &prompt).await;
    }
}

#[tokio::test]
async fn running_a_refused_call_or_changing_an_admitted_ones_file_stops_the_agent() {
    for (asked, answer) in [("b.txt", "reject_once"), ("src/a.txt", "allow_once")] {
        let mut pair =
            Pair::new(Config::new().rule("acp:edit", Rule::Paths(vec!["src".into()]))).await;
        let (turn, prompt) = pair.begin("Hi").await;
        ask(
            &mut pair.agent,
            json!({"toolCallId": "1", "kind": "edit", "rawInput": {"path": asked}}),
        )
        .await;
        assert_eq!(verdict(&mut pair.agent).await, answer);
        update(&mut pair.agent, "tool_call_update", call("edit", "completed")).await;
        assert_stopped(&mut pair, &turn, &prompt).await;
    }
}

#[tokio::test]
async fn each_call_is_on_record_with_its_target_and_who_let_it_run() {
    let config = Config::new().rule("acp:*", Rule::Deny).rule("acp:edit", Rule::Allow);
    let config = config.rule("acp:execute", Rule::Ask).on_permission(async |_| Ok(Verdict::Allow));
    let mut pair = Pair::new(config).await;
    let steps = pair.turn(async |agent| {
        for kind in ["read", "edit"] {
            update(agent, "tool_call", call(kind, "completed")).await;
        }
        // A call that fails at once, as when the agent rejects its own arguments, has not run.
        update(agent, "tool_call", call("delete", "failed")).await;
        for kind in ["edit", "execute"] {
            update(agent, "tool_call", call(kind, "in_progress")).await;
            ask(agent, json!({"toolCallId": "1"})).await;
            assert_eq!(verdict(agent).await, "allow_once");
            for data in ["all ", "built"] {
                let meta = json!({"terminal_output_delta": {"data": data}});
                update(agent, "tool_call_update", json!({"toolCallId": "1", "_meta": meta})).await;
            }
            report(agent, "1", "completed").await;
        }
    });
    assert_eq!(steps.await.pop().unwrap(), "Done");
    let record = rulings(&pair.chat).into_iter().map(|it| (it.by.unwrap(), it.target.unwrap()));
    let expected = [
        (Authority::Nobody, "a.txt"),
        (Authority::Nobody, "a.txt"),
        (Authority::Rule, "a.txt"),
        (Authority::Person, "make"),
    ];
    assert_eq!(Vec::from_iter(record), expected.map(|(by, target)| (by, target.to_owned())));
    assert_eq!(pair.chat.transcript().pop().unwrap().tool_calls[0].output, "all built");
}
