//! `confirmed().ask()`: the call becomes a question, which the user may also answer by typing.

use super::support::*;

/// The judge's answers about two open questions.
fn both(first: f64, second: f64) -> Reply {
    Reply::answers(json!({"confirmed_book_1": first, "confirmed_book_2": second}))
}

#[test]
fn a_call_that_the_user_has_agreed_to_is_not_asked_about() {
    run_desk(
        config(),
        |it| described(consents_or_asks(it)),
        async |chat, log| {
            chat.judging([yes()]).try_booking("Book 19:00").await.assert_done("Done");
            assert_has(&chat.consent_question(), "A table at 19:00");
            assert_eq!(log.lines(), ["19:00"]);
        },
    );
}

#[scenario]
fn a_typed_yes_runs_the_stored_call_and_is_spent_on_it() {
    run_desk(
        config(),
        |it| described(consents_or_asks(it)),
        async |chat, log| {
            let [question] = chat.park(["19:00"]).await;
            chat.reopen().await;
            let turn = chat.judging([yes()]).try_booking("Yes").await;
            assert_eq!(turn.statuses(), [Ran, Refused]);
            turn.assert_refused("already made");
            for shown in ["exactly as it was shown", r#"{"time":"19:00"}"#, "A table at 19:00"] {
                assert_has(&chat.consent_question(), shown);
            }
            assert_eq!(chat.heard().last().unwrap(), "user: Yes");
            let told = chat.context()[2..].join(" ");
            assert!(told.find("Booked 19:00").unwrap() < told.find("Yes").unwrap(), "{told}");
            assert_eq!(chat.first_call().ruling.unwrap().by, Some(Authority::Judge));

            chat.answers(&question, true, user()).await.assert_done("Done");
            assert_eq!(error_of(chat.answer(&question, false, user())), ErrorKind::Conflict);
            chat.script([booking("19:00"), Reply::text("Done")]);
            play(chat.regenerate(2, IfBusy::Reject).unwrap()).await.assert_refused("already made");
            assert_eq!(log.lines(), ["19:00"]);
        },
    );
}

