//! What a fork or an export holds.

use crate::support::*;

#[scenario(gemini)]
fn a_copy_drops_rewound_turns_but_keeps_the_ledger() {
    let log = Log::default();
    let tools = config().tool(log.tool("search").read_only()).tool(log.tool("book").once());
    run_with(tools, async move |chat| {
        chat.exchange("Hi", "Hello").await;
        let message = Content::from("Why does hunter2 fail?")
            .with(Media::file("image/png", "https://example.com/hunter2.png"));
        let calls = Reply::calls([("search", json!({"for": "hunter2"})), ("book", json!({}))]);
        let slow = Reply::stream().text("hunter2 is").delay(secs(2)).text(" wrong").stop().end();
        chat.say(message, [calls, slow]).await;
        chat.state().set("password", "hunter2").unwrap();
        chat.exchange("And hunter2?", "No").await;
        chat.mock.push(Reply::text("They asked about hunter2"));
        assert_eq!(chat.compact().await, Ok(true));
        chat.rewind(3).await.unwrap();
        chat.exchange("Or hunter2?", "No").await;
        chat.rewind(2).await.unwrap();
        chat.exchange("Why does my login fail?", "A typo").await;

        let fork = Agent::new(chat.fork().await.unwrap());
        let stored = chat.store.text().await;
        for copy in [chat.history_bytes(), fork.history_bytes(), export_history(stored.as_bytes())]
        {
            let copy = String::from_utf8(copy.unwrap()).unwrap();
            assert!(!copy.contains("hunter2"), "{copy}");
        }
        assert_eq!((fork.transcript(), fork.usage()), (chat.transcript(), chat.usage()));

        chat.mock.push(Reply::call("book", json!({})));
        chat.mock.push(Reply::text("Done"));
        let again = play(fork.chat("Book").unwrap()).await;
        assert_eq!((again.statuses(), again.steps[0].turn), (vec![ToolStatus::Refused], 6));
        assert!(chat.context()[2].contains("book({}) succeeded"));

        // A copy can itself be rewound and copied.
        fork.rewind(5).await.unwrap();
        let second = chat.open_copy(&fork.history_bytes().unwrap()).await.unwrap();
        assert_eq!(outline(&second.transcript()), ["user: Hi", "assistant: Hello [done]"]);
    });
}

#[scenario(gemini)]
fn a_summary_and_a_repair_still_find_their_entries_in_a_copy() {
    run(async |chat| {
        chat.exchange("Oops", "Eh?").await;
        chat.rewind(1).await.unwrap();
        chat.exchange("Q1", "A1").await;
        chat.exchange("Q2", "A2").await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));
        chat.say("Rude", [blocked_prompt("SAFETY")]).await;

        chat.set_history_bytes(&chat.history_bytes().unwrap()).unwrap();
        let context = chat.next_context().await;
        assert!(context[0].ends_with("Gist"));
        assert_eq!(context[1..], ["user: Q2", "model: A2"]);
    });
}
