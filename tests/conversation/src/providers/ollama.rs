//! Ollama silently drops old messages, so no request may be over its window.

use super::*;

fn ollama() -> Config {
    Config::new().provider(ProviderKind::Ollama).base_url(BASE_URL).model("small")
}

fn answer_everything(chat: &Chat) {
    chat.mock.configure(|settings| settings.keyless = true);
    chat.mock.respond_with(|_| Reply::text("OK"));
}

/// The mock counts four bytes a token.
fn largest_request(chat: &Chat) -> usize {
    chat.mock.requests().iter().map(|request| request.tokens()).max().unwrap()
}

#[test]
fn a_long_conversation_is_summarised_before_it_fills_the_window() {
    for (config, window) in [(ollama(), 4_096), (ollama().context_window(16_000), 16_000)] {
        run_with(config, async move |chat| {
            answer_everything(chat);
            let mut summaries = 0;
            for _ in 0..12 {
                let turn = chat.say("word ".repeat(window / 8), []).await;
                turn.assert_done("OK");
                summaries += turn.json("compaction").len();
            }
            assert!(summaries > 0);
            assert!((window / 3..window).contains(&largest_request(chat)));
        });
    }
}

#[test]
fn a_message_over_the_window_is_never_sent() {
    run_with(ollama(), async |chat| {
        answer_everything(chat);
        let turn = chat.say("word ".repeat(5_000), []).await;
        turn.assert_error(ErrorKind::ContextTooLarge, "the context window is 4096");
        assert_eq!(chat.next_context().await, [""; 0]);
        assert!(largest_request(chat) < 100);
    });
}

#[test]
fn a_result_over_the_window_is_never_sent_whole_even_to_the_summariser() {
    let dump = tool("dump", async |_, _| Ok("row ".repeat(10_000).into()));
    run_with(ollama().tool(dump), async |chat| {
        answer_everything(chat);
        chat.say("Go", [Reply::call("dump", json!({}))]).await.assert_done("OK");
        chat.say("More", []).await.assert_done("OK");
        assert!(largest_request(chat) < 4_096);
    });
}

#[test]
fn without_compaction_a_full_window_fails_the_turn() {
    run_with(ollama().compaction(Compaction::off()), async |chat| {
        answer_everything(chat);
        chat.say("word ".repeat(2_500), []).await.assert_done("OK");
        let turn = chat.say("word ".repeat(2_000), []).await;
        turn.assert_error(ErrorKind::ContextTooLarge, "larger context");
        assert_eq!(chat.mock.requests().len(), 1);
        chat.clear_history().unwrap();
    });
}

#[test]
fn a_photo_does_not_count_by_its_bytes() {
    run_with(ollama(), async |chat| {
        answer_everything(chat);
        chat.say(Media::inline("image/png", vec![7; 200_000]), []).await.assert_done("OK");
        assert_eq!(chat.context(), ["user: <image/png>"]);
    });
}

#[test]
fn a_compatible_server_on_ollamas_port_is_treated_as_ollama() {
    run_anywhere(completions().base_url("http://mock.invalid:11434/v1"), async |chat, _| {
        let turn = chat.say("word ".repeat(5_000), []).await;
        turn.assert_error(ErrorKind::ContextTooLarge, "the context window is 4096");
    });
}
