//! A tool that failed may still have taken effect.

use super::support::*;

/// `book` logs its idempotency key, and ends as the state's `outcome` says.
fn keyed(log: &Log) -> Tool {
    let log = log.clone();
    tool("book", move |_, context| {
        log.push(context.idempotency_key());
        async move {
            match context.state().get::<String>("outcome").as_deref() {
                Some("lost") => Err("the connection was reset".into()),
                Some("declined") => Err(Error::new(ErrorKind::NotDone, "declined").into()),
                _ => Ok(json!("Booked")),
            }
        }
    })
}

/// The keys so far as letters, where equal keys get the same letter.
fn letters(log: &Log) -> String {
    let mut known = Vec::new();
    let letter = |key: String| {
        let index = known.iter().position(|other| *other == key).unwrap_or_else(|| {
            known.push(key);
            known.len() - 1
        });
        char::from(b'a' + index as u8)
    };
    log.lines().into_iter().map(letter).collect()
}

async fn attempt(chat: &Chat, time: &str, outcome: &str) {
    chat.state().set("outcome", outcome).unwrap();
    play(chat.start_booking(&format!("Yes, {outcome}"), [at(time)])).await;
}

#[scenario]
fn a_repeat_gets_the_key_of_the_attempt_that_is_in_doubt() {
    for is_guarded in [false, true] {
        let log = Log::default();
        let book = if is_guarded { keyed(&log).when(confirmed()) } else { keyed(&log) };
        run_with(config().tool(book), async move |chat| {
            chat.mock.decide_with(|_| yes());
            attempt(chat, "19:00", "declined").await;
            attempt(chat, "19:00", "lost").await;
            attempt(chat, "20:00", "ok").await;
            // This attempt had no effect, but the lost one is still in doubt.
            attempt(chat, "19:00", "declined").await;
            chat.exchange("Hm", "Yes?").await;
            chat.clear_history().unwrap();
            chat.reopen().await;
            attempt(chat, "19:00", "ok").await;
            chat.exchange("Hm", "Yes?").await;
            chat.clear_history().unwrap();
            attempt(chat, "19:00", "ok").await;
            assert_eq!(letters(&log), "abcbbd");
        });
    }
}

#[scenario]
fn settling_a_failure_ends_the_doubt() {
    let log = Log::default();
    run_with(config().tool(keyed(&log)), async move |chat| {
        attempt(chat, "19:00", "lost").await;
        let failed = chat.transcript()[1].tool_calls[0].clone();
        assert_eq!((failed.status, chat.unsettled()), (Some(ToolStatus::Error), vec![]));
        chat.settle(&failed.id, Err("It never arrived".into())).await.unwrap();
        attempt(chat, "19:00", "ok").await;
        assert_eq!(letters(&log), "ab");
    });
}

#[scenario]
fn a_rewind_tells_of_a_failure_that_may_have_taken_effect() {
    run_with(config().tool(keyed(&Log::default())), async |chat| {
        attempt(chat, "18:00", "declined").await;
        attempt(chat, "19:00", "lost").await;
        chat.rewind(1).await.unwrap();
        let note = chat.next_context().await.remove(0);
        assert_has(&note, r#"book({"time":"19:00"}) failed, but may have taken effect"#);
        assert!(!note.contains("18:00"));
    });
}

#[scenario]
fn a_snapshot_brings_back_neither_a_spent_once_nor_a_spent_yes() {
    let log = Log::default();
    run_booking(config().tool(log.tool("voucher").once()), async move |chat, booked| {
        chat.mock.decide_with(|_| yes());
        let snapshot = chat.history_bytes().unwrap();
        for statuses in [[Ran; 2], [Refused; 2], [Refused; 2]] {
            let calls = Reply::calls([("book", at("19:00")), ("voucher", json!({}))]);
            assert_eq!(chat.say("Yes", [calls, Reply::text("Done")]).await.statuses(), statuses);
            chat.set_history_bytes(&snapshot).unwrap();
            chat.reopen().await;
        }
        assert_eq!((log.lines().len(), booked.lines().len()), (1, 1));
        // The snapshot may be another user's.
        assert!(!chat.store.text().await.contains("19:00"));
    });
}