#[test]
fn resending_a_message_does_not_repeat_the_call_that_its_answered_question_ran() {
    run_desk(config(), consents_or_asks, async |chat, log| {
        let [question] = chat.park(["19:00"]).await;
        chat.script([outage()]).answers(&question, true, user()).await;
        chat.mock.decide_with(|_| yes());
        chat.try_booking("A table, please").await.assert_refused("already made");
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn accepted_calls_run_and_the_rest_are_withdrawn_unless_the_message_is_ambiguous() {
    for (answers, booked, left) in [
        (both(0.99, 0.99), &["19:00", "20:00"][..], &NONE[..]),
        (both(0.01, 0.99), &["20:00"], &NONE),
        (both(0.01, 0.01), &NONE, &NONE),
        (both(0.99, 0.5), &NONE, &["19:00", "20:00"]),
        (both(0.01, 0.5), &NONE, &["20:00"]),
    ] {
        run_desk(config(), consents_or_asks, async move |chat, log| {
            chat.park(["19:00", "20:00"]).await;
            chat.judging([answers]).exchange("That one", "OK").await;
            let question = &chat.last_decision()["questions"]["confirmed_book_1"]["instructions"];
            assert_has(question.as_str().unwrap(), r#"{"time":"20:00"}"#);
            assert_eq!(log.lines(), booked);
            assert_eq!(chat.waiting(), left);
        });
    }
}

#[test]
fn a_chat_model_can_judge_a_reply_to_several_questions() {
    run_desk(config(), consents_or_asks, async |chat, log| {
        chat.park(["19:00", "20:00"]).await;
        chat.reopen_with(
            chat.config.clone().chat_judge(config().model("gemini-flash-lite-latest")),
        )
        .await;
        let answers = json!({"confirmed:book:1": {"probability": 0.01}, "confirmed:book:2": {"probability": 0.99}});
        chat.say("The later one", [Reply::text(answers.to_string()), Reply::text("Done")]).await;
        assert_eq!((log.lines(), chat.pending().len()), (vec!["20:00".to_owned()], 0));
    });
}

#[test]
fn the_judge_also_sees_a_question_that_typing_cannot_answer() {
    let pay = asks(Log::default().tool("pay"));
    run_desk(config().tool(pay), consents_or_asks, async |chat, _| {
        let calls = Reply::calls([("book", at("19:00")), ("pay", json!({}))]);
        chat.judging([no(), yes()]).say("Go", [calls]).await;
        chat.exchange("Yes", "OK").await;
        assert_eq!(chat.asked()[1], "confirmed_book_1");
        assert_has(&chat.last_decision().to_string(), "Call 2: pay");
        assert_eq!(chat.outline()[1], "assistant: book(ok) pay(refused) [waiting]");
    });
}

#[scenario]
fn an_outage_of_the_judge_leaves_the_question_open_for_the_next_message() {
    run_desk(config(), consents_or_asks, async |chat, log| {
        chat.park(["19:00"]).await;
        let turn = chat.judging([outage()]).say("Yes", [booking("19:00")]).await;
        turn.assert_refused("already waits");
        assert_eq!((turn.end.status, chat.pending().len()), (TurnStatus::Waiting, 1));
        chat.judging([yes()]).exchange("I said yes", "Done").await;
        assert_has(&chat.consent_question(), r#"["Yes","I said yes"]"#);
        assert_has(&chat.context().pop().unwrap(), "Booked 19:00");
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn a_message_accepts_no_question_that_its_sender_had_not_seen() {
    run_desk(config(), consents_or_asks, async |chat, log| {
        chat.park(["19:00"]).await;
        chat.mock.decide_with(|_| yes());
        let turn = chat.script([Reply::text("OK")]).sends("Yes", SendOptions::new().after(0)).await;
        turn.assert_refused("a new message");

        chat.judging([no().hold_headers("judge")])
            .start("Go", [booking("20:00"), Reply::text("OK")]);
        chat.mock.wait_for_decisions(2).await;
        let early = chat.chat_with("Yes", IfBusy::Queue).unwrap();
        chat.mock.release("judge");
        play(early).await.assert_refused("a new message");
        assert_eq!((chat.asked().len(), log.lines().len()), (2, 0));
    });
}

#[test]
fn a_message_or_a_no_that_comes_while_the_yes_is_judged_wins() {
    for is_message in [true, false] {
        run_desk(config(), consents_or_asks, async move |chat, log| {
            let [question] = chat.park(["19:00"]).await;
            chat.mock.respond_with(|_| Reply::text("OK"));
            chat.judging([yes().hold_headers("judge")]).start("Yes", []);
            chat.mock.wait_for_decisions(2).await;
            let correction = match is_message {
                true => chat.chat_with("Wait!", IfBusy::Queue),
                false => chat.answer(&question, false, user()),
            };
            chat.mock.release("judge");
            play(correction.unwrap()).await.assert_done("OK");
            assert_eq!((chat.first_call().status, log.lines().len()), (Some(Refused), 0));
        });
    }
}

#[test]
fn a_summary_begun_before_a_call_ran_is_dropped_so_its_outcome_stays() {
    run_desk(config(), consents_or_asks, async |chat, _| {
        chat.park(["19:00"]).await;
        let replies = [Reply::text("It waits").delay_headers(secs(5)), Reply::text("Done")];
        let turn = chat.judging([yes().delay_headers(secs(1))]).start("Yes", replies);
        assert!(!chat.compact().await.unwrap());
        play(turn).await.assert_done("Done");
        assert_has(&chat.context().concat(), "Booked 19:00");
    });
}

#[test]
fn with_no_judge_only_an_answer_counts() {
    run_desk(config_for(Protocol::ChatCompletions), consents_or_asks, async |chat, log| {
        let [question] = chat.park(["19:00"]).await;
        chat.exchange("Yes", "Please press the button").await;
        assert_eq!((chat.waiting().len(), log.lines().len()), (1, 0));
        chat.script([Reply::text("Done")]).answers(&question, true, user()).await;
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn arguments_that_the_judge_cannot_see_whole_are_not_accepted_by_typing() {
    run_desk(config(), consents_or_asks, async |chat, _| {
        chat.park([&"9".repeat(33_000)]).await;
        chat.say("Yes", [Reply::text("OK")]).await.assert_refused("a new message");
        assert_eq!(chat.asked(), NONE);
    });
}

#[test]
fn a_typed_yes_is_not_enough_once_a_call_of_the_tool_is_in_doubt() {
    let lost = tool("book", async |_, _| Err(Error::new(ErrorKind::Interrupted, "Lost").into()));
    run_desk(
        config(),
        |_| consents_or_asks(lost),
        async |chat, _| {
            chat.park(["19:00", "20:00"]).await;
            let turn = chat.judging([yes()]).say("Both", [Reply::text("Hm")]).await;
            assert_eq!(turn.statuses(), [ToolStatus::Unknown, Refused]);
        },
    );
}

#[test]
fn a_handlers_question_can_be_answered_by_typing_too() {
    let log = Log::default();
    let config =
        config().tool(consents_or_asks(book(&log))).on_permission(|_| std::future::pending());
    run_with(config, async move |chat| {
        let mut asking = chat.judging([no(), yes()]).start("A table", [booking("19:00")]);
        until(&mut asking, "permission").await;
        chat.script([Reply::text("Done")]).sends("Yes", IfBusy::Queue.into()).await;
        assert_eq!(asking.result().await.status, TurnStatus::Waiting);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn a_typed_yes_rechecks_the_state_but_not_the_judges_answers_about_the_first_message() {
    let guard = all([confirmed().ask().into(), not(decided("so")), is_set("open")]);
    run_desk(
        config().decisions(questions()),
        |it| it.when(guard),
        async |chat, log| {
            chat.state().set("open", true).unwrap();
            for (time, is_open) in [("19:00", true), ("20:00", false)] {
                chat.park([time]).await;
                if !is_open {
                    chat.state().remove("open").unwrap();
                }
                chat.judging([yes()]).exchange("Yes", "OK").await;
            }
            assert_eq!(log.lines(), ["19:00"]);
        },
    );
}

#[test]
fn a_process_that_lacks_the_tool_fails_only_on_a_message_that_accepts_it() {
    run_desk(config(), consents_or_asks, async |chat, log| {
        chat.park(["19:00"]).await;
        chat.reopen_with(config().tool(consents(log.tool("pay")))).await;
        chat.judging([yes()])
            .say("Yes", [])
            .await
            .assert_error(ErrorKind::Config, "no tool `book`");
        assert_eq!(chat.waiting(), ["19:00"]);
        chat.judging([no()]).exchange("Never mind", "OK").await;
        assert_eq!(chat.waiting(), NONE);
    });
}

#[test]
fn a_yes_that_was_queued_across_a_clear_accepts_no_later_question() {
    run_desk(config(), consents_or_asks, async |chat, log| {
        for _ in 0..5 {
            chat.exchange("Hi", "Hello").await;
        }
        chat.mock.decide_with(|_| yes());
        chat.start("Start afresh", [Reply::text("OK"), booking("19:00"), Reply::text("Pardon?")]);
        chat.clear_history().unwrap();
        let [_, early] = ["A table", "Yes"].map(|it| chat.chat_with(it, IfBusy::Queue).unwrap());
        play(early).await.assert_refused("a new message");
        assert_eq!(log.lines(), NONE);
    });
}
