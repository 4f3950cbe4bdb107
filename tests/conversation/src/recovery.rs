//! Whatever a crash leaves behind opens, and the conversation goes on.

use crate::support::*;

#[scenario]
fn every_prefix_of_a_history_opens_and_takes_a_turn_without_running_a_tool() {
    let log = Log::default();
    run_with(config().tool(log.tool("book")), async move |chat| {
        let calls =
            Reply::stream().text("予約").delay(secs(1)).call("book", json!({"at": -1.5e-7}));
        let calls = calls.call("book", json!({"ok": true})).finish("STOP").end();
        chat.say("Book 🦀", [calls, Reply::text("Booked")]).await;
        chat.state().set("done", true).unwrap();
        let bytes = chat.history_bytes().unwrap();

        chat.mock.respond_with(|_| Reply::text("Back"));
        let mut outcomes = Vec::new();
        for length in 0..=bytes.len() {
            let copy = chat.open_copy(&bytes[..length]).await.unwrap();
            outcomes.push((outline(&copy.transcript()).join(" | "), copy.unsettled().len()));
            play(copy.chat("Hello?").unwrap()).await.assert_done("Back");
            assert_eq!(read_transcript(&copy.history_bytes().unwrap()), Ok(copy.transcript()));
        }
        outcomes.dedup();

        let after = |rest, unsettled| (format!("user: Book 🦀 | assistant: {rest}"), unsettled);
        assert_eq!(
            outcomes,
            [
                (String::new(), 0),
                after("[failed]", 0),
                after("予約 [failed]", 0),
                after("予約 book(cancelled) book(cancelled) [failed]", 0),
                after("予約 book(unknown) book(cancelled) [failed]", 1),
                after("予約 book(ok) book(cancelled) [failed]", 0),
                after("予約 book(ok) book(unknown) [failed]", 1),
                after("予約 book(ok) book(ok) [failed]", 0),
                after("予約 book(ok) book(ok) | assistant: Booked [failed]", 0),
                after("予約 book(ok) book(ok) | assistant: Booked [done]", 0),
            ]
        );
        assert_eq!(log.lines(), ["book", "book"]);
    });
}

#[scenario]
fn text_that_is_a_second_old_survives_a_crash() {
    let streaming = Reply::stream().text("Old").delay(secs(1)).thought("Now").hang();
    let continued = Reply::stream().text("Old").finish("CONTINUATION").end();
    let slow_retries = config().retry(Retry::new().initial_delay(secs(60)));
    // Chat completions cannot pause a reply, so there the retry's wait begins without a 503.
    let busy = (protocol() != Protocol::ChatCompletions).then(|| Reply::api_error(503, "Busy"));
    for replies in [vec![streaming], [continued].into_iter().chain(busy).collect()] {
        run_with(slow_retries.clone(), async |chat| {
            let turn = chat.start("Hi", replies);
            assert!(tokio::time::timeout(secs(1), turn.result()).await.is_err());

            let copy = chat.open_copy(chat.store.text().await.as_bytes()).await.unwrap();
            assert_eq!(outline(&copy.transcript()), ["user: Hi", "assistant: Old [failed]"]);
            assert_eq!(copy.transcript()[1].error.as_ref().unwrap().kind(), ErrorKind::Interrupted);
            turn.cancel();
            turn.result().await;
        });
    }
}

#[scenario]
fn a_snapshot_taken_while_a_tool_runs_restores_as_after_a_crash() {
    run_with(config().tool(sleeper(secs(1))), async |chat| {
        let mut turn = chat.start("Go", [Reply::call("sleeper", json!({})), Reply::text("Done")]);
        until(&mut turn, "tool_update").await;
        let snapshot = chat.history_bytes().unwrap();
        turn.result().await;

        chat.set_history_bytes(&snapshot).unwrap();
        assert_eq!(chat.outline(), ["user: Go", "assistant: sleeper(unknown) [failed]"]);
        assert_eq!(chat.unsettled()[0].name, "sleeper");
        assert!(chat.next_context().await[2].contains("may or may not have taken effect"));
    });
}
