//! The faults that the simulation has found, each as a plain test.

use crate::support::*;

#[scenario]
fn step_indexes_do_not_repeat_after_a_crash_in_a_turn() {
    run(async |chat| {
        let mut turn = chat.start("Hi", [Reply::stream().thought("Hm").text("Half").hang()]);
        let seen = until(&mut turn, "text").await;
        let copy = chat.open_copy(chat.store.text().await.as_bytes()).await.unwrap();
        turn.cancel();
        turn.result().await;

        chat.mock.push(Reply::text("Back"));
        let next = play(copy.chat("Hello?").unwrap()).await;
        assert!(next.steps[0].index > seen.index);
    });
}

#[scenario]
fn the_indexes_of_steps_between_turns_do_not_repeat_after_a_reload() {
    run_with(config().tool(sleeper(secs(3_600))), async |chat| {
        let mut steps = chat.subscribe_steps();
        chat.exchange("Hi", "Hello").await;
        chat.say("Go", [Reply::call("sleeper", json!({})), Reply::text("Unsure")]).await;
        chat.settle(&chat.unsettled()[0].id, Ok(json!("woke"))).await.unwrap();
        chat.mock.push(Reply::text("A summary"));
        assert_eq!(chat.compact().await, Ok(true));
        let seen = until(&mut steps, "compaction").await;

        chat.reopen().await;
        assert_eq!(chat.say("Hi", [Reply::text("Back")]).await.steps[0].index, seen.index + 1);
    });
}

#[scenario]
fn a_cancel_waits_two_seconds_for_a_store_that_hangs() {
    for (marker, replies) in [("Hi", vec![]), ("turn_end", vec![Reply::text("Hello")])] {
        run(async move |chat| {
            chat.store.fail(marker, Failure::Stall);
            let turn = chat.start("Hi", replies);
            chat.store.wait_for_write(marker).await;
            let start = Instant::now();
            chat.cancel_turn();
            play(turn).await.assert_error(ErrorKind::Store, "in 2 s");
            assert_eq!(start.elapsed(), secs(2));

            chat.store.heal();
            tokio::time::sleep(secs(45)).await;
            let stored = read_transcript(chat.store.text().await.as_bytes());
            assert_eq!(stored, Ok(chat.transcript()), "the write went on");
        });
    }
}

#[scenario]
fn a_cancel_waits_two_seconds_for_a_clear_that_hangs() {
    run(async |chat| {
        chat.store.fail("carry", Failure::Stall);
        let turn = chat.start("Hi", [Reply::stream().hang()]);
        chat.mock.wait_for_requests(1).await;
        let start = Instant::now();
        chat.clear_history().unwrap();
        chat.cancel_turn();
        assert_eq!((turn.result().await.status, start.elapsed()), (TurnStatus::Cancelled, secs(2)));

        // Lets the stalled write land before the fixture checks the store.
        chat.store.heal();
        tokio::time::sleep(secs(45)).await;
    });
}

#[scenario]
fn the_note_of_a_rewind_that_overflows_the_context_is_summarised_or_left_out() {
    for is_summarised in [true, false] {
        let compaction = if is_summarised { Compaction::new() } else { Compaction::off() };
        run_with(config().tool(echo()).compaction(compaction), async move |chat| {
            let call = Reply::call("echo", json!({"value": "x".repeat(5_000)}));
            chat.say("Go", [call, Reply::text("Done")]).await;
            chat.rewind(1).await.unwrap();
            chat.mock.configure(|settings| settings.context_limit = Some(2_000));

            chat.mock.respond_with(|_| Reply::text("Short"));
            chat.say("Hi", []).await.assert_done("Short");
            let summary = "user: [Summary of the conversation so far]\nShort";
            let context = if is_summarised { vec![summary, "user: Hi"] } else { vec!["user: Hi"] };
            assert_eq!(chat.context(), context);
        });
    }
}

#[scenario(gemini)]
fn a_control_request_is_no_evidence_once_another_fault_has_changed_the_request() {
    run(async |chat| {
        chat.exchange("Hi", "Hello").await;
        let (vague, ok) = (|| Reply::api_error(400, "No"), || Reply::text("OK"));
        let unsigned = Reply::api_error(400, "Corrupted thought signature.");
        chat.mock.respond_with(move |_| ok());
        let turn = chat.say("More", [vague(), vague(), ok(), ok(), unsigned, vague()]).await;
        turn.assert_done("OK");
        assert!(!chat.notices()[0].contains("earlier reply, which"), "{:?}", chat.notices());
    });
}

#[scenario]
fn an_error_body_that_is_cut_short_is_retried_as_a_broken_connection() {
    run(async |chat| {
        let half = || Reply::status(400, "application/json", r#"{"error":{"message":"The inp"#);
        chat.say("Hi", [half(), half(), half(), Reply::text("OK")]).await.assert_done("OK");
        let requests = chat.mock.requests();
        assert!(requests.iter().all(|request| request.json == requests[0].json));
    });
}

#[scenario]
fn an_answer_cut_off_after_a_call_written_as_text_is_not_taken_as_complete() {
    run_with(config().tool(echo()), async |chat| {
        let leak = Reply::stream().text("I will.\ncall:default_api:echo{value:1}").stop().reset();
        let replies = [leak, Reply::stream().stop().end(), Reply::text("I will.\nDone.")];
        chat.say("Go", replies).await.assert_done("I will.\nDone.");
    });
}
