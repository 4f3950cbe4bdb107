//! Spent consent outlives whatever is done to the history.

use super::support::*;

const SPENT: &str = "already made";

/// Books 19:00 in turn 2, with a judge that agrees to everything.
async fn agree(chat: &Chat) {
    chat.mock.decide_with(|_| yes());
    chat.exchange("A table, please", "19:00?").await;
    assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);
}

/// `book` needs consent, and takes a minute even if it is cancelled.
fn slow_booking(log: &Log) -> Config {
    let log = log.clone();
    let book = tool("book", move |_, context| {
        log.push("book");
        context.progress("booking");
        async {
            tokio::time::sleep(secs(60)).await;
            Ok(json!("Booked"))
        }
    });
    config().tool(book.when(confirmed()))
}

#[scenario]
fn regenerating_editing_or_clearing_does_not_book_again() {
    for (rewinds, message) in [(true, "Yes"), (true, "Yes, please"), (false, "Yes")] {
        for reloads in [false, true] {
            run_booking(config(), async move |chat, log| {
                agree(chat).await;
                for turn in 2..5 {
                    match rewinds {
                        true => chat.rewind(turn).await.unwrap(),
                        false => chat.clear_history().unwrap(),
                    }
                    if reloads {
                        chat.reopen().await;
                    }
                    let calls = [at("19:00"), json!({"time": "19:00", "note": ""})];
                    play(chat.start_booking(message, calls)).await.assert_refused(SPENT);
                }
                assert_eq!(log.lines(), ["19:00"]);
            });
        }
    }
}

#[scenario]
fn an_edit_may_agree_to_another_call_and_the_judge_is_shown_the_first() {
    run_booking(config(), async |chat, log| {
        agree(chat).await;
        chat.rewind(2).await.unwrap();
        play(chat.start_booking("Make it 20:00", [at("20:00")])).await;
        assert_has(&chat.consent_question(), "in addition to them.\n{\"time\":\"19:00\"}");
        assert_eq!(log.lines(), ["19:00", "20:00"]);
    });
}

#[scenario]
fn a_clear_keeps_the_digest_but_not_the_arguments() {
    run_booking(config(), async |chat, _| {
        agree(chat).await;
        chat.clear_history().unwrap();
        play(chat.start_booking("And 20:00", [at("20:00")])).await;
        assert_has(&chat.consent_question(), "(erased)");
        assert!(!chat.store.text().await.contains("19:00"));
    });
}

#[scenario]
fn a_compaction_a_trigger_or_a_fork_before_the_resend_changes_nothing() {
    run_booking(config(), async |chat, log| {
        agree(chat).await;
        chat.exchange("Thanks", "Welcome").await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));

        let fork = Agent::new(chat.fork().await.unwrap());
        for agent in [&fork, &**chat] {
            agent.rewind(2).await.unwrap();
            chat.script([
                Reply::text("Noted"),
                Reply::call("book", at("19:00")),
                Reply::text("Done"),
            ]);
            agent.send_trigger("Tick".into()).await.unwrap();
            agent.wait_for_idle().await.unwrap();
            play(agent.chat("Yes").unwrap()).await.assert_refused(SPENT);
        }
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn the_same_message_after_a_failed_turn_is_the_same_yes() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        let replies = [Reply::call("book", at("19:00")), Reply::api_error(402, "No credit")];
        assert_eq!(chat.say("Yes", replies).await.end.status, TurnStatus::Failed);
        chat.try_booking("Yes").await.assert_refused(SPENT);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn the_same_message_sent_again_while_the_tool_runs_is_the_same_yes() {
    let log = Log::default();
    run_with(slow_booking(&log), async move |chat| {
        chat.mock.decide_with(|_| yes());
        until(&mut chat.start_booking("Yes", [at("19:00")]), "tool_update").await;
        chat.script([Reply::call("book", at("19:00")), Reply::text("Done")]);
        play(chat.chat_with("Yes", IfBusy::Queue).unwrap()).await.assert_refused(SPENT);
        assert_eq!(log.lines(), ["book"]);
    });
}

#[scenario]
fn after_a_crash_in_the_tool_its_outcome_is_unknown_and_further_calls_go_to_a_person() {
    let (log, people) = (Log::default(), Log::default());
    let asked = people.clone();
    let config = slow_booking(&log).on_permission(move |request| {
        asked.push(request.reason);
        async { Ok(Verdict::refuse("Let me check")) }
    });
    run_with(config, async move |chat| {
        chat.mock.decide_with(|_| yes());
        let mut turn = chat.start_booking("Yes", [at("19:00")]);
        until(&mut turn, "tool_update").await;
        let found = chat.store.text().await;
        turn.result().await;
        chat.set_history_bytes(found.as_bytes()).unwrap();
        chat.reopen().await;
        assert_eq!(chat.outline(), ["user: Yes", "assistant: book(unknown) [failed]"]);

        chat.try_booking("Yes").await.assert_refused("may have taken effect");
        chat.try_booking("Try again").await.assert_refused("Let me check");
        chat.clear_history().unwrap();
        chat.try_booking("Once more").await.assert_refused("Let me check");
        assert_eq!((log.lines().len(), people.lines().len()), (1, 2));

        chat.settle(&chat.unsettled()[0].id, Err("It never arrived".into())).await.unwrap();
        assert_eq!(chat.try_booking("Go on").await.statuses(), [Ran]);
    });
}

#[scenario]
fn a_call_whose_start_could_not_be_stored_neither_runs_nor_spends() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        chat.store.fail("tool_start", Failure::Refuse);
        let turn = chat.say("Yes", [Reply::call("book", at("19:00"))]).await;
        turn.assert_error(ErrorKind::Store, "disk");
        assert_eq!(log.lines(), [""; 0]);
        chat.store.heal();
        assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);
    });
}

#[scenario]
fn after_a_snapshot_is_restored_a_yes_to_a_new_proposal_books_again() {
    run_booking(config(), async |chat, log| {
        let snapshot = chat.history_bytes().unwrap();
        agree(chat).await;
        chat.set_history_bytes(&snapshot).unwrap();
        agree(chat).await;
        assert_eq!(log.lines(), ["19:00"; 2]);
    });
}

#[scenario]
fn a_yes_stays_spent_after_an_edit_that_the_api_rejects() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        chat.try_booking("Yes").await;
        chat.rewind(1).await.unwrap();
        let bad = Content::from("Yes").with(Media::inline("image/gif", [7]));
        chat.say(bad, []).await.assert_error(ErrorKind::Rejected, "MIME");
        chat.try_booking("Yes").await.assert_refused(SPENT);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[scenario]
fn a_guarded_call_that_gave_up_when_cancelled_is_unsettled() {
    run_with(config().tool(patient().when(confirmed())), async |chat| {
        chat.mock.decide_with(|_| yes());
        let mut turn = chat.start("Yes", [Reply::call("patient", json!({}))]);
        until(&mut turn, "tool_update").await;
        turn.cancel();
        turn.result().await;
        assert_eq!(chat.unsettled().len(), 1);
        let again = [Reply::call("patient", json!({})), Reply::text("Done")];
        chat.say("Did it work? Do it", again).await.assert_refused("nobody to ask");
    });
}
