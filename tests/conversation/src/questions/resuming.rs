//! Finishing a turn that failed or was interrupted.

use std::convert::identity;

use super::support::*;

#[scenario]
fn only_a_failed_turn_is_resumed_and_it_gets_no_new_message() {
    run(async |chat| {
        assert!(chat.resume().unwrap().is_none());
        chat.script([outage()]).sends("Hi", id("m")).await;
        let turn = chat.script([Reply::text("Hello")]).resume().unwrap().unwrap();
        assert!(chat.resume().unwrap().is_none(), "it is being resumed");
        assert_eq!(play(turn).await.story(), ["start resume", "text Hello", "end done"]);
        assert_eq!(chat.context(), ["user: Hi"]);
        assert!(chat.resume().unwrap().is_none());
        chat.sends("Hi", id("m")).await.assert_done("Hello");
    });
}

#[scenario]
fn an_answer_that_a_crash_cut_goes_on() {
    run(async |chat| {
        let slow = Reply::stream().text("Once").delay(secs(1)).text(" upon").hang();
        chat.start("A story", [slow]);
        chat.store.wait_for_write("upon").await;
        chat.crash().await;
        chat.script([Reply::text(" a time")]).resumes().await.assert_done("Once upon a time");
        assert_has(&chat.context()[2], "broke off");
    });
}

#[test]
fn a_cancelled_turn_is_never_resumed_even_if_its_end_is_lost() {
    run_with(config().tool(sleeper(secs(60))), async |chat| {
        let start = async |chat: &Chat| {
            let mut turn = chat.start("Go", [Reply::call("sleeper", json!({}))]);
            until(&mut turn, "tool_update").await;
            turn.cancel();
            turn
        };
        assert_eq!(start(chat).await.result().await.status, TurnStatus::Cancelled);
        assert!(chat.resume().unwrap().is_none());

        start(chat).await;
        chat.crash().await;
        assert_eq!(chat.transcript().pop().unwrap().status, Some(TurnStatus::Failed));
        assert!(chat.resume().unwrap().is_none());

        let turn = start(chat).await;
        chat.store.fail("turn_end", Failure::Refuse);
        assert_eq!(turn.result().await.status, TurnStatus::Failed);
        chat.store.heal();
        assert!(chat.resume().unwrap().is_none());
    });
}

#[scenario]
fn a_call_that_had_started_gets_its_stored_outcome() {
    for (lost, status) in [("turn_end", Ran), ("tool_result", ToolStatus::Unknown)] {
        run_desk(config(), identity, async move |chat, log| {
            chat.say("Go", [booking("19:00"), outage()]).await;
            chat.crash_before(lost).await;
            let calls = Reply::calls([("book", at("19:00")), ("book", at("20:00"))]);
            let turn = chat.script([calls, Reply::text("Done")]).resumes().await;
            assert_eq!(turn.statuses(), [status, Ran]);
            assert_eq!(turn.results()[0].1, chat.first_call().output);
            assert_eq!(log.lines(), ["19:00", "20:00"]);
        });
    }
}

#[scenario]
fn a_resumed_message_that_the_api_refuses_is_blamed_as_a_new_one_is() {
    run(async |chat| {
        chat.exchange("Hi", "Hello").await;
        chat.say("Odd", [outage()]).await;
        chat.refuse("Odd", Reply::api_error(400, "It did not work"));
        chat.resumes().await.assert_error(ErrorKind::Rejected, "left out");
        assert!(chat.resume().unwrap().is_none());
    });
}

#[test]
fn a_rewind_of_a_resumed_turn_keeps_the_trigger_that_it_took_in() {
    run_desk(config(), identity, async |chat, _| {
        chat.say("Go", [outage()]).await;
        let turn = chat.script([Reply::text("Done")]).resume().unwrap().unwrap();
        chat.send_trigger("Ring".into()).await.unwrap();
        play(turn).await;
        chat.rewind(2).await.unwrap();
        assert_eq!(chat.outline().pop().unwrap(), "trigger: Ring");
    });
}

#[test]
fn a_read_only_call_runs_again() {
    run_desk(config(), Tool::read_only, async |chat, log| {
        chat.say("Go", [booking("19:00"), outage()]).await;
        chat.script([booking("19:00"), Reply::text("Done")]).resumes().await;
        assert_eq!(log.lines(), ["19:00", "19:00"]);
    });
}

/// What may happen between a yes and the resuming of its turn, and why the call is then refused.
const INTERLUDES: [(&str, Option<&str>); 3] = [
    ("14 minutes", None),
    ("15 minutes", Some("15 minutes")),
    ("a message", Some("newer message")),
];

