//! The bank of questions, and which of them a scope selects.

use super::support::*;

#[test]
fn it_starts_empty_with_40_turns_and_2_s_and_shows_its_settings() {
    let decisions = Decisions::new(always(Answer::Refusal));
    assert_eq!(
        (decisions.bank().len(), decisions.history_len(), decisions.model_id()),
        (0, 40, "mock")
    );
    assert_has(&format!("{decisions:?}"), "timeout: 2s");

    let decisions =
        decisions.question("a", boolean()).standing(["a"]).history_turns(0).with_timeout(secs(5));
    assert_eq!(
        format!("{decisions:?}"),
        r#"Decisions { model: "mock", questions: ["a"], standing: {"a"}, history_turns: 1, timeout: 5s }"#
    );
}

#[test]
fn a_question_replaces_one_with_its_id_in_that_bank_only() {
    let first = Decisions::default().question("a", boolean());
    let second = first.clone().question("a", score());
    assert_eq!((first.get("a"), second.get("a")), (Some(&boolean()), Some(&score())));
    assert_eq!((second.bank().len(), second.get("b")), (1, None));
}

#[test]
fn a_scope_is_governed_by_what_it_names_or_reads_and_select_adds_the_standing() {
    let decisions = ["named", "always", "also", "idle"]
        .into_iter()
        .fold(Decisions::default(), |bank, id| bank.question(id, boolean()))
        .question("writer", choice().writes("team"))
        .standing(["always", "undeclared"])
        .standing(["also"]);
    let scope = all([not(decided("named")), decided("unknown"), is_set("team.id")]).scope();
    assert_eq!(
        scope,
        DecisionScope { questions: ids(["named", "unknown"]), reads: ids(["team", "team.id"]) }
    );
    assert_eq!(decisions.governing(&scope), ids(["named", "writer"]));
    assert_eq!(decisions.select(&scope), ids(["also", "always", "named", "writer"]));
}

#[test]
fn a_question_is_its_type_instructions_and_criteria_as_json() {
    assert_eq!(
        json!([
            boolean().question(),
            Question::boolean("Q").when("Y", "N"),
            choice().question(),
            score().question()
        ]),
        json!([
            {"type": "boolean", "instructions": "Is it so?"},
            {"type": "boolean", "instructions": "Q", "criteria": {"true": "Y", "false": "N"}},
            {"type": "choice", "instructions": "Which team?", "criteria": {"billing": "Charges", "support": ""}},
            {"type": "score", "instructions": "How upset?", "criteria": ["calm", "annoyed", "furious"]},
        ])
    );
}
