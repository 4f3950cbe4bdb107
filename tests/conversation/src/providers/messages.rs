//! Anthropic's Messages. A `scenario(others)` here also runs on chat completions.

use super::*;

/// The events of a block that comes whole.
fn block(index: usize, block: Value) -> [Value; 2] {
    [
        json!({"type": "content_block_start", "index": index, "content_block": block}),
        json!({"type": "content_block_stop", "index": index}),
    ]
}

fn reply(blocks: impl IntoIterator<Item = Value>, reason: &str) -> Reply {
    let stop = json!({"type": "message_delta", "delta": {"stop_reason": reason}});
    let blocks = blocks.into_iter().enumerate().flat_map(|(index, it)| block(index, it));
    events(blocks.chain([json!({"type": "news"}), stop]))
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// The text of each block of thinking in the last request.
fn thinking(chat: &Chat) -> Vec<Value> {
    let messages = sent(chat);
    let blocks = messages.iter().flat_map(|message| message["content"].as_array().unwrap());
    blocks.filter_map(|block| block.get("thinking")).cloned().collect()
}

#[test]
fn by_default_a_request_has_a_cap_and_asks_for_caching() {
    run_with(anthropic().system("Be brief."), async |chat| {
        chat.exchange("Hi", "Hello").await;
        let expected = json!({
            "model": "claude-test",
            "max_tokens": 32_000,
            "stream": true,
            "cache_control": {"type": "ephemeral"},
            "system": "Be brief.",
            "messages": [{"role": "user", "content": [text("Hi")]}],
        });
        assert_eq!(chat.last_request().json, expected);
    });
}

#[test]
fn newer_models_think_by_effort_and_older_ones_by_a_budget_under_the_cap() {
    let budget =
        |tokens| json!({"type": "enabled", "budget_tokens": tokens, "display": "summarized"});
    let (older, high) = (anthropic().model("claude-sonnet-4-5"), ThinkingLevel::High);
    let adaptive = |display| json!({"type": "adaptive", "display": display});
    for (config, thinking, effort) in [
        (anthropic().thinking(ThinkingLevel::Minimal), adaptive("summarized"), json!("low")),
        (anthropic().thinking(high).include_thoughts(false), adaptive("omitted"), json!("high")),
        (older.clone().thinking(high), budget(16_384), Value::Null),
        (older.clone().thinking(high).max_output_tokens(4_000), budget(3_000), Value::Null),
        (older.thinking(high).max_output_tokens(1_024), Value::Null, Value::Null),
    ] {
        run_with(config, async move |chat| {
            chat.exchange("Hi", "Hello").await;
            let request = &chat.last_request().json;
            assert_eq!(
                (&request["thinking"], &request["output_config"]["effort"]),
                (&thinking, &effort)
            );
        });
    }
}

#[test]
fn blocks_of_thinking_go_back_unchanged_and_in_order() {
    let blocks = [
        json!({"type": "thinking", "thinking": "First", "signature": "a"}),
        json!({"type": "redacted_thinking", "data": "b"}),
        json!({"type": "thinking", "thinking": "", "signature": "c"}),
        text("Hello"),
        json!({"type": "thinking", "thinking": "Second", "signature": "d"}),
        text(" again"),
    ];
    run_with(anthropic(), async move |chat| {
        chat.say("Hi", [reply(blocks.clone(), "end_turn")]).await.assert_done("Hello again");
        chat.exchange("More", "Sure").await;
        assert_eq!(sent(chat)[1]["content"], json!(blocks));
    });
}

#[test]
fn a_thought_that_was_cut_before_its_signature_is_not_joined_to_the_next() {
    run_with(anthropic(), async |chat| {
        let cut = Reply::stream().text("Half an ").thought("Lost").reset();
        let rest = Reply::stream().thought("Kept").text("answer.").stop().end();
        chat.say("Hi", [cut, rest]).await.assert_done("Half an answer.");
        chat.exchange("More", "Sure").await;
        assert_eq!(thinking(chat), ["Kept"]);
    });
}

#[test]
fn a_reply_does_not_go_back_ending_in_a_thought() {
    run_with(anthropic().tool(echo()), async |chat| {
        let capped = Reply::stream().thought("Hm").call("echo", json!({})).finish("MAX_TOKENS");
        chat.say("Hi", [capped.end()]).await.assert_error(ErrorKind::Truncated, "max_tokens");
        assert_eq!(chat.next_context().await, ["user: Hi"]);
    });
}

#[test]
fn thinking_is_left_out_once_the_messages_before_it_are_summarised() {
    run_with(anthropic().compaction(Compaction::new().keep_turns(1)), async |chat| {
        chat.mock.configure(|settings| settings.bind_signatures = true);
        let thoughtful = |thought| Reply::stream().thought(thought).text("Yes").stop().end();
        chat.say("One", [thoughtful("First")]).await;
        chat.say("Two", [thoughtful("Second")]).await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));
        assert_eq!(chat.say("Three", [thoughtful("Third")]).await.json("retry"), [Value::Null; 0]);
        assert_eq!(chat.context()[1..], ["user: Two", "model: Yes", "user: Three"]);
        chat.exchange("Four", "Yes").await;
        assert_eq!(thinking(chat), ["Third"]);
    });
}

