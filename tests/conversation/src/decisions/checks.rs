//! A setting that could never work is refused when the conversation opens, and the error names it.

use super::support::*;

#[track_caller]
fn assert_rejected(config: Config, place: &str, words: &str) {
    let error = config.check().expect_err(words);
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.message().starts_with(&format!("{place}: ")), "not at {place}: {error}");
    assert_has(error.message(), words);
}

fn base() -> Config {
    config().tool(echo()).decisions(questions().question("plain", choice()))
}

#[scenario(gemini)]
fn an_invalid_question_is_refused() {
    let options = |count: usize| Question::choice("Q", (0..count).map(|n| (n.to_string(), "")));
    let levels = |count: usize| Question::score("Q", vec!["level"; count]);
    let with = |decision| config().decisions(Decisions::default().question("q", decision));
    for (decision, words) in [
        (Question::boolean(" \n").into(), "instructions are blank"),
        (options(0).into(), "needs options"),
        (options(256).into(), "not 256"),
        (Decision::new(options(255)).or_none("None"), "not 256"),
        (Question::choice("Q", [("a", ""), ("a", "")]).into(), "two options are named `a`"),
        (Question::choice("Q", [(" ", "")]).into(), "blank name"),
        (levels(1).into(), "not 1"),
        (levels(256).into(), "not 256"),
        (Question::score("Q", ["a", ""]).into(), "a level is blank"),
        (boolean().at_least(0.5), "above 0.5"),
        (boolean().at_least(1.01), "at most 1"),
        (choice().at_least(f64::NAN), "from 0 to 1"),
        (boolean().or_none("None"), "only a choice"),
        (score().options_from("key"), "only a choice"),
        (boolean().writes("decision:other"), "cannot write"),
        (boolean().writes("decisions:turn"), "cannot write"),
    ] {
        assert_rejected(with(decision), "decisions.q", words);
    }
    for at_the_limit in [options(1), options(255), levels(2), levels(255)] {
        assert_eq!(with(at_the_limit.into()).check(), Ok(()));
    }
}

#[scenario(gemini)]
fn a_reserved_id_an_undeclared_standing_question_or_a_zero_timeout_is_refused() {
    let with = |decisions| config().decisions(decisions);
    let reserved = questions().question("confirmed:book", boolean());
    assert_rejected(with(reserved), "decisions.confirmed:book", "cannot");
    assert_rejected(with(questions().standing(["mood"])), "decisions.mood", "standing");
    assert_eq!(error_of(with(questions().with_timeout(secs(0))).check()), ErrorKind::Config);
}

#[test]
fn a_guard_that_cannot_be_met_is_refused_on_a_tool_a_rule_or_a_transition() {
    for (guard, words) in [
        (not(any([decided("mood")])), "unknown question `mood`, expected one of `anger`"),
        (called_ok("ehco"), "unknown tool `ehco`"),
        (decided_no("plain"), "never be `no`"),
        (decided_no("anger"), "never be `no`"),
        (decided_option("team", "sales"), "unknown option `sales`"),
        (decided_option("team", "none_of_these"), "expect `false`"),
        (decided_option("so", "yes"), "not a choice"),
        (decided_at_least("team", 1.0), "not a score"),
        (decided_at_least("anger", 2.1), "cannot be met"),
        (decided_at_most("anger", -0.1), "cannot be met"),
        (eq("key", Value::Null), "null"),
        (all([]), "at least one"),
    ] {
        let flow = Flow::new().stage(Stage::new("a"));
        let staged =
            flow.clone().stage(Stage::new("b").next("a", is_set("x")).next("a", guard.clone()));
        for (config, place) in [
            (base().tool(patient().when(guard.clone())), "tools.patient.when"),
            (base().rule("e*", Rule::WhenOrAsk(guard.clone())), "rules.e*.when"),
            (base().flow(flow.next("a", guard)), "flow.next[0].when"),
            (base().flow(staged), "flow.stages[1].next[1].when"),
        ] {
            assert_rejected(config, place, words);
        }
    }
}

#[scenario(gemini)]
fn a_misplaced_or_invalid_confirmed_is_refused() {
    for (guard, words) in [
        (not(all([confirmed().into()])), "under `not`"),
        (any([confirmed().into(), confirmed().into()]), "only one"),
        (confirmed().at_least(0.5).into(), "above 0.5"),
        (confirmed().wording(" ").into(), "blank"),
    ] {
        assert_rejected(config().tool(echo().when(guard)), "tools.echo.when", words);
    }
}

#[test]
fn an_invalid_flow_is_refused() {
    let one = |stage| Flow::new().stage(stage);
    let a = || Stage::new("a");
    let island = Stage::new("b").next("b", is_set("x"));
    for (flow, place, words) in [
        (Flow::new(), "flow.stages", "at least one"),
        (one(a()).stage(a()), "flow.stages[1].id", "twice"),
        (one(a()).stage(island), "flow.stages[1].id", "no transition leads"),
        (one(a().tools(["echo", "b*"])), "flow.stages[0].tools[1]", "unknown tool `b*`"),
        (one(a().next("z", is_set("x"))), "flow.stages[0].next[0].to", "unknown stage `z`"),
        (one(a()).next("z", is_set("x")), "flow.next[0].to", "unknown stage `z`"),
        (one(a()).next("a", confirmed().into()), "flow.next[0].when", "about a call"),
        (one(a()).next("a", not(arg_eq("x", "y"))), "flow.next[0].when", "about a call"),
    ] {
        assert_rejected(base().flow(flow), place, words);
    }
}

#[scenario(gemini)]
fn opening_makes_these_checks() {
    run(async |chat| {
        let error = chat.open(base().base_url(BASE_URL).flow(Flow::new())).await.unwrap_err();
        assert_has(error.message(), "flow.stages");
    });
}
