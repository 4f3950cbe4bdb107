//! An edit or a regenerate is atomic, and is the only way to use a message's id again.

use super::support::*;

fn replacing(turn: u64) -> SendOptions {
    SendOptions::new().replace(turn)
}

/// Takes a second over each message, and refuses one that is rude.
fn screened() -> Config {
    config().hooks(Hooks::new().before_turn(async |prompt| {
        tokio::time::sleep(secs(1)).await;
        Ok((prompt.content.text() != "Rude").into())
    }))
}

#[test]
fn an_edit_keeps_the_id_and_late_duplicates_start_nothing() {
    run(async |chat| {
        chat.script([Reply::text("Hello")]).sends("Hi", id("m")).await;
        chat.script([Reply::text("Bonjour")]).sends("Salut", replacing(1)).await;
        chat.reopen().await;
        assert_eq!(chat.sends("Hi", id("m")).await.story(), ["end cancelled"]);
        chat.sends("Salut", replacing(1)).await.assert_done("Bonjour");
        chat.sends("Salut", id("m")).await.assert_done("Bonjour");
        assert_eq!(chat.outline(), ["user: Salut", "assistant: Bonjour [done]"]);
        assert_eq!(chat.transcript()[0].id.as_deref(), Some("m"));
    });
}

#[test]
fn a_late_duplicate_of_an_edit_does_not_revive_a_yes() {
    run_desk(config(), consents, async |chat, log| {
        chat.script([Reply::text("Shall I?")]).sends("Maybe", id("m")).await;
        chat.script([Reply::text("One moment")]).sends("Yes", replacing(1)).await;
        chat.script([Reply::text("As you wish")]).sends("No", replacing(2)).await;
        chat.script([booking("19:00"), Reply::text("Shall I?")]);
        chat.sends("Yes", replacing(3)).await.assert_refused("newer message");
        chat.judging([yes()]).try_booking("Yes, do").await;
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn a_crash_at_the_end_of_a_failed_regenerate_leaves_the_old_answer() {
    run(async |chat| {
        chat.exchange("A fruit", "Pear").await;
        let before = chat.outline();
        chat.script([Reply::api_error(401, "No")]);
        play(chat.regenerate(1, IfBusy::Reject).unwrap()).await;
        let stored = chat.store.text().await;
        chat.restart_from(&stored[..stored.find(r#"{"shown""#).unwrap()]).await;
        assert_eq!(chat.outline(), before);
    });
}

#[test]
fn a_regenerate_inherits_what_was_spent_and_happens_once() {
    run_desk(config(), consents, async |chat, log| {
        chat.judging([yes()]).try_booking("Yes").await;
        chat.script([booking("19:00"), Reply::text("As I said")]);
        let again = play(chat.regenerate(1, IfBusy::Reject).unwrap()).await;
        again.assert_refused("already made");
        assert_has(&chat.context()[0], "had already run");
        play(chat.regenerate(1, IfBusy::Reject).unwrap()).await.assert_done("As I said");
        assert_eq!(log.lines(), ["19:00"]);
    });
}

#[test]
fn an_edit_may_not_erase_what_its_sender_has_not_seen_or_take_another_id() {
    run(async |chat| {
        chat.script([Reply::text("1")]).sends("One", id("a")).await;
        chat.script([Reply::text("2")]).sends("Two", id("b")).await;
        let unseen = || replacing(1).after(1);
        assert_fails(chat.chat_with("Uno", unseen()), ErrorKind::Conflict, "has not seen");
        assert_fails(chat.regenerate(1, unseen()), ErrorKind::Conflict, "has not seen");
        assert_fails(chat.chat_with("Uno", id("b").replace(1)), ErrorKind::InvalidInput, "`b`");
        assert_fails(chat.chat_with("Uno", replacing(7)), ErrorKind::InvalidInput, "turn 7");
        assert_eq!(chat.transcript().len(), 4);
    });
}

#[test]
fn an_edit_that_a_hook_refuses_erases_nothing() {
    run_with(screened(), async |chat| {
        chat.script([Reply::text("Hello")]).sends("Hi", id("m")).await;
        chat.sends("Rude", replacing(1)).await.assert_error(ErrorKind::Blocked, "hook");
        assert_eq!(chat.outline(), ["user: Hi", "assistant: Hello [done]"]);
        chat.script([Reply::text("Bonjour")]).sends("Salut", replacing(1)).await;
        assert_eq!(chat.outline(), ["user: Salut", "assistant: Bonjour [done]"]);
    });
}

#[test]
fn after_a_crash_an_edit_is_either_made_or_can_be_sent_again() {
    run_with(screened(), async |chat| {
        chat.script([Reply::text("Hello")]).sends("Hi", id("m")).await;
        let start = chat.store.text().await.len();
        chat.script([Reply::text("Bonjour")]).sends("Salut", replacing(1)).await;
        let stored = chat.store.text().await;
        chat.mock.respond_with(|_| Reply::text("Bonjour"));
        for (end, _) in stored.match_indices('\n').filter(|(end, _)| *end >= start) {
            chat.restart_from(&stored[..=end]).await;
            assert_eq!(chat.transcript().iter().filter(|it| it.role == Role::User).count(), 1);
            let export = chat.history_bytes().unwrap();
            assert_eq!(outline(&read_transcript(&export).unwrap()), chat.outline());
            chat.sends("Salut", replacing(1)).await;
            assert_eq!(chat.outline()[0], "user: Salut");
        }
    });
}

#[test]
fn a_turn_whose_number_a_snapshot_freed_can_be_regenerated() {
    run(async |chat| {
        chat.exchange("Hi", "One").await;
        let snapshot = chat.history_bytes().unwrap();
        for answer in ["Two", "Three"] {
            let turn = chat.script([Reply::text(answer)]).regenerate(1, IfBusy::Reject);
            play(turn.unwrap()).await.assert_done(answer);
            chat.set_history_bytes(&snapshot).unwrap();
        }
    });
}