#[scenario(others)]
fn a_rejected_signature_costs_one_retry() {
    run_with(config().tool(echo()), async |chat| {
        chat.say("Go", [thoughtful_call("a"), Reply::text("Done")]).await;
        chat.mock.reject_signatures();
        let story = chat.say("More", [Reply::text("Sure")]).await.story();
        assert_eq!(story, ["start user", "retry", "text Sure", "notice", "end done"]);
        assert_eq!(chat.next_context().await[2], r#"user: echo={"output":"a"}"#);
        assert_eq!(chat.mock.requests().len(), 5, "the repair is remembered");
    });
}

#[test]
fn each_unsuccessful_stop_reason_gives_its_error_and_keeps_the_text() {
    for (reason, kind) in [
        ("max_tokens", ErrorKind::Truncated),
        ("model_context_window_exceeded", ErrorKind::Truncated),
        ("refusal", ErrorKind::Blocked),
        ("something_new", ErrorKind::BadReply),
    ] {
        run_with(anthropic(), async move |chat| {
            let turn = chat.say("Hi", [reply([text("Half")], reason)]).await;
            turn.assert_error(kind, "");
            assert_eq!(turn.end.text, "Half");
        });
    }
}

#[test]
fn a_paused_reply_is_sent_back_to_go_on() {
    run_with(anthropic(), async |chat| {
        let replies = [reply([text("One,")], "pause_turn"), Reply::text(" two")];
        chat.say("Count", replies).await.assert_done("One, two");
        assert_eq!(chat.context(), ["user: Count", "model: One,"]);
    });
}

#[test]
fn a_reply_that_failed_its_schema_is_withdrawn_and_asked_for_again() {
    run_with(anthropic(), async |chat| {
        let replies = [reply([text("{oops")], "schema_enforcement_failed"), Reply::text("{}")];
        let turn = chat.say("Hi", replies).await;
        turn.assert_done("{}");
        assert_eq!(turn.json("retry")[0]["withdrawn"], true);
        assert_eq!(chat.context(), ["user: Hi"]);
    });
}

#[test]
fn the_context_counts_what_was_read_from_the_cache_and_written_to_it() {
    run_with(anthropic(), async |chat| {
        let first = json!({"input_tokens": 3, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 500, "output_tokens": 1});
        let start = json!({"type": "message_start", "message": {"usage": first}});
        let last = json!({"input_tokens": null, "output_tokens": 7});
        let end =
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": last});
        let reply = events([start].into_iter().chain(block(0, text("Hi"))).chain([end]));
        let Usage { context_tokens, cached_tokens, total_tokens, .. } =
            chat.say("Hi", [reply]).await.end.usage;
        assert_eq!([context_tokens, cached_tokens, total_tokens], [543, 40, 550]);
    });
}

#[scenario(others)]
fn blank_text_files_and_results_are_sent_in_a_form_that_the_api_accepts() {
    let failing = tool("failing", async |_, _| Err("".into()));
    run_with(config().tool(echo()).tool(failing), async |chat| {
        let calls = Reply::stream().text("\n\n").call("echo", json!({"value": " "}));
        let replies = [calls.call("failing", json!({})).stop().end(), Reply::text("Done")];
        chat.say(Content::from("Go").with(" "), replies).await.assert_done("Done");
        chat.exchange(Media::inline("text/plain", b" \n"), "It is empty").await;
    });
}
