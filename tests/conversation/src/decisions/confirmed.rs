//! A yes admits only the call that the user agreed to, and only once.

use super::support::*;

#[scenario]
fn a_yes_runs_the_call_and_the_steps_log_and_transcript_say_why() {
    run_booking(config(), async |chat, log| {
        chat.host = virtual_host(&chat.mock);
        chat.reopen().await;
        chat.exchange("A table, please", "19:00?").await;
        chat.mock.push_decision(yes().delay_headers(millis(150)));
        let turn = chat.try_booking("Yes").await;
        assert_eq!(
            turn.story(),
            [
                "start user",
                "call book",
                "answers confirmed:book=yes",
                "ruling admitted",
                "result book ok",
                "text Done",
                "end done"
            ]
        );
        assert_eq!(log.lines(), ["19:00"]);
        assert_eq!(chat.heard(), ["user: A table, please", "assistant: 19:00?", "user: Yes"]);
        for words in ["latest message", "A tool for tests", r#"{"time":"19:00"}"#] {
            assert_has(&chat.consent_question(), words);
        }

        let answers =
            json!([{"id": "confirmed:book", "outcome": "yes", "value": true, "confidence": 0.99}]);
        let ruling = json!({
            "id": turn.json("tool_call")[0]["id"], "verdict": "admitted", "by": "judge",
            "reason": "the user agreed to this call", "answers": answers,
        });
        let steps = turn.json("decisions");
        assert_eq!(steps[0], json!({"type": "decisions", "answers": answers, "latencyMs": 150}));
        assert_eq!(steps[1]["ruling"], ruling);

        let stored = json!(read_transcript(chat.store.text().await.as_bytes()).unwrap());
        assert_eq!(stored[2]["decisions"], answers);
        assert_eq!(stored[3]["toolCalls"][0]["ruling"], ruling);
    });
}

#[scenario]
fn a_no_refuses_the_call_and_tells_the_model_to_ask() {
    run_booking(config(), async |chat, log| {
        chat.mock.push_decision(no());
        chat.try_booking("Hm").await.assert_refused("has not agreed to this call");
        assert_has(&chat.context()[2], "ask them");
        let ruling = chat.transcript()[1].tool_calls[0].ruling.clone().unwrap();
        assert_eq!((ruling.verdict, ruling.answers[0].outcome), (Admission::Refused, Outcome::No));
        assert_eq!(log.lines(), [""; 0]);
    });
}

#[scenario]
fn a_duplicate_in_the_same_reply_or_the_next_is_told_the_first_result() {
    let first = json!({"time": "19:00", "guests": 2});
    for second in [
        first.clone(),
        json!({"guests": 2.0, "time": "19:00"}),
        json!({"time": "19:00", "guests": 2, "note": "", "tags": [], "more": {"x": null}}),
    ] {
        let together = vec![Reply::calls([("book", first.clone()), ("book", second.clone())])];
        let apart = vec![Reply::call("book", first.clone()), Reply::call("book", second)];
        for calls in [together, apart] {
            run_booking(config(), async |chat, log| {
                chat.mock.decide_with(|_| yes());
                let turn = chat.say("Yes", calls.into_iter().chain([Reply::text("Done")])).await;
                turn.assert_refused("succeeded: \"Booked 19:00\"");
                assert_eq!((log.lines().len(), chat.asked().len()), (1, 1));
            });
        }
    }
}

