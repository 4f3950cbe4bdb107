//! The outcome of each of the judge's answers, and what it writes to the state.

use super::support::*;

#[track_caller]
fn check(decision: Decision, answer: Answer, outcome: Outcome, written: Value) {
    let decisions = Decisions::new(always(answer)).question("q", decision.writes("key"));
    let state = State::new();
    ask_now(&decisions, &said("Hi"), &state);
    let found =
        (decisions.answer("q", &state).unwrap().outcome, state.get("key").unwrap_or_default());
    assert_eq!(found, (outcome, written));
}

#[track_caller]
fn check_unsure(decision: Decision, answer: Answer) {
    check(decision, answer, Outcome::Unsure, Value::Null);
}

fn answer(json: Value) -> Answer {
    serde_json::from_value(json).unwrap()
}

#[test]
fn a_boolean_must_reach_the_threshold_to_be_a_yes_or_a_no() {
    check(boolean(), Answer::boolean(0.85), Outcome::Yes, json!(true));
    check(boolean(), Answer::boolean(0.15), Outcome::No, json!(false));
    check(boolean().at_least(0.9), Answer::boolean(0.1), Outcome::No, json!(false));
    check(boolean().at_least(1.0), Answer::boolean(1.0), Outcome::Yes, json!(true));
    check_unsure(boolean().at_least(0.9), Answer::boolean(0.89));
    for probability in [0.849, 0.5, 0.151, 1.01, -0.01, f64::NAN, f64::INFINITY] {
        check_unsure(boolean(), Answer::boolean(probability));
    }
}

#[test]
fn a_choice_is_as_sure_as_its_confidence_or_else_its_probability() {
    let billing = |p: f64, confidence: Option<f64>| {
        answer(
            json!({"choice": "billing", "probabilities": {"billing": p}, "confidence": confidence}),
        )
    };
    check(choice(), Answer::choice("billing", 0.6), Outcome::Chosen, json!("billing"));
    check(choice(), billing(0.6, None), Outcome::Chosen, json!("billing"));
    check(
        choice().or_none("Neither"),
        Answer::choice("none_of_these", 0.9),
        Outcome::None,
        Value::Null,
    );
    for unsure in [
        billing(0.59, None),
        billing(0.9, Some(0.59)),
        billing(0.9, Some(1.1)),
        billing(7.0, Some(0.9)),
        answer(json!({"choice": "billing"})),
        Answer::choice("sales", 1.0),
        Answer::choice("none_of_these", 1.0),
    ] {
        check_unsure(choice(), unsure);
    }
}

#[test]
fn a_score_is_as_sure_as_its_confidence_or_the_levels_around_it() {
    let spread = |score: f64, confidence: f64| {
        answer(
            json!({"score": score, "probabilities": [0.1, 0.45, 0.45], "confidence": confidence}),
        )
    };
    check(score(), Answer::score(2.0, 0.6), Outcome::Scored, json!(2.0));
    check(score(), spread(1.4, 0.1), Outcome::Scored, json!(1.4));
    check(score(), spread(1.0, 0.7), Outcome::Scored, json!(1.0));
    for unsure in [spread(1.0, 0.1), spread(0.5, 0.1), spread(1.4, 1.1), Answer::score(1.0, 0.59)] {
        check_unsure(score(), unsure);
    }
    for out_of_range in [-0.1, 2.1, f64::NAN, f64::INFINITY] {
        check_unsure(score(), Answer::score(out_of_range, 1.0));
    }
}

#[test]
fn a_refusal_or_the_wrong_kind_is_unsure() {
    let answers = [
        Answer::boolean(1.0),
        Answer::choice("billing", 1.0),
        Answer::score(1.0, 1.0),
        Answer::Refusal,
    ];
    for (own, decision) in [boolean(), choice(), score()].into_iter().enumerate() {
        for (_, answer) in answers.iter().enumerate().filter(|(kind, _)| *kind != own) {
            check_unsure(decision.clone(), answer.clone());
        }
    }
}
