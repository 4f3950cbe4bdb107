//! Snapshots, clear, rewind and fork.

use turnkeep::store::Store;

use crate::support::*;

#[scenario]
fn a_snapshot_replaces_the_whole_history_and_empty_bytes_empty_it() {
    run(async |chat| {
        chat.exchange("Q1", "A1").await;
        let (snapshot, transcript) = (chat.history_bytes().unwrap(), chat.transcript());
        chat.exchange("Q2", "A2").await;
        chat.set_history_bytes(b"").unwrap();
        assert_eq!(chat.next_context().await, [""; 0]);

        chat.set_history_bytes(&snapshot).unwrap();
        chat.reopen().await;
        assert_eq!(chat.transcript(), transcript);

        let initial = chat.config.clone().history(snapshot);
        assert_eq!(chat.open(initial.clone().id("new")).await.unwrap().transcript(), transcript);
        assert_eq!(error_of(chat.open(initial.id("new")).await), ErrorKind::Config);
    });
}

#[scenario]
fn bad_bytes_or_a_running_turn_give_an_error_and_change_nothing() {
    run(async |chat| {
        let turn = chat.start("Q1", [Reply::text("A1")]);
        assert_eq!(error_of(chat.set_history_bytes(b"")), ErrorKind::Busy);
        turn.result().await;

        let good = chat.store.text().await;
        for (bad, kind, words) in [
            ("Dear diary".into(), ErrorKind::Corrupt, "line 1"),
            (good.replace("\"Q1\"", "\"Q1"), ErrorKind::Corrupt, "line 3"),
            (good.replace("\"version\":2", "\"version\":3"), ErrorKind::NewerFormat, "upgrade"),
        ] {
            let error = chat.set_history_bytes(bad.as_bytes()).unwrap_err();
            assert!(error.kind() == kind && error.message().contains(words), "{error:?}");
            assert_eq!(chat.history_bytes().unwrap(), good.as_bytes());

            let revision = chat.store.replace("bad", None, bad.as_bytes()).await.unwrap();
            assert_eq!(chat.open(chat.config.clone().id("bad")).await.unwrap_err(), error);
            assert_eq!(chat.store.load("bad").await.unwrap().unwrap().revision, revision);
            chat.store.delete("bad").await.unwrap();
        }
    });
}

#[scenario]
fn a_clear_erases_the_store_while_state_numbering_and_subscribers_carry_on() {
    run(async |chat| {
        chat.store.slow_down(secs(1));
        let mut steps = chat.subscribe_steps();
        chat.exchange("Private", "Noted").await;
        chat.state().set("kept", true).unwrap();
        chat.store.wait_for_write("kept").await;
        chat.connection.clear_history();
        assert_eq!(chat.outline(), [""; 0]);
        assert_eq!(chat.next_context().await, [""; 0]);
        assert!(!chat.store.text().await.contains("Private"));

        play(&mut steps).await;
        let start = until(&mut steps, "start").await;
        assert_eq!((start.turn, start.index), (2, 3));
        chat.reopen().await;
        assert_eq!(chat.state().get("kept"), Some(true));
        let start = &chat.say("Hi", [Reply::text("Hello")]).await.steps[0];
        assert_eq!((start.turn, start.index), (3, 6));
    });
}

#[scenario]
fn a_clear_during_a_turn_takes_effect_at_its_end() {
    run_with(config().tool(Tool::clear_context()), async |chat| {
        let replies = [Reply::call("clear_context", json!({})), Reply::text("Forgotten")];
        chat.say("Private", replies).await.assert_done("Forgotten");
        assert_eq!(chat.context()[0], "user: Private");
        assert_eq!(chat.outline(), [""; 0]);
        assert!(!chat.store.text().await.contains("Private"));
    });
}

#[scenario]
fn a_rewind_undoes_turns_and_state_and_tells_the_model_which_effects_remain() {
    let log = Log::default();
    run_with(config().tool(log.tool("book")).tool(log.tool("look").read_only()), async |chat| {
        chat.state().set("time", 19).unwrap();
        chat.exchange("Q1", "A1").await;
        let calls = Reply::calls([("look", json!({})), ("book", json!({"time": 20}))]);
        chat.say("Q2", [calls, Reply::text("A2")]).await;
        chat.state().set("time", 20).unwrap();

        assert_eq!(error_of(chat.rewind(9).await), ErrorKind::InvalidInput);
        chat.rewind(2).await.unwrap();
        assert_eq!(chat.outline(), ["user: Q1", "assistant: A1 [done]"]);
        assert_eq!(chat.state().get("time"), Some(19));
        let [_, _, note] = &chat.next_context().await[..] else { panic!("one note") };
        assert!(note.ends_with("unasked:\n- book({\"time\":20}) succeeded: \"ok\""), "{note}");

        chat.rewind(1).await.unwrap();
        assert_eq!(chat.next_context().await, [note.as_str()]);
    });
}

#[scenario]
fn a_rewind_past_a_summary_brings_the_turns_back() {
    run(async |chat| {
        chat.exchange("Q1", "A1").await;
        chat.exchange("Q2", "A2").await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));
        chat.rewind(2).await.unwrap();
        assert_eq!(chat.next_context().await, ["user: Q1", "model: A1"]);
    });
}

#[scenario(gemini)]
fn a_rewind_keeps_the_triggers_that_came_since() {
    run(async |chat| {
        let turn = chat.start("Pay", [Reply::text("Paying"), Reply::text("Noted")]);
        turn.result().await;
        for trigger in ["Payment received", "Parcel sent"] {
            chat.send_trigger(trigger.into()).await.unwrap();
            chat.wait_for_idle().await.unwrap();
            chat.mock.respond_with(|_| Reply::text("Noted"));
        }

        // A trigger's own turn is regenerated by sending it again.
        chat.rewind(3).await.unwrap();
        chat.rewind(1).await.unwrap();
        assert!(chat.is_idle());
        chat.exchange("Pay", "Paid").await;
        assert_eq!(
            chat.outline(),
            ["trigger: Payment received", "user: Pay", "assistant: Paid [done]"]
        );
        assert!(chat.context()[0].ends_with("not from the user]\nPayment received"));
    });
}

#[scenario]
fn a_fork_is_stored_under_a_new_id_and_is_independent() {
    run_with(config().tool(patient().timeout(secs(1))), async |chat| {
        chat.say("Q1", [Reply::call("patient", json!({})), Reply::text("A1")]).await;
        let fork = Agent::new(chat.fork().await.unwrap());
        assert_eq!((fork.transcript(), fork.unsettled()), (chat.transcript(), chat.unsettled()));
        assert_eq!(fork.unsettled().len(), 1);

        chat.mock.push(Reply::text("A2"));
        play(fork.chat("Q2").unwrap()).await.assert_done("A2");
        fork.state().set("forked", true).unwrap();
        fork.shutdown().await.unwrap();
        assert_eq!((chat.transcript().len(), chat.state().get::<bool>("forked")), (3, None));

        let reopened = chat.open(chat.config.clone().id(fork.conversation_id())).await.unwrap();
        assert_eq!(reopened.transcript(), fork.transcript());
    });
}
