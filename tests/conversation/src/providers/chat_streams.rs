//! Each server streams chat completions in its own way.

use super::*;

/// A fragment of a call. What is `null` or empty stands for a field that is left out.
fn piece(index: impl Into<Value>, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    let function = json!({"name": name, "arguments": arguments.into()});
    chunk(json!({"tool_calls": [{"index": index.into(), "id": id, "function": function}]}))
}

#[test]
fn calls_are_put_together_however_they_are_numbered() {
    let (one, two, start, none) = (r#"{"value":1}"#, r#"{"value":2}"#, r#"{"value":"#, ());
    let cases = [
        (
            "interleaved",
            vec![
                piece(0, "a", "echo", start),
                piece(1, "b", "echo", start),
                piece(0, "", "", "1}"),
                piece(1, "", "", "2}"),
            ],
        ),
        (
            "no index",
            vec![
                piece(none, "a", "echo", start),
                piece(none, "", "", "1}"),
                piece(none, "b", "echo", two),
            ],
        ),
        (
            "one index",
            vec![piece(0, "a", "echo", one), piece(0, "b", "echo", ""), piece(0, "", "", two)],
        ),
        ("no id", vec![piece(0, "", "echo", one), piece(1, "", "echo", two)]),
        ("neither", vec![piece(none, "", "echo", one), piece(none, "", "echo", two)]),
        ("one id", vec![piece(0, "a", "echo", one), piece(1, "a", "echo", two)]),
        (
            "sent twice",
            vec![
                piece(0, "a", "echo", one),
                piece(0, "a", "echo", one),
                piece(1, "b", "echo", two),
            ],
        ),
        (
            "changing ids",
            vec![
                piece(0, "a", "echo", start),
                piece(0, "b", "echo", "1}"),
                piece(1, "c", "echo", two),
            ],
        ),
        (
            "objects",
            vec![
                piece(0, "a", "echo", json!({"value": 1})),
                piece(1, "b", "echo", json!({"value": 2})),
            ],
        ),
        (
            "empty deltas",
            vec![piece(0, "a", "echo", one), piece(1, "", "", ""), piece(2, "b", "echo", two)],
        ),
    ];
    for (case, pieces) in cases {
        run_with(completions().tool(echo()), async move |chat| {
            // vLLM ends calls with `stop`, and OpenRouter repeats the reason.
            let calls = events(pieces.into_iter().chain([finish("stop"), finish("stop")]));
            let turn = chat.say("Go", [calls, Reply::text("Done")]).await;
            assert_eq!(turn.results(), [1, 2].map(|n| (ToolStatus::Ok, json!(n))), "{case}");
        });
    }
}

#[test]
fn empty_arguments_and_the_old_form_of_a_call_are_read() {
    let old = chunk(json!({"function_call": {"name": "echo", "arguments": "{}"}}));
    for call in [piece(0, "a", "echo", ""), piece(0, "a", "echo", "null"), old] {
        run_with(completions().tool(echo()), async |chat| {
            let turn = chat
                .say("Go", [events([call, finish("function_call")]), Reply::text("Done")])
                .await;
            assert_eq!(turn.json("tool_call")[0]["args"], json!({}));
        });
    }
}

#[test]
fn no_call_runs_unless_its_reply_ends_well() {
    let error =
        json!({"error": {"message": "Engine died", "type": "InternalServerError", "code": 500}});
    for (ending, kind) in [
        (vec![], ErrorKind::Network),
        // Ollama loses an error, and sends an empty chunk in its place.
        (vec![chunk(json!({"content": ""}))], ErrorKind::Network),
        (vec![finish("length")], ErrorKind::Truncated),
        (vec![finish("content_filter")], ErrorKind::Blocked),
        (vec![finish("error")], ErrorKind::Server),
        (vec![finish("insufficient_system_resource")], ErrorKind::Server),
        (vec![finish("something_new")], ErrorKind::BadReply),
        (vec![finish("tool_calls"), error], ErrorKind::Server),
        (vec![piece(1, "b", "echo", "{\"val"), finish("tool_calls")], ErrorKind::BadReply),
    ] {
        run_with(without_retries(completions()).tool(echo()), async move |chat| {
            let reply = events([piece(0, "a", "echo", "{}")].into_iter().chain(ending));
            let turn = chat.say("Go", [reply]).await;
            turn.assert_error(kind, "");
            assert_eq!(turn.results(), []);
        });
    }
}

#[test]
fn a_thought_is_shown_once_and_goes_back_in_the_field_that_it_came_in() {
    let blocks = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]);
    for (delta, field) in [
        (json!({"reasoning": "Hm"}), Some("reasoning")),
        (json!({"reasoning": "Hm", "reasoning_content": ""}), Some("reasoning")),
        (json!({"reasoning": "Hm", "reasoning_content": "Hm"}), Some("reasoning_content")),
        (json!({"content": blocks}), None),
    ] {
        run_with(completions(), async move |chat| {
            let reply = events([chunk(delta), chunk(json!({"content": "Hi"})), finish("stop")]);
            assert_eq!(chat.say("Hi", [reply]).await.story()[1..3], ["thought Hm", "text Hi"]);
            chat.exchange("More", "Sure").await;
            let mut expected = json!({"role": "assistant", "content": "Hi"});
            field.into_iter().for_each(|field| expected[field] = "Hm".into());
            assert_eq!(sent(chat)[1], expected);
        });
    }
}

