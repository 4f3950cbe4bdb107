//! One round of questions, asked directly and not by a turn.

use futures_util::future::join;

use super::support::*;

fn run_asking(
    decisions: Decisions,
    scenario: impl AsyncFnOnce(&Chat, Decisions, State) + Send + 'static,
) {
    run_with(config().decisions(decisions), async |chat| {
        scenario(
            chat,
            chat.config.hosted_decisions(&virtual_host(&chat.mock)).unwrap(),
            State::new(),
        )
        .await;
    });
}

#[scenario(gemini)]
fn declared_questions_go_in_one_request_and_are_stored_under_their_ids() {
    run_asking(questions(), async |chat, decisions, state| {
        let answers = Reply::answers(json!({"so": 0.9, "team": "billing"}));
        chat.mock.push_decision(answers.delay_headers(millis(200)));
        let round = decisions.ask(&ids(["so", "team", "undeclared"]), &said("Hi"), &state).await;
        assert_eq!(
            (round.asked.join(" "), round.latency, round.error),
            ("so team".into(), millis(200), None)
        );
        assert_eq!(chat.asked(), ["so team"]);

        let stored: Value = state.get("decision:team").unwrap();
        let fields = ["outcome", "value", "confidence", "turn"].map(|field| &stored[field]);
        assert_eq!(json!(fields), json!(["chosen", "billing", 0.97, 1]));
    });
}

#[scenario(gemini)]
fn answers_expire_with_a_new_message_even_if_nothing_is_asked() {
    run_asking(
        questions().question("so", boolean().writes("key")),
        async |chat, decisions, state| {
            chat.mock.decide_with(|_| yes());
            for (lines, stays) in [
                (vec![Line::caller("Yes"), Line::agent("Good"), Line::tool("t", 1)], true),
                (vec![Line::caller("Yes"), Line::caller("Yes")], false),
                (vec![Line::caller("No")], false),
                (vec![], false),
            ] {
                decisions.ask(&ids(["so"]), &said("Yes"), &state).await;
                decisions.ask(&ids([]), &Conversation::from_turns(lines), &state).await;
                assert_eq!(decided("so").holds(&decisions, &state), stays.then_some(true));
                assert_eq!(state.get("key"), Some(true), "a written value outlasts the turn");
            }
        },
    );
}

#[scenario(gemini)]
fn nothing_is_asked_before_the_caller_has_spoken() {
    run_asking(questions(), async |_, decisions, state| {
        let greeting = Conversation::from_turns([Line::agent("Hello"), Line::tool("t", "Yes")]);
        assert_eq!(decisions.ask(&ids(["so"]), &greeting, &state).await, Round::default());
    });
}

#[scenario(gemini)]
fn even_an_unsure_answer_is_reused_until_its_options_change() {
    let bank = questions().question("team", choice().options_from("teams"));
    run_asking(bank, async |chat, decisions, state| {
        chat.mock.decide_with(|_| Reply::answers(json!({"so": 0.6, "team": "billing"})));
        let ask = async || decisions.ask(&ids(["so", "team"]), &said("Hi"), &state).await.reused;
        assert_eq!(ask().await, [""; 0]);
        assert_eq!(ask().await, ["so", "team"]);
        state.set("teams", ["billing", "sales"]).unwrap();
        assert_eq!(ask().await, ["so"]);
        assert_eq!(chat.asked(), ["so team", "team"]);
    });
}

#[scenario(gemini)]
fn an_unanswered_question_is_unsure_and_is_asked_again_in_the_same_turn() {
    let slot = Decision::new(Question::choice("Which?", [("", ""); 0])).options_from("slots");
    run_asking(
        questions().question("slot", slot).with_timeout(secs(5)),
        async |chat, decisions, state| {
            let all = ids(["slot", "so", "team"]);
            for (reply, error, latency) in [
                (yes().hang_headers(), Some(ErrorKind::Timeout), secs(5)),
                (Reply::api_error(500, "Oops"), Some(ErrorKind::Server), secs(0)),
                (Reply::answers(json!({"so": {"type": "refusal"}})), None, secs(0)),
            ] {
                chat.mock.push_decision(reply);
                let round = decisions.ask(&all, &said("Hi"), &state).await;
                assert_eq!(
                    (round.error.map(|error| error.kind()), round.latency),
                    (error, latency)
                );
                assert_eq!(round.asked, ["so", "team"]);
                assert!(
                    all.iter()
                        .all(|id| decisions.answer(id, &state).unwrap().outcome == Outcome::Unsure)
                );
            }
            state.set("slots", ["a", "b"]).unwrap();
            chat.mock.push_decision(yes());
            assert_eq!(
                decisions.ask(&all, &said("Hi"), &state).await.asked,
                ["slot", "so", "team"]
            );
        },
    );
}

#[scenario(gemini)]
fn a_reply_that_comes_after_a_newer_caller_turn_is_discarded() {
    run_asking(
        questions().question("so", boolean().writes("key")),
        async |chat, decisions, state| {
            chat.mock.push_decision(yes().hold_headers("late"));
            chat.mock.push_decision(no());
            let newer = async {
                chat.mock.wait_for_decisions(1).await;
                decisions.ask(&ids(["so"]), &said("No"), &state).await;
                chat.mock.release("late");
            };
            let (late, ()) = join(decisions.ask(&ids(["so"]), &said("Yes"), &state), newer).await;
            assert_eq!((late.answers, late.error), (vec![], None));
            assert_eq!(
                (decided("so").holds(&decisions, &state), state.get("key")),
                (Some(false), Some(false))
            );
        },
    );
}

#[test]
fn no_id_collides_with_the_marker_of_the_current_turn() {
    for id in ["turn", ":turn", "s:turn", "decisions:turn"] {
        let decisions = Decisions::new(always(Answer::boolean(0.9))).question(id, boolean());
        let state = State::new();
        ask_now(&decisions, &said("Hi"), &state);
        assert_eq!(state.snapshot().len(), 2);
        assert_eq!(ask_now(&decisions, &said("Hi"), &state).reused, [id]);
    }
}

#[test]
fn a_judge_that_fails_panics_or_is_missing_gives_unsure_answers_and_an_error() {
    for (decisions, words) in [
        (Decisions::new(judge(|_| Err("offline".into()))), "offline"),
        (Decisions::new(judge(|_| panic!("oops"))), "panicked: oops"),
        (Decisions::default(), "no model"),
    ] {
        let round = ask_now(&decisions.question("so", boolean()), &said("Hi"), &State::new());
        assert_eq!(round.answers[0].outcome, Outcome::Unsure);
        assert_has(round.error.unwrap().message(), words);
    }
}

#[tokio::test]
async fn without_a_host_the_deadline_is_kept_by_the_system_clock() {
    struct Silent;

    #[async_trait]
    impl DecisionModel for Silent {
        fn model_id(&self) -> &str {
            "silent"
        }

        async fn decide(&self, _: DecisionRequest) -> Result<Answers, BoxError> {
            std::future::pending().await
        }
    }

    let decisions = Decisions::new(std::sync::Arc::new(Silent)).question("so", boolean());
    let round =
        decisions.with_timeout(millis(1)).ask(&ids(["so"]), &said("Hi"), &State::new()).await;
    assert_eq!(round.error.unwrap().kind(), ErrorKind::Timeout);
}
