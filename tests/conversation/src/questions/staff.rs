//! A call that waits for an approver, while the conversation goes on.

use super::support::*;

#[scenario]
fn only_the_approver_answers_and_the_conversation_goes_on_meanwhile() {
    run_desk(config(), for_staff, async |chat, log| {
        chat.try_booking("A table").await.assert_done("Done");
        assert_has(&chat.context()[2], "waits for approval by staff");
        chat.try_booking("I approve").await.assert_refused("already waits for approval by staff");
        chat.reopen().await;

        let [question] = &chat.pending()[..] else { panic!("the second call joins the first") };
        assert_eq!(question.approver.as_deref(), Some("staff"));
        assert_eq!(question.since, ["I approve"]);
        for options in [user(), user().r#as("guest")] {
            assert_fails(
                chat.answer(&question.id, true, options),
                ErrorKind::InvalidInput,
                "staff",
            );
        }
        let before = chat.context();
        chat.script([Reply::text("Approved")]).answers(&question.id, true, staff()).await;
        assert!(chat.context().starts_with(&before), "requests only append");
        assert_has(&chat.context().pop().unwrap(), "Booked 19:00");
        let call = chat.first_call();
        assert_eq!((call.status, call.output), (Some(Ran), json!("Booked 19:00")));
        assert_eq!(call.ruling.unwrap().answered_by.as_deref(), Some("s1"));
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn the_tools_rule_comes_first_and_no_handler_answers_for_the_approver() {
    let log = Log::default();
    let config = config().tool(for_staff(consents(book(&log)))).rule("book", Rule::Ask);
    run_with(config.on_permission(async |_| Ok(Verdict::Allow)), async move |chat| {
        chat.judging([no()]).try_booking("Maybe").await.assert_refused("has not agreed");
        assert_eq!(chat.waiting(), NONE);
        chat.judging([yes()]).try_booking("Yes").await.assert_done("Done");
        assert_eq!(chat.waiting(), ["19:00"]);
        chat.script([Reply::text("Sorry")]).answers(&chat.pending()[0].id, false, staff()).await;
        assert_has(&chat.context().pop().unwrap(), "it was not approved");
        assert_eq!(log.lines(), NONE);
    });
}

#[scenario]
fn the_user_answers_first_and_then_the_approver() {
    run_desk(
        config(),
        |it| for_staff(consents_or_asks(it)),
        async |chat, log| {
            let [question] = chat.park(["19:00"]).await;
            assert_eq!(error_of(chat.answer(&question, true, staff())), ErrorKind::InvalidInput);
            for _ in 0..2 {
                chat.mock.respond_with(|_| Reply::text("One moment"));
                chat.answers(&question, true, user()).await.assert_done("One moment");
                assert_eq!((chat.waiting().len(), log.lines().len()), (1, 0));
            }
            chat.script([Reply::text("Done")]).answers(&question, true, staff()).await;
            assert_eq!(log.lines(), ["19:00"]);
        },
    );
}

#[test]
fn no_message_voids_or_interrupts_the_approvers_yes() {
    run_desk(config(), for_staff, async |chat, log| {
        chat.try_booking("A table").await;
        chat.script([Reply::text("Approved"), Reply::text("Too late")]);
        chat.answer(&chat.pending()[0].id, true, staff()).unwrap();
        chat.sends("Wait!", IfBusy::Interrupt.into()).await.assert_done("Too late");
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn a_cancel_of_the_asking_turn_leaves_the_question_open() {
    run_desk(config(), for_staff, async |chat, _| {
        let turn = chat.start("A table", [booking("19:00"), Reply::stream().hang()]);
        chat.mock.wait_for_requests(2).await;
        turn.cancel();
        turn.result().await;
        assert_eq!(chat.waiting(), ["19:00"]);
    });
}

#[test]
fn one_yes_puts_a_call_to_the_approver_once_and_the_judge_knows_of_it() {
    run_desk(
        config(),
        |it| for_staff(consents(it)),
        async |chat, _| {
            let calls = [at("19:00"), json!({"time": "19:00", "note": null}), at("20:00")];
            play(chat.judging([yes(), no()]).start_booking("Yes", calls)).await;
            assert_has(&chat.consent_question(), "in addition to them.\n{\"time\":\"19:00\"}");
            assert_eq!(chat.waiting(), ["19:00"]);
        },
    );
}

#[scenario]
fn an_outcome_that_the_api_refuses_fails_only_the_turn_of_the_answer() {
    run_desk(config(), for_staff, async |chat, _| {
        chat.try_booking("A table").await;
        chat.refuse("Booked", Reply::api_error(400, "It did not work"));
        let turn = chat.answers(&chat.pending()[0].id, true, staff()).await;
        turn.assert_error(ErrorKind::Rejected, "left out");
        chat.say("Well?", []).await.assert_done("OK");
    });
}

#[test]
fn an_approver_needs_a_name() {
    assert_fails(config().tool(echo().approver(" ")).check(), ErrorKind::Config, "approver");
}

#[test]
fn repairing_an_overflow_keeps_the_approved_outcome_that_a_later_call_follows() {
    run_desk(config().compaction(Compaction::off()), for_staff, async |chat, _| {
        chat.try_booking("A table").await;
        chat.script([booking("20:00")]).mock.respond_with(|_| overflow());
        let end = chat.answers(&chat.pending()[0].id, true, staff()).await.end;
        assert_eq!(end.status, TurnStatus::Failed);
        assert!(chat.context().iter().any(|line| line.contains("Booked 19:00")));
        chat.mock.respond_with(|_| Reply::text("OK"));
    });
}