#[test]
fn details_of_reasoning_are_joined_unless_they_are_encrypted() {
    let text = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = |data| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
    let details = [text("One, ", ""), text("two", ""), text("", "s"), sealed("a"), sealed("b")];
    run_with(completions(), async move |chat| {
        let details = details.map(|detail| chunk(json!({"reasoning_details": [detail]})));
        let reply =
            events(details.into_iter().chain([chunk(json!({"content": "Hi"})), finish("stop")]));
        chat.say("Hi", [reply]).await.assert_done("Hi");
        chat.exchange("More", "Sure").await;
        let expected = json!([text("One, two", "s"), sealed("a"), sealed("b")]);
        assert_eq!(sent(chat)[1]["reasoning_details"], expected);
    });
}

#[test]
fn a_signature_of_geminis_compatible_endpoint_goes_back_on_its_call() {
    run_with(completions().tool(echo()), async |chat| {
        let extra = json!({"google": {"thought_signature": "s"}});
        let mut call = piece(0, "a", "echo", "{}");
        call["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = extra.clone();
        chat.say("Go", [events([call, finish("stop")]), Reply::text("Done")]).await;
        assert_eq!(sent(chat)[1]["tool_calls"][0]["extra_content"], extra);
    });
}

#[test]
fn the_last_report_of_usage_counts() {
    run_with(completions(), async |chat| {
        let early = json!({"choices": [], "usage": {"prompt_tokens": 90, "completion_tokens": 1}});
        let details = json!({"reasoning_tokens": 5});
        let usage = json!({
            "prompt_tokens": 90,
            "prompt_cache_hit_tokens": 64,
            "completion_tokens": 8,
            "completion_tokens_details": details,
        });
        let last = json!({"choices": [], "x_groq": {"usage": usage}});
        let reply = events([chunk(json!({"content": "Hi"})), early, finish("stop"), last]);
        let Usage {
            prompt_tokens, cached_tokens, output_tokens, thought_tokens, total_tokens, ..
        } = chat.say("Hi", [reply]).await.end.usage;
        assert_eq!(
            [prompt_tokens, cached_tokens, output_tokens, thought_tokens, total_tokens],
            [90, 64, 3, 5, 98]
        );
    });
}

#[test]
fn an_error_after_the_output_cap_is_reached_counts_as_truncation() {
    run_with(completions(), async |chat| {
        let error = json!({"error": {"code": 400, "message": "Token limit reached"}});
        let reply = events([chunk(json!({"reasoning": "Hm"})), finish("length"), error]);
        chat.say("Hi", [reply]).await.assert_error(ErrorKind::Truncated, "Token limit reached");
    });
}
