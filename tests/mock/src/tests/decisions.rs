//! The Decisions route: its rules, and how short answers are expanded.

use super::*;

const PATH: &str = "/v1beta/decisions";

fn decision(questions: Value) -> Value {
    json!({"model": "gemini-decision-1", "input": "Yes", "questions": questions})
}

fn question(kind: &str, criteria: Value) -> Value {
    json!({"type": kind, "instructions": "Well?", "criteria": criteria})
}

fn noul() -> Value {
    question("noul", Value::Null)
}

#[tokio::test]
async fn each_rule_refuses_what_breaks_it_and_nothing_else() {
    let ids = |n, value: Value| (0..n).map(|i| (format!("q{i}"), value.clone())).collect::<Value>();
    let many = |n| decision(ids(n, noul()));
    let named = |id: &str| decision(json!({id: noul()}));
    let one = |kind, criteria| decision(json!({"q": question(kind, criteria)}));
    let options = |n| one("choice", ids(n, json!("")));
    let option = |id: &str, text: Value| one("choice", json!({id: text, "other": ""}));
    let levels = |n, text| one("score", json!(vec![text; n]));
    let top = |key, value| set(many(1), key, value);
    let (text, blank) = (json!("a"), json!({"q": {"type": "noul", "instructions": ""}}));
    let rules = [
        ("between 1 and 1000", many(1), many(0)),
        ("between 1 and 1000", many(1000), many(1001)),
        ("must match", named(&"a".repeat(64)), named(&"a".repeat(65))),
        ("must match", named("a-B_1"), named("a.b")),
        ("instructions", many(1), decision(blank)),
        ("unknown type", many(1), one("boolean", Value::Null)),
        (
            "\"true\"",
            one("noul", json!({"true_description": "a"})),
            one("noul", json!({"true": "a"})),
        ),
        ("255 options", options(2), options(1)),
        ("255 options", options(255), options(256)),
        ("option id", option("a b", text.clone()), option("a ", text.clone())),
        ("option id", option("e", text.clone()), option("é", text.clone())),
        ("option id", option(&"a".repeat(128), text.clone()), option(&"a".repeat(129), text)),
        ("must be a string", option("a", json!("")), option("a", Value::Null)),
        ("255 levels", levels(2, "a"), levels(1, "a")),
        ("255 levels", levels(255, "a"), levels(256, "a")),
        ("non-empty", levels(2, "a"), levels(2, "")),
        ("Unknown name \"state\"", many(1), top("state", json!("a"))),
        ("input is required", many(1), top("input", json!([]))),
        (
            "unknown content type",
            top("input", json!([{"type": "text", "text": "a"}])),
            top("input", json!([user(json!({"text": "a"}))])),
        ),
    ];
    for (message, good, bad) in rules {
        check_rule(&obliging(), PATH, message, &good, &bad).await;
    }

    let mock = obliging();
    assert_eq!(post(&mock, PATH, &top("model", json!("gemini-helium"))).await.0, 404);
    assert_eq!(post(&mock, PATH, &top("input", json!("a".repeat(1 << 20)))).await.0, 400);
    assert!(mock.violations().is_empty());
}

#[tokio::test]
async fn short_answers_are_expanded_and_kept_apart_from_model_replies() {
    let mock = Mock::new();
    mock.push(Reply::text("Hi"));
    mock.push_decision(Reply::answers(json!({"*": 0.25, "team": "billing", "anger": 0.75})));
    let body = decision(json!({
        "refund": noul(),
        "team": question("choice", json!({"billing": "", "support": ""})),
        "anger": question("score", json!(["calm", "cross"])),
        "skipped": question("score", json!(["a", "b"])),
    }));
    let (_, reply) = post(&mock, PATH, &body).await;
    let expected = json!({
        "refund": {"type": "noul", "noul": 0.25, "confidence": 0.75},
        "team": {"type": "choice", "choice": "billing", "confidence": 0.97,
            "probabilities": {"billing": 0.97, "support": 1.0 - 0.97}},
        "anger": {"type": "score", "score": 0.75, "confidence": 0.75,
            "probabilities": {"0": 0.25, "1": 0.75}, "legend": {"0": "calm", "1": "cross"}},
    });
    assert_eq!(reply["answers"], expected);
    assert_eq!(mock.decision_requests()[0].json, body);
    assert_eq!((mock.requests().len(), mock.unused_replies()), (0, 1));
}