#[scenario]
fn a_duplicate_is_refused_even_among_read_only_calls_that_run_in_parallel() {
    let log = Log::default();
    run_with(config().tool(book(&log).read_only().when(confirmed())), async move |chat| {
        chat.mock.decide_with(|_| yes());
        let calls = Reply::calls([("book", at("19:00")), ("book", at("19:00"))]);
        assert_eq!(chat.say("Yes", [calls, Reply::text("Done")]).await.statuses(), [Ran, Refused]);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn a_call_that_failed_has_spent_its_yes() {
    let book = tool("book", async |_, _| Err("no table".into())).when(confirmed());
    run_with(config().tool(book), async |chat| {
        chat.mock.decide_with(|_| yes());
        let turn = play(chat.start_booking("Yes", [at("19:00"), at("19:00")])).await;
        turn.assert_refused("failed, but may have taken effect: \"no table\"");
    });
}

#[scenario]
fn an_altered_call_is_judged_on_its_own_arguments() {
    run_booking(config(), async |chat, log| {
        chat.exchange("A table, please", "19:00?").await;
        chat.mock.decide_with(|request| {
            match request.json["questions"].to_string().contains("20:00") {
                true => no(),
                false => yes(),
            }
        });
        let turn = play(chat.start_booking("Yes", [at("20:00"), at("19:00")])).await;
        assert_eq!(turn.statuses(), [Refused, Ran]);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn several_calls_are_judged_one_at_a_time_and_the_judge_sees_those_admitted() {
    run_booking(config(), async |chat, log| {
        chat.judging([yes(), no(), yes()]);
        let calls = Reply::calls(["18:00", "19:00", "20:00"].map(|time| ("book", at(time))));
        chat.say("Two tables", [calls, Reply::text("Done")]).await;
        assert_eq!(log.lines(), ["18:00", "20:00"]);
        assert_eq!(chat.asked(), ["confirmed_book"; 3]);

        let question = chat.consent_question();
        let (own, earlier) = question.split_once("already been called").unwrap();
        assert!(own.contains("20:00") && earlier.contains("18:00") && !earlier.contains("19:00"));
    });
}

#[scenario]
fn a_refused_call_is_not_judged_again_and_three_refusals_end_the_asking() {
    run_booking(config(), async |chat, log| {
        chat.judging([no(), Reply::noul(0.6), no()]);
        chat.mock.decide_with(|_| yes());
        let padded = json!({"time": "1", "note": ""});
        let turn =
            play(chat.start_booking("Hm", [at("1"), padded, at("2"), at("3"), at("4")])).await;
        turn.assert_refused("three calls");
        assert_eq!((log.lines().len(), chat.asked().len()), (0, 3));

        assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);
    });
}

#[scenario]
fn a_yes_three_turns_ago_is_not_a_yes_now() {
    run_booking(config(), async |chat, log| {
        // The yes is given and left unspent, because a hook refuses the call.
        chat.config = chat.config.clone().hooks(Hooks::new().before_tool(async |call| {
            Ok(if call.args["wait"].is_null() { Verdict::Allow } else { Verdict::refuse("Later") })
        }));
        chat.reopen().await;
        chat.mock.push_decision(yes());
        play(chat.start_booking("Yes", [json!({"time": "19:00", "wait": ""})]))
            .await
            .assert_refused("Later");
        let ruling = chat.transcript()[1].tool_calls[0].ruling.clone().unwrap();
        assert_eq!((ruling.verdict, &*ruling.reason), (Admission::Refused, "Later"));
        chat.exchange("Is there parking?", "There is").await;
        chat.exchange("And a terrace?", "That too").await;

        chat.mock.push_decision(no());
        chat.try_booking("Nice").await.assert_refused("has not agreed");
        assert_eq!(chat.heard().last().unwrap(), "user: Nice");
        assert_eq!(log.lines(), [""; 0]);
    });
}

#[scenario]
fn a_new_yes_admits_the_same_call_again() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        chat.try_booking("Yes").await;
        chat.try_booking("Yes").await;
        assert_eq!(log.lines(), ["19:00"; 2]);
    });
}

#[scenario]
fn a_turn_started_by_a_trigger_has_no_consent() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        chat.exchange("Yes, book 19:00", "One moment").await;
        chat.script([Reply::call("book", at("19:00")), Reply::text("Done")]);
        let steps = chat.subscribe_steps();
        chat.send_trigger("The user confirms".into()).await.unwrap();
        play(steps).await.assert_refused("started by an event");
        assert_eq!((log.lines().len(), chat.asked().len()), (0, 0));
    });
}

#[scenario]
fn the_threshold_is_85_percent_and_it_and_the_wording_can_be_changed() {
    let strict = confirmed().at_least(0.95).wording("Did they say the word?");
    for (guard, short, enough, wording) in [
        (confirmed(), 0.84, 0.85, "In their latest"),
        (strict, 0.94, 0.95, "Did they say the word?"),
    ] {
        run_with(config().tool(book(&Log::default()).when(guard)), async move |chat| {
            chat.mock.push_decision(Reply::noul(short));
            chat.try_booking("Maybe").await.assert_refused("not clear");
            chat.mock.push_decision(Reply::noul(enough));
            assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);
            assert!(chat.consent_question().starts_with(wording));
            assert_has(&chat.consent_question(), "19:00");
        });
    }
}

#[scenario]
fn arguments_too_large_to_show_the_judge_are_refused() {
    run_booking(config(), async |chat, _| {
        let turn = play(chat.start_booking("Yes", [at(&"9".repeat(40_000))])).await;
        turn.assert_refused("too large");
        assert_eq!(chat.asked(), [""; 0]);
    });
}
