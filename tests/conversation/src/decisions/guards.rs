//! Guards are true, false or unknown, and the same in Rust and as JSON.

use super::support::*;

const T: Option<bool> = Some(true);
const F: Option<bool> = Some(false);

/// Evaluates `guard` where each question has the answer that its id says.
fn truth(guard: &Guard) -> Option<bool> {
    let cases = [
        ("yes", boolean(), Answer::boolean(0.9)),
        ("no", boolean(), Answer::boolean(0.1)),
        ("unsure", boolean().writes("doubt"), Answer::boolean(0.5)),
        ("billing", choice(), Answer::choice("billing", 0.9)),
        ("none", choice().or_none("Neither").writes("pick"), Answer::choice("none_of_these", 0.9)),
        ("one", score(), Answer::score(1.0, 0.9)),
    ];
    let answers: Answers =
        cases.iter().map(|(id, _, answer)| (id.to_string(), answer.clone())).collect();
    let decisions = Decisions::new(judge(move |_| Ok(answers.clone())));
    let decisions =
        cases.into_iter().fold(decisions, |bank, (id, decision, _)| bank.question(id, decision));
    let state = State::new();
    state.set("party", json!({"guests": [2], "vip": false})).unwrap();
    ask_now(&decisions, &said("Hi"), &state);
    guard.holds(&decisions.question("unasked", boolean().writes("later")), &state)
}

fn parse(json: Value) -> Result<Guard, String> {
    serde_json::from_value(json).map_err(|error| error.to_string())
}

#[test]
fn each_guard_parses_from_json_and_evaluates_as_expected() {
    for (guard, json, expected) in [
        (decided("yes"), json!({"decided": "yes"}), T),
        (decided("billing"), json!({"decided": {"billing": true}}), T),
        (decided("one"), json!({"decided": "one"}), T),
        (decided("no"), json!({"decided": "no"}), F),
        (decided("none"), json!({"decided": "none"}), F),
        (decided("unsure"), json!({"decided": "unsure"}), None),
        (decided("unasked"), json!({"decided": "unasked"}), None),
        (decided_no("no"), json!({"decided": {"no": false}}), T),
        (decided_no("none"), json!({"decided": {"none": false}}), T),
        (decided_no("yes"), json!({"decided": {"yes": false}}), F),
        (decided_no("unsure"), json!({"decided": {"unsure": false}}), None),
        (decided_option("billing", "billing"), json!({"decided": {"billing": "billing"}}), T),
        (decided_option("billing", "support"), json!({"decided": {"billing": "support"}}), F),
        (decided_option("none", "support"), json!({"decided": {"none": "support"}}), F),
        (decided_at_least("one", 1.0), json!({"decided": {"one": {"at_least": 1}}}), T),
        (decided_at_least("one", 1.1), json!({"decided": {"one": {"at_least": 1.1}}}), F),
        (decided_at_most("one", 1.0), json!({"decided": {"one": {"at_most": 1}}}), T),
        (decided_at_most("one", 0.9), json!({"decided": {"one": {"atMost": 0.9}}}), F),
        (is_set("party.vip"), json!({"is_set": "party.vip"}), T),
        (is_set("party.name"), json!({"is_set": "party.name"}), F),
        (is_set("pick"), json!({"is_set": "pick"}), F),
        (is_set("doubt"), json!({"is_set": "doubt"}), None),
        (is_set("later"), json!({"is_set": "later"}), None),
        (eq("party.guests[0]", 2.0), json!({"eq": {"party.guests[0]": 2.0}}), T),
        (eq("party.vip", true), json!({"eq": {"party.vip": true}}), F),
        (arg_eq("time", "party"), json!({"arg_eq": {"time": "party"}}), None),
        (called_ok("book"), json!({"called_ok": "book"}), None),
        (confirmed().into(), json!("confirmed"), None),
        (
            confirmed().wording("W").at_least(0.9).into(),
            json!({"confirmed": {"wording": "W", "at_least": 0.9}}),
            None,
        ),
        (
            all([decided("yes"), decided_no("no")]),
            json!({"decided": {"yes": true, "no": false}}),
            T,
        ),
        (all([not(decided("no"))]), json!({"all": [{"not": {"decided": "no"}}]}), T),
        (any([decided("no")]), json!({"any": [{"decided": "no"}]}), F),
    ] {
        assert_eq!(truth(&guard), expected, "{json}");
        assert_eq!(parse(json), Ok(guard));
    }
}