async fn resume_after(chat: &mut Chat, (interlude, refusal): (&str, Option<&str>), log: Log) {
    match interlude {
        "14 minutes" => tokio::time::sleep(secs(14 * 60)).await,
        "15 minutes" => tokio::time::sleep(secs(15 * 60)).await,
        _ => assert_eq!(error_of(chat.chat_with("Wait!", id(""))), ErrorKind::InvalidInput),
    }
    chat.crash().await;
    let turn = chat.script([Reply::text("Done")]).resumes().await;
    refusal.into_iter().for_each(|words| turn.assert_refused(words));
    assert_eq!(log.lines().len(), usize::from(refusal.is_none()));
}

#[test]
fn an_unspent_yes_holds_for_15_minutes_unless_something_newer_was_sent() {
    for interlude in INTERLUDES {
        run_desk(config(), consents, async move |chat, log| {
            chat.mock.decide_with(|_| yes());
            chat.say("Yes", [outage()]).await;
            chat.script([booking("19:00")]);
            resume_after(chat, interlude, log).await;
        });
        for is_typed in [false, true] {
            run_desk(config(), consents_or_asks, async move |chat, _| {
                let [question] = chat.park(["19:00"]).await;
                chat.script([Reply::text("Done")]);
                match is_typed {
                    true => chat.judging([yes()]).sends("Yes", id("m")).await,
                    false => chat.answers(&question, true, user()).await,
                };
                let log = Log::default();
                chat.reopen_with(config().tool(consents_or_asks(book(&log)))).await;
                chat.crash_before("tool_start").await;
                assert_eq!(chat.waiting(), NONE);
                resume_after(chat, interlude, log).await;
            });
        }
    }
}

#[test]
fn a_message_voids_the_yes_of_a_turn_that_fails_only_as_its_end_is_saved() {
    run_desk(config(), consents, async |chat, log| {
        let turn = chat.start("Yes", [Reply::text("Let me see")]);
        chat.store.slow_down(secs(1));
        chat.store.fail("\"done\"", Failure::LoseAnswer);
        chat.store.wait_for_write("\"done\"").await;
        assert_eq!(error_of(chat.chat("Wait!")), ErrorKind::Busy);
        assert_eq!(turn.result().await.status, TurnStatus::Failed);
        chat.store.heal();
        tokio::time::sleep(secs(5)).await;
        let turn = chat.script([booking("19:00"), Reply::text("Done")]).resumes().await;
        turn.assert_refused("newer message");
        assert_eq!(log.lines(), NONE);
    });
}

#[test]
fn a_yes_that_a_rewound_message_took_back_stays_void_in_an_export() {
    run_desk(config(), consents, async |chat, _| {
        chat.say("Yes", [outage()]).await;
        chat.exchange("Wait!", "OK").await;
        chat.rewind(2).await.unwrap();
        chat.restart_from(str::from_utf8(&chat.history_bytes().unwrap()).unwrap()).await;
        let turn = chat.script([booking("19:00"), Reply::text("Done")]).resumes().await;
        turn.assert_refused("newer message");
    });
}

#[test]
fn a_trigger_that_outlasts_a_rewind_makes_no_earlier_turn_resumable() {
    let hooks = Hooks::new().before_turn(async |_| Ok(true.into()));
    run_with(config().hooks(hooks), async |chat| {
        chat.exchange("Hi", "Hello").await;
        chat.crash_before("user").await;
        chat.exchange("Go", "Gone").await;
        chat.script([Reply::text("Heard")]).send_trigger("Ring".into()).await.unwrap();
        chat.wait_for_idle().await.unwrap();
        chat.rewind(2).await.unwrap();
        assert_eq!(chat.outline(), ["trigger: Ring"]);
        assert!(chat.resume().unwrap().is_none());
    });
}

#[test]
fn repairing_an_overflow_keeps_the_rewind_note_that_a_resumed_turn_needs() {
    let config = config().compaction(Compaction::off());
    run_desk(config, identity, async |chat, _| {
        chat.exchange("Go", "Half").await;
        chat.crash_before("turn_end").await;
        chat.script([booking("19:00"), Reply::text("Done")]).resumes().await;
        chat.rewind(2).await.unwrap();
        chat.mock.respond_with(|_| overflow());
        assert_eq!(chat.resumes().await.end.status, TurnStatus::Failed);
        assert_has(&chat.context().pop().unwrap(), "had already run");
        chat.mock.respond_with(|_| Reply::text("OK"));
    });
}
