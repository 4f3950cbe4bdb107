//! A `once` tool is spent when it starts.

use super::support::*;

const SPENT: &str = "only once";

#[scenario]
fn the_tool_stays_spent_across_compaction_rewind_clear_reload_and_fork() {
    let log = Log::default();
    run_with(config().tool(book(&log).once().read_only()), async move |chat| {
        let calls = Reply::calls([("book", at("18:00")), ("book", at("20:00"))]);
        let turn = chat.say("Go", [calls, Reply::text("Done")]).await;
        turn.assert_refused("succeeded: \"Booked 18:00\"");

        chat.exchange("Thanks", "Welcome").await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));
        chat.try_booking("Again").await.assert_refused(SPENT);
        chat.rewind(1).await.unwrap();
        chat.try_booking("Again").await.assert_refused(SPENT);
        chat.clear_history().unwrap();
        chat.reopen().await;
        chat.try_booking("Again").await.assert_refused(SPENT);

        let fork = Agent::new(chat.fork().await.unwrap());
        chat.script([Reply::call("book", at("19:00")), Reply::text("Done")]);
        play(fork.chat("Again").unwrap()).await.assert_refused(SPENT);
        assert_eq!((log.lines(), chat.asked().len()), (vec!["18:00".into()], 0));
    });
}

#[scenario]
fn a_not_done_error_releases_the_tool() {
    let book = tool("book", async |args, _| match args == at("19:00") {
        true => Ok(json!("Booked")),
        false => Err(Error::new(ErrorKind::NotDone, "no table").into()),
    });
    run_with(config().tool(book.once()), async |chat| {
        let turn = play(chat.start_booking("Go", [at("18:00"), at("19:00"), at("19:00")])).await;
        assert_eq!(turn.statuses(), [ToolStatus::Error, Ran, Refused]);
    });
}

#[scenario]
fn no_other_failure_releases_the_tool() {
    for failure in ["panic", "interruption", "plain error"] {
        let book = tool("book", move |_, _| async move {
            match failure {
                "panic" => panic!("after the booking"),
                "interruption" => Err(Error::new(ErrorKind::Interrupted, "no reply").into()),
                _ => Err("the connection was reset".into()),
            }
        });
        run_with(config().tool(book.once()), async |chat| {
            let turn = play(chat.start_booking("Go", [at("18:00"), at("19:00")])).await;
            assert_eq!(turn.statuses(), [ToolStatus::Unknown, Refused]);
            assert_eq!(chat.unsettled().len(), 1);
        });
    }
}

#[scenario]
fn after_a_timeout_or_a_cancel_only_settling_as_not_done_releases_the_tool() {
    for cancels in [false, true] {
        for (outcome, then) in
            [(Ok(json!("Done")), Refused), (Err("No".into()), ToolStatus::Unknown)]
        {
            run_with(config().tool(patient().timeout(secs(9)).once()), async move |chat| {
                chat.mock.respond_with(|_| Reply::text("Done"));
                let call = || [Reply::call("patient", json!({}))];
                let mut turn = chat.start("Go", call());
                until(&mut turn, "tool_update").await;
                if cancels {
                    turn.cancel();
                }
                turn.result().await;
                chat.say("Again", call()).await.assert_refused(SPENT);

                chat.settle(&chat.transcript()[1].tool_calls[0].id, outcome).await.unwrap();
                assert_eq!(chat.say("Again", call()).await.statuses(), [then]);
            });
        }
    }
}

#[scenario]
fn a_refusal_does_not_spend_the_tool_and_a_yes_does_not_renew_it() {
    run_with(config().tool(book(&Log::default()).when(confirmed()).once()), async |chat| {
        chat.mock.push_decision(no());
        chat.mock.push_decision(yes());
        chat.try_booking("No").await.assert_refused("has not agreed");
        assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);
        chat.try_booking("Yes, again").await.assert_refused(SPENT);
    });
}

#[scenario]
fn the_tools_own_late_success_overrules_a_settlement_as_not_done() {
    run_with(config().tool(sleeper(secs(20)).timeout(secs(9)).once()), async |chat| {
        let call = || [Reply::call("sleeper", json!({})), Reply::text("Done")];
        chat.say("Go", call()).await;
        chat.settle(&chat.unsettled()[0].id, Err("No record".into())).await.unwrap();
        until(&mut chat.subscribe_steps(), "result sleeper ok").await;
        chat.say("Again", call()).await.assert_refused("succeeded: \"woke\"");
    });
}
