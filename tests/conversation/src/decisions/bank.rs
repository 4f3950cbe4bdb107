//! The bank of questions that `Decisions` holds, and which of them a guard needs.

use super::support::*;

#[test]
fn a_new_bank_is_empty_with_40_turns_and_2_s_and_debug_shows_its_settings() {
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
fn a_guard_needs_the_questions_it_names_or_reads_and_select_adds_the_standing_ones() {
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
fn a_question_serialises_as_its_type_instructions_and_criteria() {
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
