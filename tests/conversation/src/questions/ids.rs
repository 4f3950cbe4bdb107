//! A message that is delivered twice counts once, and agrees only to what its sender had seen.

use std::convert::identity;

use super::support::*;

#[scenario]
fn the_same_id_replays_the_finished_turn_even_after_a_reload() {
    run_desk(config(), identity, async |chat, log| {
        let first = chat.script([booking("19:00"), Reply::text("Done")]).sends("Go", id("m")).await;
        chat.exchange("Thanks", "Welcome").await;
        for _ in 0..2 {
            let again = chat.sends("Go", id("m")).await;
            again.assert_done("Done");
            assert_eq!((again.story(), again.results()), (first.story(), first.results()));
            assert_eq!(again.steps[0].turn, 1);
            chat.reopen().await;
        }
        assert_eq!(log.lines(), ["19:00"]);
        assert_eq!(chat.transcript()[0].id.as_deref(), Some("m"));
    });
}

#[test]
fn the_same_id_joins_a_running_turn_from_its_start_and_voids_nothing() {
    run_desk(config(), consents, async |chat, log| {
        chat.script([booking("19:00"), Reply::text("Done")]).judging([yes().hold_headers("judge")]);
        let first = chat.chat_with("Yes", id("m")).unwrap();
        chat.mock.wait_for_decisions(1).await;
        let again = chat.chat_with("Yes", id("m").if_busy(IfBusy::Interrupt)).unwrap();
        chat.mock.release("judge");
        assert_eq!(play(again).await.steps, play(first).await.steps);
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn the_same_id_joins_a_queued_message() {
    run(async |chat| {
        chat.start("One", [Reply::text("1"), Reply::text("2")]);
        let [first, again] =
            [(); 2].map(|()| chat.chat_with("Two", id("m").if_busy(IfBusy::Queue)).unwrap());
        assert_eq!(play(again).await.steps, play(first).await.steps);
        assert_eq!(chat.transcript().len(), 4);
    });
}

#[test]
fn a_repeat_gets_the_structured_answer_too() {
    run(async |chat| {
        let options = || id("m").response_schema(json!({"type": "object"}));
        chat.script([Reply::text(r#"{"a":1}"#)]).sends("Go", options()).await;
        chat.reopen().await;
        assert_eq!(chat.sends("Go", options()).await.end.output, Some(json!({"a": 1})));
    });
}

#[test]
fn an_id_with_other_content_or_of_a_wrong_size_is_invalid() {
    run(async |chat| {
        chat.script([Reply::text("Hello")]).sends("Hi", id("m")).await;
        assert_fails(
            chat.chat_with("Ho", id("m")),
            ErrorKind::InvalidInput,
            "`m` was already used",
        );
        for wrong in [String::new(), "m".repeat(257)] {
            assert_fails(chat.chat_with("Ho", id(&wrong)), ErrorKind::InvalidInput, "1 to 256");
        }
    });
}

#[test]
fn an_id_survives_a_compaction_a_rewind_a_snapshot_and_a_clear() {
    run(async |chat| {
        let empty = chat.history_bytes().unwrap();
        for name in ["a", "b", "c", "d"] {
            chat.script([Reply::text("OK")]).sends("Hi", id(name)).await;
        }
        assert!(chat.script([Reply::text("Gist")]).compact().await.unwrap());
        chat.sends("Hi", id("a")).await.assert_done("OK");

        chat.rewind(4).await.unwrap();
        assert_id_is_remembered(chat, "d").await;
        chat.clear_history().unwrap();
        assert_id_is_remembered(chat, "c").await;
        chat.set_history_bytes(&empty).unwrap();
        assert_id_is_remembered(chat, "b").await;
    });
}

/// After a reload, the erased message "Hi" starts no turn under its id, and neither does another.
async fn assert_id_is_remembered(chat: &mut Chat, name: &str) {
    chat.reopen().await;
    let before = chat.outline();
    assert_eq!(chat.sends("Hi", id(name)).await.story(), ["end cancelled"]);
    assert_eq!(error_of(chat.chat_with("Ho", id(name))), ErrorKind::InvalidInput);
    assert_eq!(chat.outline(), before);
}

#[test]
fn a_message_lost_in_a_crash_is_accepted_when_it_is_sent_again() {
    run(async |chat| {
        chat.script([Reply::text("Lost")]).sends("Hi", id("m")).await;
        chat.crash_before("user").await;
        chat.script([Reply::text("Hello")]).sends("Hi", id("m")).await.assert_done("Hello");
    });
}

#[test]
fn a_reply_that_the_user_never_saw_stays_hidden_from_the_judge_on_later_messages() {
    run_desk(config(), consents, async |chat, _| {
        chat.exchange("A table?", "At 18:00?").await;
        chat.exchange("Later", "At 19:00?").await;
        chat.script([Reply::text("Here")]).sends("Hello?", SendOptions::new().after(1)).await;
        chat.reopen().await;
        chat.script([booking("19:00"), Reply::text("Done")]).judging([no()]);
        chat.sends("Yes", SendOptions::new().after(3)).await;
        let heard = chat.heard();
        let lines = Vec::from_iter(heard.iter().filter(|line| line.starts_with("assistant")));
        assert_eq!(lines, ["assistant: At 18:00?", "assistant: Here"]);
    });
}

#[test]
fn the_judge_sees_no_line_from_a_turn_after_the_last_that_was_shown() {
    let first = ["user: A table?", "assistant: At 18:00?", "user: Later"];
    for (after, seen) in [
        (2, &[first[0], first[1], first[2], "assistant: At 19:00?", "user: Yes"][..]),
        (1, &[first[0], first[1], first[2], "user: Yes"]),
        (0, &[first[0], first[2], "user: Yes"]),
        // There was no turn 3 to see, so the sender is taken to have seen nothing.
        (3, &[first[0], first[2], "user: Yes"]),
    ] {
        let seen = seen.to_vec();
        run_desk(config(), consents, async move |chat, _| {
            chat.exchange("A table?", "At 18:00?").await;
            chat.exchange("Later", "At 19:00?").await;
            chat.script([outage()]).sends("Yes", SendOptions::new().after(after)).await;
            chat.reopen().await;
            chat.script([booking("19:00"), Reply::text("Done")]).judging([no()]).resumes().await;
            assert_eq!(chat.heard(), seen);
        });
    }
}
