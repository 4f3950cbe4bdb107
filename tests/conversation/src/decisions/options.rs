//! A choice can take its options from the state.

use super::support::*;

/// Asks `decision` of a judge that picks the last option. Gives the round, the names that were
/// offered, and what was written.
fn pick(decision: Decision, key: &str, value: Value) -> (Round, Vec<String>, Value) {
    let (log, state) = (Log::default(), State::new());
    let offered = log.clone();
    let decisions = Decisions::new(judge(move |request| {
        let Question::Choice { options, .. } = &request.questions["q"] else { panic!("a choice") };
        options.iter().for_each(|(name, _)| offered.push(name));
        Ok(request.answer_all(Answer::choice(&options.last().unwrap().0, 0.9)))
    }));
    state.set(key, value).unwrap();
    let round = ask_now(&decisions.question("q", decision.writes("picked")), &said("Hi"), &state);
    (round, log.lines(), state.get("picked").unwrap_or_default())
}

#[test]
fn an_object_is_offered_by_its_id_value_or_name_and_is_written_whole() {
    let last = json!({"name": "e", "price": 9});
    let items = json!(["a", 2, {"id": 3, "value": "x"}, {"value": "d", "name": "x"}, last]);
    let (_, offered, written) = pick(choice().options_from("slots"), "slots", items);
    assert_eq!((offered.join(" "), written), ("a 2 3 d e".into(), last));
}

#[test]
fn a_path_has_fields_and_indexes_and_a_key_may_hold_dots() {
    for (path, key, value) in [
        ("search.days[1].slots", "search", json!({"days": [{}, {"slots": ["a"]}]})),
        ("search.days.0", "search", json!({"days": [["a"]]})),
        ("my.search.slots", "my.search", json!({"slots": ["a"]})),
    ] {
        assert_eq!(pick(choice().options_from(path), key, value).1, ["a"], "{path}");
    }
}

#[test]
fn the_fixed_options_are_used_unless_the_state_has_an_array_with_items() {
    for value in [Value::Null, json!([]), json!("text")] {
        assert_eq!(pick(choice().options_from("slots"), "slots", value).1, ["billing", "support"]);
    }
}

#[test]
fn a_choice_with_only_the_none_option_is_unsure_without_a_request() {
    let bare = Decision::new(Question::choice("Which?", [("", ""); 0])).or_none("None");
    let (round, offered, _) = pick(bare.options_from("slots"), "slots", json!([]));
    assert_eq!((round.answers[0].outcome, round.error), (Outcome::Unsure, None));
    assert_eq!((round.asked.len(), offered.len()), (0, 0));
}

#[test]
fn duplicate_nameless_or_too_many_options_are_unsure_and_reported() {
    let decision = || choice().or_none("Neither").options_from("slots");
    assert_eq!(pick(decision(), "slots", (0..254).collect()).1.len(), 255);
    for (items, words) in [
        (json!([1, {"id": "1"}]), "two options are named `1`"),
        (json!(["none_of_these"]), "two options"),
        (json!([{"price": 9}]), "an object with an id"),
        ((0..255).collect(), "not 256"),
    ] {
        let (round, offered, _) = pick(decision(), "slots", items);
        assert_eq!((round.answers[0].outcome, offered.len()), (Outcome::Unsure, 0));
        assert_has(round.error.unwrap().message(), words);
    }
}