#[test]
fn all_any_and_not_are_three_valued() {
    let guards = || ["yes", "unsure", "no"].map(decided);
    let table = |join: fn([Guard; 2]) -> Guard| {
        guards().map(|a| guards().map(|b| truth(&join([a.clone(), b]))))
    };
    assert_eq!(table(all), [[T, None, F], [None, None, F], [F, F, F]]);
    assert_eq!(table(any), [[T, T, T], [T, None, None], [T, None, F]]);
    assert_eq!(guards().map(|guard| truth(&not(guard))), [F, None, T]);
}

#[test]
fn a_mistake_in_json_is_named_in_the_guards_own_terms() {
    for (json, words) in [
        (json!("confirm"), "unknown variant `confirm`"),
        (json!({"confirmed": false}), "`confirmed` takes nothing"),
        (json!({"confirmed": {"threshold": 1}}), "unknown field `threshold`"),
        (json!({"is_set": "a", "called_ok": "b"}), "one of the keys"),
        (json!({"decided": {}}), "`decided` takes"),
        (json!({"decided": {"q": 1}}), "an expected answer is"),
        (json!({"decided": {"q": {"at_least": "1"}}}), "takes a number"),
        (json!({"all": {"is_set": "a"}}), "a list of guards"),
        (json!({"not": {"arg_eq": {"time": 1}}}), "`arg_eq` takes"),
    ] {
        assert_has(&parse(json).unwrap_err(), words);
    }
}

#[scenario(gemini)]
fn a_refusal_names_the_unmet_conditions_and_called_ok_outlives_the_history() {
    let guard = all([called_ok("echo"), arg_eq("time", "slot")]);
    run_with(config().tool(echo()).tool(book(&Log::default()).when(guard)), async |chat| {
        let unmet = "`echo` has not succeeded yet, and `slot` is not set";
        chat.try_booking("Go").await.assert_refused(unmet);

        chat.state().set("slot", "19:00").unwrap();
        let calls = Reply::calls([("echo", json!({})), ("book", at("20:00"))]);
        chat.say("Go", [calls, Reply::text("Done")])
            .await
            .assert_refused("`time` does not match `slot`");
        chat.rewind(2).await.unwrap();
        chat.clear_history().unwrap();
        assert_eq!(chat.try_booking("Go").await.statuses(), [Ran]);
        assert_eq!(chat.asked(), [""; 0]);
    });
}

#[scenario(gemini)]
fn called_ok_is_unknown_while_the_call_is_unsettled() {
    let book = book(&Log::default()).when(not(called_ok("patient")));
    run_with(config().tool(patient().timeout(secs(1))).tool(book), async |chat| {
        let calls = Reply::calls([("book", at("1")), ("patient", json!({})), ("book", at("2"))]);
        let turn = chat.say("Go", [calls, Reply::text("Done")]).await;
        assert_eq!(turn.statuses(), [Ran, ToolStatus::Unknown, Refused]);
    });
}

#[scenario(gemini)]
fn decided_is_never_spent_but_holds_for_one_message() {
    let config = config().decisions(questions()).tool(book(&Log::default()).when(decided("so")));
    run_with(config, async |chat| {
        chat.mock.push_decision(yes());
        let turn = play(chat.start_booking("Yes", [at("19:00"), at("19:00")])).await;
        assert_eq!(turn.statuses(), [Ran, Ran]);
        chat.mock.push_decision(no());
        chat.try_booking("No").await.assert_refused("\"Is it so?\" is false");
    });
}
