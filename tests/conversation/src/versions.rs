//! The versions of an answer: what a regenerate keeps, and what the conversation goes on from.

use test_support::{Dice, seeds};

use crate::decisions::support::*;

/// The turns of the versions of each message.
fn versions(agent: &Agent) -> Vec<Vec<u64>> {
    let messages = agent.transcript().into_iter().filter(|entry| entry.role == Role::User);
    messages.map(|entry| entry.versions.unwrap_or_default()).collect()
}

impl Chat {
    fn start_anew(&self, turn: u64, replies: impl IntoIterator<Item = Reply>) -> Turn {
        replies.into_iter().for_each(|reply| self.mock.push(reply));
        self.regenerate(turn, SendOptions::new()).unwrap()
    }

    async fn answer_anew(&self, turn: u64, answer: &str) {
        play(self.start_anew(turn, [Reply::text(answer)])).await.assert_done(answer);
    }
}

/// `note` keeps its `text` in the state.
fn note() -> Tool {
    tool("note", async |args, context| {
        context.state().set("note", args["text"].clone())?;
        Ok(json!("Saved"))
    })
}

fn noting(text: &str) -> [Reply; 2] {
    [Reply::call("note", json!({"text": text})), Reply::text("Noted")]
}

#[scenario]
fn the_conversation_goes_on_from_the_version_that_is_shown() {
    run(async |chat| {
        chat.exchange("A fruit", "Pear").await;
        chat.answer_anew(1, "Plum").await;
        chat.exchange("Its colour", "Blue").await;
        chat.answer_anew(3, "Purple").await;
        assert_eq!(versions(chat), [[1, 2], [3, 4]]);

        chat.show_version(1).await.unwrap();
        chat.show_version(1).await.unwrap();
        assert_eq!(error_of(chat.show_version(3).await), ErrorKind::InvalidInput);
        chat.reopen().await;
        assert_eq!(chat.next_context().await, ["user: A fruit", "model: Pear"]);
        let copy = String::from_utf8(chat.history_bytes().unwrap()).unwrap();
        assert!(!["Plum", "colour", "Blue", "Purple"].iter().any(|it| copy.contains(it)), "{copy}");

        chat.show_version(2).await.unwrap();
        chat.show_version(3).await.unwrap();
        assert_eq!(
            chat.next_context().await,
            ["user: A fruit", "model: Plum", "user: Its colour", "model: Blue"]
        );
    });
}

#[scenario]
fn a_regenerate_that_fails_or_is_stopped_leaves_the_old_answer() {
    run(async |chat| {
        chat.mock.push(Reply::text("Pear"));
        play(chat.chat_with("A fruit", SendOptions::new().id("m")).unwrap()).await;
        let before = chat.transcript();
        let failed = play(chat.start_anew(1, [Reply::api_error(401, "No")])).await;
        assert_eq!(failed.end.status, TurnStatus::Failed);
        assert_eq!(chat.transcript(), before);
        assert!(chat.resume().unwrap().is_none());

        let mut turn = chat.start_anew(1, [Reply::stream().text("Pl").hang()]);
        until(&mut turn, "text").await;
        assert_eq!(error_of(chat.show_version(1).await), ErrorKind::Busy);
        chat.cancel_turn();
        turn.result().await;
        chat.reopen().await;
        assert_eq!(versions(chat), [[1, 3]]);
        let again = chat.chat_with("A fruit", SendOptions::new().id("m")).unwrap();
        play(again).await.assert_done("Pear");
        assert_eq!(chat.next_context().await, ["user: A fruit", "model: Pear"]);
    });
}

#[test]
fn an_edit_that_fails_is_kept_as_a_version_beside_the_original() {
    run(async |chat| {
        chat.exchange("A fruit", "Pear").await;
        chat.mock.push(Reply::api_error(401, "No"));
        play(chat.chat_with("A nut", SendOptions::new().replace(1)).unwrap()).await;
        assert_eq!(chat.outline(), ["user: A nut", "assistant: [failed]"]);
        chat.show_version(1).await.unwrap();
        assert_eq!(versions(chat), [[1, 2]]);
    });
}

