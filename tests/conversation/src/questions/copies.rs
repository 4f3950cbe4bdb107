//! No rewind, clear, fork or snapshot lets a question be answered twice.

use super::support::*;

#[scenario]
fn a_rewind_withdraws_the_questions_that_it_covers() {
    run_desk(config(), for_staff, async |chat, _| {
        for time in ["19:00", "20:00"] {
            play(chat.start_booking("A table", [at(time)])).await;
        }
        let covered = chat.pending().remove(1).id;
        chat.rewind(2).await.unwrap();
        assert_eq!(chat.waiting(), ["19:00"]);
        assert_eq!(error_of(chat.answer(&covered, true, staff())), ErrorKind::InvalidInput);
    });
}

#[scenario]
fn a_rewind_of_the_users_yes_withdraws_the_call_from_its_approver() {
    run_desk(
        config(),
        |it| for_staff(consents_or_asks(it)),
        async |chat, _| {
            chat.park(["19:00"]).await;
            chat.judging([yes()]).exchange("Yes", "One moment").await;
            chat.script([Reply::text("OK")]).sends("No", SendOptions::new().replace(2)).await;
            assert_eq!((chat.pending().len(), chat.first_call().status), (0, Some(Refused)));
            assert_has(&chat.context().concat(), "withdrawn");
        },
    );
}

#[test]
fn a_rewind_of_an_answer_does_not_open_its_question_again() {
    for lost in ["tool_start", "turn_end"] {
        run_desk(config(), asks, async move |chat, _| {
            let [question] = chat.park(["19:00"]).await;
            chat.script([Reply::text("Done")]).answers(&question, true, user()).await;
            chat.crash_before(lost).await;
            chat.rewind(2).await.unwrap();
            assert_eq!(chat.waiting(), NONE);
            assert_eq!(chat.answers(&question, true, user()).await.story(), ["end cancelled"]);
        });
    }
}

#[test]
fn a_call_that_stays_through_a_rewind_keeps_who_answered_it() {
    run_desk(config(), for_staff, async |chat, _| {
        chat.try_booking("A table").await;
        chat.exchange("Thanks", "Welcome").await;
        chat.script([Reply::text("Approved")]).answers(&chat.pending()[0].id, true, staff()).await;
        let answered = chat.first_call();
        chat.script([Reply::text("OK")]).sends("Merci", SendOptions::new().replace(2)).await;
        assert_eq!(chat.first_call(), answered);
        chat.show_version(2).await.unwrap();
        chat.rewind(2).await.unwrap();
        assert_eq!(chat.first_call(), answered);
    });
}

#[test]
fn a_late_yes_approves_no_later_call_that_the_api_gives_the_same_id() {
    let call = |time| {
        Reply::parts([json!({"functionCall": {"id": "c", "name": "book", "args": at(time)}})])
    };
    for is_cleared in [true, false] {
        run_desk(config(), asks, async move |chat, _| {
            chat.say("A table", [call("19:00")]).await;
            assert_eq!(chat.pending()[0].id, "c");
            if is_cleared { chat.clear_history() } else { chat.set_history_bytes(b"") }.unwrap();
            assert_eq!(chat.waiting(), NONE);
            chat.reopen().await;
            chat.say("A table", [call("20:00")]).await;
            assert_eq!(error_of(chat.answer("c", true, user())), ErrorKind::InvalidInput);
        });
    }
}

#[scenario]
fn a_fork_or_an_import_has_no_question_open() {
    run_desk(config(), asks, async |chat, _| {
        let [question] = chat.park(["19:00"]).await;
        let import = chat.config.clone().id("import").history(chat.history_bytes().unwrap());
        for copy in [Agent::new(chat.fork().await.unwrap()), chat.open(import).await.unwrap()] {
            assert_eq!(outline(&copy.transcript())[1], "assistant: book(refused) [waiting]");
            assert_eq!(error_of(copy.answer(&question, true, user())), ErrorKind::InvalidInput);
        }
        assert_eq!(chat.waiting(), ["19:00"]);
    });
}

#[test]
fn a_fork_cannot_resume_on_a_yes_that_its_source_may_still_spend() {
    run_desk(config(), consents, async |chat, _| {
        chat.say("Yes", [outage()]).await;
        let fork = Agent::new(chat.fork().await.unwrap());
        chat.script([booking("19:00"), Reply::text("Sorry")]);
        assert_eq!(play(fork.resume().unwrap().unwrap()).await.statuses(), [Refused]);
    });
}

#[test]
fn restoring_a_snapshot_keeps_the_answers_given_since_and_shows_what_ran() {
    run_desk(config(), asks, async |chat, log| {
        let [agreed, declined, _] = chat.park(["18:00", "19:00", "20:00"]).await;
        let snapshot = chat.history_bytes().unwrap();
        chat.answers(&agreed, true, user()).await;
        chat.answers(&declined, false, user()).await;
        chat.set_history_bytes(&snapshot).unwrap();
        chat.reopen().await;

        assert_eq!(chat.outline()[1], "assistant: book(ok) book(refused) book() [waiting]");
        assert_eq!(chat.waiting(), ["20:00"]);
        assert_eq!(chat.answers(&agreed, true, user()).await.story(), ["end cancelled"]);
        assert_eq!(error_of(chat.answer(&declined, true, user())), ErrorKind::Conflict);
        assert_eq!(log.lines(), ["18:00"]);
    });
}
