//! A question that waits beyond its turn, and its answer.

use super::support::*;

#[scenario]
fn a_question_waits_in_the_log_and_a_yes_runs_the_stored_call_once() {
    run_desk(
        config(),
        |it| described(asks(it)),
        async |chat, log| {
            let asking = chat.say("A table", [booking("19:00")]).await;
            assert_eq!(asking.story(), ["start user", "call book", "permission", "end waiting"]);
            assert_eq!(asking.json("permission")[0]["title"], "A table at 19:00");
            chat.reopen().await;

            let [question] = &chat.pending()[..] else { panic!("one question waits") };
            let id = &question.id;
            let shown = json!({
                "id": id, "name": "book", "args": at("19:00"), "title": "A table at 19:00",
                "reason": "this tool needs approval", "turn": 1, "expiresAt": 7 * 24 * 3_600_000, "since": [],
            });
            assert_eq!(json!(question), shown);
            let stored = read_transcript(chat.store.text().await.as_bytes()).unwrap();
            assert_eq!(stored[1].tool_calls[0].pending.as_ref(), Some(question));
            assert_eq!(outline(&stored)[1], "assistant: book() [waiting]");

            let first = chat.script([Reply::text("Done")]).answers(id, true, user().by("u1")).await;
            let story =
                ["start answer", "ruling admitted", "result book ok", "text Done", "end done"];
            assert_eq!(first.story(), story);
            let told = r#"user: book={"output":"Booked 19:00"}"#;
            assert_eq!(chat.context(), ["user: A table", "model: book()", told]);

            chat.reopen().await;
            assert_eq!(chat.answers(id, true, user()).await.story(), story);
            assert_fails(chat.answer(id, false, user()), ErrorKind::Conflict, "answered yes by u1");
            let call = chat.first_call();
            assert_eq!((call.status, call.pending), (Some(Ran), None));
            assert_eq!(call.ruling.unwrap().answered_by.as_deref(), Some("u1"));
            assert_eq!(log.lines(), ["19:00"]);
        },
    );
}

#[test]
fn the_model_reads_the_reason_for_a_no() {
    run_desk(config(), asks, async |chat, log| {
        let [question] = chat.park(["19:00"]).await;
        chat.script([Reply::text("Sorry")]);
        play(chat.answer(&question, Verdict::refuse("too late"), user()).unwrap()).await;
        assert_has(&chat.context()[2], "Not run: too late");
        assert_fails(chat.answer(&question, true, user()), ErrorKind::Conflict, "answered no");
        assert_eq!(log.lines(), NONE);
    });
}