#[test]
fn a_crash_at_any_line_of_a_regenerate_loses_no_answer() {
    run(async |chat| {
        chat.exchange("A fruit", "Pear").await;
        let kept = chat.store.text().await.lines().count();
        chat.answer_anew(1, "Plum").await;
        let stored = chat.store.text().await;
        let lines = Vec::from_iter(stored.split_inclusive('\n'));
        for length in kept..lines.len() {
            let copy = chat.open_copy(lines[..length].concat().as_bytes()).await.unwrap();
            copy.show_version(1).await.unwrap();
            assert_eq!(outline(&copy.transcript()), ["user: A fruit", "assistant: Pear [done]"]);
        }
    });
}

#[scenario(gemini)]
fn a_call_that_ran_and_the_state_that_it_set_stay_in_every_version() {
    run_with(config().tool(note()), async |chat| {
        chat.say("Note it", noting("hat")).await;
        chat.state().set("mood", "first").unwrap();
        chat.answer_anew(1, "It is noted").await;
        assert_eq!(json!(chat.state().snapshot()), json!({"note": "hat"}));
        assert!(chat.outline()[0].ends_with("was not undone. note(ok)"), "{:?}", chat.outline());
        assert_has(&chat.context()[0], r#"note({"text":"hat"}) succeeded"#);

        play(chat.start_anew(2, noting("map"))).await;
        chat.show_version(1).await.unwrap();
        chat.reopen().await;
        assert_eq!(json!(chat.state().snapshot()), json!({"note": "map", "mood": "first"}));
        let calls = chat.transcript().into_iter().flat_map(|entry| entry.tool_calls);
        assert_eq!(Vec::from_iter(calls.map(|call| call.args["text"].clone())), ["hat", "map"]);
        let told = chat.next_context().await.concat();
        assert!(told.contains(r#""map"}) succeeded"#) && !told.contains(r#""hat"}) succeeded"#));

        let fork = Agent::new(chat.fork().await.unwrap());
        chat.mock.push(Reply::text("Anew"));
        play(fork.regenerate(1, SendOptions::new()).unwrap()).await;
        assert_eq!(json!(fork.state().snapshot()), json!({"note": "map"}));
    });
}

#[test]
fn a_call_is_settled_in_a_version_that_is_not_shown() {
    run_with(config().tool(sleeper(secs(60))), async |chat| {
        let mut turn = chat.start("Go", [Reply::call("sleeper", json!({}))]);
        until(&mut turn, "tool_update").await;
        chat.cancel_turn();
        turn.result().await;
        chat.answer_anew(1, "No").await;
        chat.settle(&chat.unsettled()[0].id, Ok(json!("Done"))).await.unwrap();
        assert!(chat.outline()[0].ends_with("sleeper(ok)"));
        chat.show_version(1).await.unwrap();
        assert_eq!(chat.outline(), ["user: Go", "assistant: sleeper(ok) [cancelled]"]);
    });
}

#[test]
fn one_yes_allows_one_call_across_all_versions_and_a_new_yes_allows_another() {
    run_booking(config(), async |chat, log| {
        chat.mock.decide_with(|_| yes());
        let booking = || [Reply::call("book", at("19:00")), Reply::text("Done")];
        chat.say("Yes", [Reply::stream().text("I will").delay(secs(1)).finish("OTHER").end()])
            .await;
        assert_eq!(play(chat.start_anew(1, booking())).await.statuses(), [Ran]);
        chat.show_version(1).await.unwrap();
        assert_eq!(play(chat.start_anew(1, booking())).await.statuses(), [Refused]);

        chat.show_version(2).await.unwrap();
        assert_eq!(chat.try_booking("Yes, and another").await.statuses(), [Ran]);
        assert_eq!(log.lines().len(), 2);
    });
}

#[test]
fn a_yes_to_one_version_does_not_count_for_another() {
    // The cancel brings the first answer back. The judge reads it only if `after` says that the
    // user saw it.
    for (after, hears_old) in [(Some(1), true), (Some(2), false), (None, false)] {
        run_booking(config(), async move |chat, _| {
            chat.exchange("A table", "At 19:00?").await;
            let mut turn = chat.start_anew(1, [Reply::stream().text("At 20:00?").hang()]);
            until(&mut turn, "text").await;
            chat.cancel_turn();
            turn.result().await;

            chat.mock.decide_with(|_| no());
            chat.mock.push(Reply::call("book", at("19:00")));
            chat.mock.push(Reply::text("Shall I?"));
            let options = after.into_iter().fold(SendOptions::new(), SendOptions::after);
            play(chat.chat_with("Yes", options).unwrap()).await;
            assert_eq!(chat.heard().contains(&"assistant: At 19:00?".into()), hears_old);
        });
    }
}

#[test]
fn a_message_that_interrupts_a_regenerate_follows_what_was_on_screen() {
    run(async |chat| {
        chat.exchange("A fruit", "Pear").await;
        let mut turn = chat.start_anew(1, [Reply::stream().text("Plum").hang()]);
        until(&mut turn, "text").await;
        chat.mock.push(Reply::text("Blue"));
        play(chat.chat_with("Its colour", IfBusy::Interrupt).unwrap()).await;
        assert_eq!(chat.context(), ["user: A fruit", "model: Plum", "user: Its colour"]);
    });
}

#[test]
fn showing_an_old_version_does_not_reopen_its_question() {
    let log = Log::default();
    run_with(
        config().tool(log.tool("pay").rule(Rule::Ask)).on_permission_later(),
        async move |chat| {
            chat.say("Pay", [Reply::call("pay", json!({}))]).await;
            let id = chat.pending().remove(0).id;
            chat.answer_anew(1, "No").await;
            chat.show_version(1).await.unwrap();
            assert_eq!(chat.outline(), ["user: Pay", "assistant: pay(refused) [waiting]"]);
            assert!(chat.answer(&id, true, AnswerOptions::new()).is_err());
            assert_eq!(log.lines(), [""; 0]);
        },
    );
}

/// After random edits, regenerates and changes of version, the transcript shows each call that ran
/// once, and the export and the store both agree with it.
#[test]
fn any_walk_through_the_versions_can_be_copied_and_reloaded() {
    for seed in seeds(150) {
        run_with(no_retries().tool(note()), async move |chat| {
            let (dice, mut notes) = (Dice::new(seed), Vec::new());
            for step in 0..20 {
                let text = format!("text {seed}.{step} {}", "long ".repeat(30));
                let transcript = chat.transcript();
                let messages = Vec::from_iter(transcript.iter().filter(|it| it.role == Role::User));
                let message = (!messages.is_empty()).then(|| dice.pick(&messages));
                let action = dice.below(10);
                let reply = |notes: &mut Vec<_>| match dice.below(4) {
                    0 => chat.mock.push(Reply::api_error(401, "No")),
                    1 => {
                        notes.push(json!(text));
                        noting(&text).into_iter().for_each(|reply| chat.mock.push(reply));
                    }
                    _ => chat.mock.push(Reply::text(&text)),
                };
                match (action, message) {
                    (0..=2, Some(TranscriptEntry { versions: Some(versions), .. })) => {
                        chat.show_version(dice.pick(versions)).await.unwrap();
                    }
                    (0..=4, Some(message)) => {
                        reply(&mut notes);
                        play(chat.regenerate(message.turn, SendOptions::new()).unwrap()).await;
                    }
                    (5, Some(_)) => {
                        let key = dice.pick(&["note", "list"]);
                        let old = chat.state().snapshot().get(key).cloned();
                        let mut list =
                            old.and_then(|it| it.as_array().cloned()).unwrap_or_default();
                        list.push(json!(text));
                        chat.state().set(key, list).unwrap();
                    }
                    (6, Some(_)) => {
                        chat.mock.push(Reply::text("Heard"));
                        chat.send_trigger(text.clone()).await.unwrap();
                        chat.wait_for_idle().await.unwrap();
                    }
                    _ => {
                        reply(&mut notes);
                        let turn = message.filter(|_| action == 7).map(|it| it.turn);
                        let options =
                            turn.into_iter().fold(SendOptions::new(), SendOptions::replace);
                        play(chat.chat_with(&*text, options).unwrap()).await;
                    }
                }
            }
            let before = chat.transcript();
            let calls = before.iter().flat_map(|entry| &entry.tool_calls);
            let shown = Vec::from_iter(calls.map(|call| &call.args["text"]));
            assert_eq!(shown.len(), notes.len(), "seed {seed}");
            assert!(notes.iter().all(|note| shown.contains(&note)), "seed {seed}");
            chat.reopen().await;
            assert_eq!(chat.transcript(), before, "seed {seed}");
        });
    }
}
