//! Decisions, guards and flows in an agent that is described as data.

use turnkeep_core::spec::AgentSpec;

use super::support::*;

fn load(json: Value) -> Result<Config, BoxError> {
    let spec: AgentSpec = serde_json::from_value(json)?;
    let config =
        spec.apply(config(), |name, tool| tool.tool(name, async |_, _| Ok(json!("ok"))))?;
    config.check()?;
    Ok(config)
}

#[scenario(gemini)]
fn the_judge_the_guards_and_the_flow_of_a_spec_take_effect() {
    let config = load(json!({
        "tools": {"book": {"description": "Book", "when": "confirmed", "unsure": "ask", "once": true}},
        "judge": {"model": "gemini-decision-2", "timeout_ms": 500, "historyTurns": 1},
        "decisions": {"person": {"type": "boolean", "instructions": "A person?"}},
        "flow": {"stages": [
            {"id": "booking", "tools": ["book"], "next": [{"to": "handoff", "when": {"decided": "person"}}]},
            {"id": "handoff", "instructions": "Say goodbye.", "tools": []},
        ]},
    }));
    run_with(config.unwrap().on_permission(async |_| Ok(Verdict::Allow)), async |chat| {
        chat.judging([no(), yes().hang_headers(), no(), yes()]);
        let start = Instant::now();
        let turn = chat.try_booking("Yes").await;
        assert_eq!((turn.statuses(), turn.json("permission").len()), (vec![Ran], 1));
        assert_eq!(start.elapsed(), millis(500));
        chat.try_booking("Again").await.assert_refused("only once");
        chat.try_booking("A person!").await.assert_refused("stage `handoff`");
        assert_eq!(chat.last_decision()["model"], "gemini-decision-2");
        assert_eq!(chat.heard(), ["user: A person!"]);
    });
}

#[scenario(gemini)]
fn every_field_of_a_question_is_honoured() {
    let config = load(json!({
        "judge": {"chatModel": "gemini-flash-lite-latest"},
        "decisions": {
            "a": {"type": "boolean", "instructions": "Q", "criteria": {"false": "N", "true": "Y"}, "at_least": 0.9},
            "b": {
                "type": "choice", "instructions": "Which team?", "criteria": {"billing": "Charges", "support": ""},
                "orNone": "Neither", "options_from": "teams", "writes": "team", "standing": true,
            },
            "c": {"type": "score", "instructions": "How upset?", "criteria": ["calm", "annoyed", "furious"]},
        },
    }));
    run_with(config.unwrap(), async |chat| {
        let decisions = chat.config.hosted_decisions(&chat.host).unwrap();
        assert_eq!(
            Vec::from_iter(decisions.bank().values().cloned()),
            [
                Decision::new(Question::boolean("Q").when("Y", "N")).at_least(0.9),
                choice().or_none("Neither").options_from("teams").writes("team"),
                score(),
            ]
        );
        assert_eq!(decisions.select(&DecisionScope::default()), ids(["b"]));
        assert_eq!(decisions.model_id(), "gemini-flash-lite-latest");

        // The fixture's last turn compares model requests, which a chat judge's would race with.
        chat.config = chat.config.clone().decision_model(always(Answer::Refusal));
        chat.reopen().await;
    });
}

#[scenario(gemini)]
fn a_rule_by_prefix_can_ask_for_consent() {
    let config = load(
        json!({"tools": {"book": {"description": "Book"}}, "rules": {"b*": {"when": "confirmed"}}}),
    );
    run_with(config.unwrap(), async |chat| {
        chat.mock.push_decision(Reply::noul(0.6));
        chat.try_booking("Hm").await.assert_refused("not clear");
    });
}

#[test]
fn a_mistake_is_named() {
    let tool = |key: &str, value: Value| json!({"tools": {"t": {"description": "", "rule": "ask", key: value}}});
    let question = |kind: &str, key: &str, value: Value| json!({"decisions": {"q": {"type": kind, "instructions": "Q", key: value}}});
    for (json, words) in [
        (tool("parameters", json!({"type": "object", "required": "a"})), "tools.t.parameters"),
        (tool("unsure", json!("ask")), "tools.t.unsure"),
        (json!({"rules": {"*": {"when": "confirmed", "unsure": "allow"}}}), "a rule is"),
        (question("boolean", "criteria", json!({"yes": "", "no": ""})), "decisions.q.criteria"),
        (question("choice", "criteria", json!({"a": 1})), "decisions.q.criteria"),
        (question("score", "writes", json!("key")), "decisions.q.criteria"),
        (question("boolean", "threshold", json!(0.9)), "unknown field `threshold`"),
        (question("noul", "writes", json!("key")), "unknown variant `noul`"),
        (json!({"judge": {"model": "a", "chatModel": "b"}}), "not both"),
        (json!({"judge": {"model": "a/../b"}}), "a/../b"),
        (json!({"flow": {"stages": [{"id": "a", "tool": []}]}}), "unknown field `tool`"),
    ] {
        assert_has(&load(json).unwrap_err().to_string(), words);
    }
}
