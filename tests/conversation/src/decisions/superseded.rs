//! Any newer message voids consent that has not been spent.

use super::support::*;

const VOID: &str = "newer message";

#[scenario]
fn a_correction_while_the_judge_decides_stops_the_call_however_it_is_sent() {
    for if_busy in [IfBusy::Reject, IfBusy::Queue, IfBusy::Interrupt] {
        run_booking(config(), async move |chat, log| {
            chat.mock.push_decision(yes().hold_headers("judge"));
            chat.mock.respond_with(|_| Reply::text("OK"));
            let turn = chat.start("Yes", [Reply::call("book", at("19:00"))]);
            chat.mock.wait_for_decisions(1).await;
            let correction = chat.chat_with("No, 20:00", if_busy);
            chat.mock.release("judge");

            match (play(turn).await, if_busy) {
                (turn, IfBusy::Interrupt) => assert_eq!(turn.statuses(), [ToolStatus::Cancelled]),
                (turn, _) => turn.assert_refused(VOID),
            }
            match correction {
                Ok(correction) => play(correction).await.assert_done("OK"),
                Err(error) => {
                    assert_eq!((error.kind(), if_busy), (ErrorKind::Busy, IfBusy::Reject))
                }
            }
            assert_eq!(log.lines(), [""; 0]);
        });
    }
}

#[scenario]
fn even_a_withdrawn_correction_refuses_a_later_call_without_asking_the_judge() {
    run_booking(config(), async |chat, _| {
        let turn = chat.start_booking("Yes", [at("19:00")]);
        chat.chat_with("No", IfBusy::Queue).unwrap().cancel();
        play(turn).await.assert_refused(VOID);
        assert_eq!(chat.asked(), [""; 0]);
    });
}

#[scenario]
fn a_correction_that_cannot_be_sent_voids_the_yes_but_a_blank_one_does_not() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        let turn = chat.start_booking("Yes", [at("19:00")]);
        let correction = Content::from("No").with(Media::inline("image/png", []));
        assert_eq!(error_of(chat.chat(correction)), ErrorKind::InvalidInput);
        play(turn).await.assert_refused(VOID);

        let turn = chat.start_booking("Yes", [at("20:00")]);
        assert_eq!(error_of(chat.chat(" ")), ErrorKind::InvalidInput);
        play(turn).await;
        assert_eq!(log.lines(), ["20:00"]);
    });
}

#[scenario]
fn a_queued_yes_is_voided_by_the_message_behind_it() {
    run_booking(config(), async |chat, _| {
        let replies = [Reply::text("19:00?"), Reply::call("book", at("19:00"))];
        chat.mock.respond_with(|_| Reply::text("OK"));
        chat.start("A table, please", replies);
        let [yes, no] = ["Yes", "No"].map(|text| chat.chat_with(text, IfBusy::Queue).unwrap());
        play(yes).await.assert_refused(VOID);
        no.result().await;
    });
}

#[scenario]
fn consent_is_checked_again_after_the_start_is_stored_and_stays_unspent() {
    run_booking(config(), async |chat, log| {
        chat.store.slow_down(secs(1));
        chat.mock.decide_with(|_| yes());
        let mut turn = chat.start_booking("Yes", [at("19:00")]);
        until(&mut turn, "ruling admitted").await;
        assert_eq!(error_of(chat.chat("Wait")), ErrorKind::Busy);
        play(turn).await.assert_refused(VOID);
        assert_eq!(log.lines(), [""; 0]);
        let ruling = chat.transcript()[1].tool_calls[0].ruling.clone().unwrap();
        assert_eq!(ruling.verdict, Admission::Refused);

        chat.rewind(1).await.unwrap();
        assert_eq!(chat.try_booking("Yes").await.statuses(), [Ran]);
    });
}

#[scenario]
fn a_call_that_another_guard_admits_does_not_rest_on_consent() {
    let book = book(&Log::default()).when(any([confirmed().into(), is_set("regular")]));
    run_with(config().tool(book), async |chat| {
        chat.state().set("regular", true).unwrap();
        let turn = chat.start_booking("The usual", [at("19:00")]);
        assert_eq!(error_of(chat.chat("Thanks")), ErrorKind::Busy);
        assert_eq!(play(turn).await.statuses(), [Ran]);
    });
}
