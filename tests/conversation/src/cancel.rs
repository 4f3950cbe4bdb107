//! A cancel ends the turn promptly, wherever it is, and loses nothing that was finished.

use crate::support::*;

#[scenario]
fn a_cancel_while_connecting_closes_the_socket() {
    run_over_socket(config(), async |chat| {
        let turn = chat.start("Hi", [Reply::text("Never").hang_headers()]);
        chat.mock.wait_for_requests(1).await;
        chat.cancel_turn();
        assert_eq!(play(turn).await.story(), ["start user", "end cancelled"]);
        chat.mock.wait_for_disconnects(1).await;
        assert_eq!(chat.next_context().await, ["user: Hi"]);
    });
}

#[scenario]
fn a_cancel_while_streaming_closes_the_socket_and_keeps_the_text() {
    run_over_socket(config().tool(echo()), async |chat| {
        let mut turn =
            chat.start("Hi", [Reply::stream().call("echo", json!({})).text("Half").hang()]);
        until(&mut turn, "text Half").await;
        assert_eq!(chat.outline(), ["user: Hi", "assistant: Half"]);
        chat.cancel_turn();
        let turn = play(turn).await;
        assert_eq!((turn.story(), &*turn.end.text), (vec!["end cancelled".into()], "Half"));
        chat.mock.wait_for_disconnects(1).await;
        assert_eq!(chat.next_context().await, ["user: Hi", "model: Half"]);
    });
}

#[scenario]
fn a_cancel_while_backing_off_does_not_wait() {
    run(async |chat| {
        let start = Instant::now();
        let mut turn = chat.start("Hi", [Reply::api_error(503, "Busy")]);
        until(&mut turn, "retry").await;
        chat.cancel_turn();
        assert_eq!(play(turn).await.story(), ["end cancelled"]);
        assert_eq!(start.elapsed(), secs(0));
    });
}

#[scenario]
fn a_cancel_straight_after_send_keeps_the_prompt_and_further_cancels_do_nothing() {
    run(async |chat| {
        chat.cancel_turn();
        let turn = chat.start("Hi", []);
        chat.cancel_turn();
        chat.cancel_turn();
        assert_eq!(play(turn).await.story(), ["start user", "end cancelled"]);
        chat.cancel_turn();
        assert_eq!(chat.outline(), ["user: Hi", "assistant: [cancelled]"]);
        assert_eq!(chat.next_context().await, ["user: Hi"]);
    });
}

/// Has the model call `names`, and cancels once the first is running.
async fn cancel_in(chat: &Chat, names: &[&str]) -> Played {
    let mut turn = chat.start("Go", [Reply::calls(names.iter().map(|name| (name, json!({}))))]);
    until(&mut turn, "tool_update").await;
    chat.cancel_turn();
    play(turn).await
}

#[scenario]
fn a_cancel_in_a_tool_signals_it_and_skips_the_rest() {
    let log = Log::default();
    run_with(config().tool(patient()).tool(log.tool("book")), async |chat| {
        let story = cancel_in(chat, &["patient", "book"]).await.story();
        assert_eq!(story, ["result patient cancelled", "result book cancelled", "end cancelled"]);
    });
    assert_eq!(log.lines(), [""; 0]);
}

#[scenario]
fn a_cancel_in_the_last_round_allowed_is_still_a_cancel() {
    run_with(config().tool(patient()).max_rounds(1), async |chat| {
        assert_eq!(cancel_in(chat, &["patient"]).await.end.status, TurnStatus::Cancelled);
    });
}

#[scenario]
fn a_tool_that_finishes_in_spite_of_a_cancel_keeps_its_result() {
    run_with(config().tool(sleeper(secs(1))), async |chat| {
        assert_eq!(
            cancel_in(chat, &["sleeper"]).await.story(),
            ["result sleeper ok", "end cancelled"]
        );
        assert_eq!(chat.next_context().await[2], r#"user: sleeper={"output":"woke"}"#);
    });
}

#[scenario]
fn a_tool_still_running_two_seconds_after_a_cancel_is_unknown_until_it_returns() {
    run_with(config().tool(sleeper(secs(60))), async |chat| {
        let start = Instant::now();
        let story = cancel_in(chat, &["sleeper"]).await.story();
        assert_eq!(story, ["result sleeper unknown", "end cancelled"]);
        assert_eq!((start.elapsed(), chat.unsettled().len()), (secs(2), 1));

        until(&mut chat.subscribe_steps(), "result sleeper ok").await;
        assert_eq!(chat.unsettled(), []);
        assert_eq!(chat.outline(), ["user: Go", "assistant: sleeper(ok) [cancelled]"]);
        let context = chat.next_context().await;
        assert!(context[3].ends_with(r#"sleeper({}) succeeded: "woke""#), "{context:?}");
    });
}

#[scenario]
fn a_late_result_does_not_bring_cleared_data_back() {
    run_with(config().tool(sleeper(secs(60))), async |chat| {
        cancel_in(chat, &["sleeper"]).await;
        chat.clear_history().unwrap();
        assert_eq!(chat.unsettled().len(), 1);
        until(&mut chat.subscribe_steps(), "result sleeper ok").await;
        chat.exchange("Hi", "Hello").await;
        assert_eq!(chat.unsettled(), []);
        assert!(!chat.store.text().await.contains("woke"));
    });
}

#[scenario]
fn shutdown_cancels_turns_wakes_waiters_ends_streams_and_refuses_new_work() {
    run(async |chat| {
        let mut steps = chat.subscribe_steps();
        chat.start("Hi", [Reply::stream().text("Half").hang()]);
        let queued = chat.chat_with("Queued", IfBusy::Queue).unwrap();
        until(&mut steps, "text").await;
        chat.send_trigger("Ring".into()).await.unwrap();

        assert_eq!(tokio::join!(chat.wait_for_idle(), chat.shutdown()), (Ok(()), Ok(())));
        assert_eq!(play(&mut steps).await.story(), ["end cancelled"]);
        assert_eq!((steps.next().await, chat.subscribe_steps().next().await), (None, None));
        assert_eq!(queued.result().await.status, TurnStatus::Cancelled);
        assert_eq!(error_of(chat.send("More".into()).await), ErrorKind::Closed);
        assert_eq!(error_of(chat.send_trigger("More".into()).await), ErrorKind::Closed);
        assert_eq!(error_of(chat.state().set("more", 1)), ErrorKind::Closed);
        assert_eq!(chat.shutdown().await, Ok(()));

        chat.reopen().await;
        chat.exchange("Back", "Hello").await;
        let trigger = "user: [Event from the application, not from the user]\nRing";
        assert_eq!(chat.context(), ["user: Hi", "model: Half", "user: Back", trigger]);
    });
}