#[test]
fn the_first_of_racing_answers_counts_even_before_the_asking_turn_has_ended() {
    run_desk(config(), asks, async |chat, log| {
        chat.store.slow_down(secs(1));
        let mut asking = chat.start("A table", [booking("19:00"), Reply::text("Done")]);
        until(&mut asking, "permission").await;
        let id = &chat.pending()[0].id;
        let [first, again] = [(); 2].map(|()| chat.answer(id, true, user()).unwrap());
        assert_eq!(error_of(chat.answer(id, false, user())), ErrorKind::Conflict);
        assert_eq!(play(again).await.steps, play(first).await.steps);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn a_bad_answer_is_refused_and_leaves_the_question_open() {
    run_desk(config(), asks, async |chat, _| {
        let [question] = chat.park(["19:00"]).await;
        for (id, options, words) in [
            ("other", user(), "no question `other`"),
            (&question, staff(), "waits for the user's answer"),
            (&question, user().by("u".repeat(257)), "256 bytes"),
        ] {
            assert_fails(chat.answer(id, true, options), ErrorKind::InvalidInput, words);
        }
        assert_eq!(chat.waiting(), ["19:00"]);
    });
}

#[scenario]
fn the_questions_of_a_reply_are_answered_in_any_order_and_the_model_goes_on_after_the_last() {
    run_desk(config(), asks, async |chat, log| {
        let [first, second, third] = chat.park(["18:00", "19:00", "20:00"]).await;
        assert_eq!(chat.answers(&third, true, user()).await.end.status, TurnStatus::Waiting);
        chat.reopen().await;
        assert_eq!(chat.answers(&first, false, user()).await.end.status, TurnStatus::Waiting);
        assert_eq!(chat.mock.requests().len(), 1);
        chat.script([Reply::text("Done")]).answers(&second, true, user()).await.assert_done("Done");
        assert_eq!(log.lines(), ["20:00", "19:00"]);
        assert_eq!(chat.outline()[1], "assistant: book(refused) book(ok) book(ok) [waiting]");
    });
}

#[scenario]
fn questions_outlast_a_trigger_and_a_compaction_and_the_model_is_told_how_they_came_out() {
    run_desk(config(), asks, async |chat, log| {
        let [first, second] = chat.park(["19:00", "20:00"]).await;
        for _ in 0..3 {
            chat.script([Reply::text("Noted")]).send_trigger("Ring".into()).await.unwrap();
            chat.wait_for_idle().await.unwrap();
        }
        assert_has(&chat.context()[2], "Not run yet");
        assert!(chat.script([Reply::text("Gist")]).compact().await.unwrap());
        assert_eq!(chat.answers(&first, true, user()).await.end.status, TurnStatus::Waiting);
        chat.script([Reply::text("Done")]).answers(&second, true, user()).await.assert_done("Done");
        for time in log.lines() {
            assert_has(&chat.context().concat(), &format!("Booked {time}"));
        }
        assert_eq!(log.lines(), ["19:00", "20:00"]);
    });
}

#[scenario]
fn a_compaction_between_a_reply_and_its_question_leaves_no_call_without_a_result() {
    run_desk(config().tool(Tool::compact_context()), asks, async |chat, _| {
        chat.exchange("Hi", "Hello").await;
        let calls = Reply::calls([("compact_context", json!({})), ("book", at("19:00"))]);
        chat.say("Go", [calls, Reply::text("Gist")]).await;
        chat.script([Reply::text("Done")]).answers(&chat.pending()[0].id, true, user()).await;
        assert_has(&chat.context().pop().unwrap(), r#"book={"output":"Booked 19:00"}"#);
    });
}

#[test]
fn a_message_withdraws_a_question_and_voids_a_yes_whose_tool_has_not_started() {
    run_desk(config(), asks, async |chat, log| {
        let [question] = chat.park(["19:00"]).await;
        chat.say("Yes", [Reply::text("OK")]).await.assert_refused("a new message");
        assert_fails(chat.answer(&question, true, user()), ErrorKind::InvalidInput, "withdrawn");

        let [question] = chat.park(["20:00"]).await;
        let turn = chat.script([Reply::text("OK")]).answer(&question, true, user()).unwrap();
        assert_eq!(error_of(chat.chat("Wait!")), ErrorKind::Busy);
        play(turn).await.assert_refused("newer message");
        assert_eq!(log.lines(), NONE);
    });
}

#[test]
fn a_question_lapses() {
    run_desk(config().pending_timeout(secs(60)), asks, async |chat, _| {
        let [question] = chat.park(["19:00"]).await;
        tokio::time::sleep(secs(59)).await;
        assert_eq!(chat.waiting(), ["19:00"]);
        tokio::time::sleep(secs(1)).await;
        assert_eq!(chat.waiting(), NONE);
        assert_fails(chat.answer(&question, true, user()), ErrorKind::InvalidInput, "lapsed");
        chat.say("Well?", [Reply::text("Too late")]).await.assert_refused("in time");
    });
    assert_fails(config().pending_timeout(secs(0)).check(), ErrorKind::Config, "above zero");
}

#[test]
fn an_answer_gives_the_model_no_other_consent() {
    let log = Log::default();
    run_desk(config().tool(consents(log.tool("pay"))), asks, async move |chat, _| {
        let [question] = chat.park(["19:00"]).await;
        chat.mock.decide_with(|_| yes());
        chat.script([Reply::call("pay", json!({})), Reply::text("Shall I pay?")]);
        chat.answers(&question, true, user()).await.assert_refused("agreed only to the call");
        assert_eq!(log.lines(), NONE);
    });
}

#[test]
fn a_question_that_a_handler_had_open_at_a_crash_is_still_open() {
    let log = Log::default();
    let undecided = config().tool(asks(book(&log))).on_permission(|_| std::future::pending());
    run_with(undecided, async move |chat| {
        until(&mut chat.start("A table", [booking("19:00")]), "permission").await;
        let question = chat.pending().remove(0).id;
        assert_fails(chat.answer(&question, true, user()), ErrorKind::Busy, "handler");
        chat.crash().await;
        assert_eq!(chat.resumes().await.story(), ["start resume", "permission", "end waiting"]);
        chat.script([Reply::text("Done")]).answers(&question, true, user()).await;
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn version_1_did_not_store_a_question_so_its_call_is_closed_as_not_run() {
    run_desk(config(), asks, async |chat, _| {
        chat.park(["19:00"]).await;
        let stored = chat.store.text().await.replacen(r#""version":2"#, r#""version":1"#, 1);
        chat.restart_from(stored.split_once(r#"{"asked""#).unwrap().0).await;
        assert_eq!(chat.outline()[1], "assistant: book(cancelled) [failed]");
        assert_eq!(chat.script([booking("19:00")]).resumes().await.end.status, TurnStatus::Waiting);
    });
}

#[test]
fn a_call_is_refused_if_it_cannot_be_described_or_100_others_wait() {
    run_desk(
        config(),
        |it| described(asks(it)),
        async |chat, _| {
            let turn = chat.say("Go", [Reply::call("book", json!({})), Reply::text("Sorry")]).await;
            turn.assert_refused("could not be described");
            let calls = Reply::calls((0..101).map(|time| ("book", at(&time.to_string()))));
            chat.say("Go", [calls]).await.assert_refused("100 other calls");
        },
    );
}

#[test]
fn no_secret_is_stored_with_a_question_or_an_answer() {
    run_desk(
        config(),
        |it| asks(it).describe(async |_| Ok(format!("A table at {KEY}"))),
        async |chat, _| {
            let [question] = chat.park(["19:00"]).await;
            assert_eq!(chat.pending()[0].title.as_deref(), Some("A table at [hidden]"));
            chat.script([Reply::text("OK")]);
            play(chat.answer(&question, Verdict::refuse(KEY), user().by(KEY)).unwrap()).await;
            let stored = chat.store.text().await;
            assert!(!stored.contains(KEY), "{stored}");
        },
    );
}

#[test]
fn a_call_whose_arguments_hold_a_secret_cannot_wait() {
    for rule in [asks, for_staff] {
        run_desk(config(), rule, async |chat, _| {
            let turn = chat.say("Go", [booking(KEY), Reply::text("Sorry")]).await;
            turn.assert_refused("hold a secret");
            assert_eq!(chat.waiting(), NONE);
        });
    }
}

#[test]
fn a_question_says_that_the_same_call_may_have_run_already() {
    run_desk(config(), asks, async |chat, _| {
        let [question] = chat.park(["19:00"]).await;
        chat.script([Reply::text("Done")]).answers(&question, true, user()).await;
        chat.crash_before("resolved").await;
        chat.park(["19:00", "20:00"]).await;
        let doubts = chat.pending().into_iter().map(|it| it.reason.contains("may or may not"));
        assert_eq!(Vec::from_iter(doubts), [true, false]);
    });
}

#[test]
fn a_coding_agent_cannot_leave_a_question_for_later() {
    let settings = turnkeep_core::backend::peer_settings(&Config::new().on_permission_later());
    assert_fails(settings, ErrorKind::Config, "cannot wait for an answer");
}
