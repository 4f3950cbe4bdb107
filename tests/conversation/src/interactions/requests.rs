//! The exact requests: how settings are spelt, and that the model's steps go back unchanged.

use super::*;

#[test]
fn by_default_a_request_holds_only_the_input_and_stores_nothing() {
    run_with(interactions(), async |chat| {
        chat.exchange("Hi", "Hello").await;
        let request = chat.last_request();
        assert_eq!(request.path, "/v1beta/interactions");
        assert_eq!(
            json!(request.headers),
            json!({"content-type": "application/json", "x-goog-api-key": KEY})
        );
        let input = json!([{"type": "user_input", "content": [text("Hi")]}]);
        assert_eq!(
            request.json,
            json!({"model": "gemini-flash-latest", "stream": true, "store": false, "input": input})
        );
    });
}

#[test]
fn every_setting_reaches_the_request_and_the_safety_settings_reach_a_summary() {
    let safety = json!([{"type": "harassment", "threshold": "block_none"}]);
    let extra = json!({"safety_settings": safety, "generation_config": {"seed": 7}});
    let config = interactions()
        .model("models/gemini-helium")
        .system("Be brief.")
        .thinking(ThinkingLevel::XHigh)
        .max_output_tokens(99)
        .response_schema(json!({"type": "object"}))
        .tool(echo())
        .builtin_tool(BuiltinTool::Search)
        .builtin_tool(BuiltinTool::UrlContext)
        .builtin_tool(BuiltinTool::CodeExecution)
        .extra_body(extra.as_object().unwrap().clone());
    run_with(config, async move |chat| {
        chat.exchange("Hi", "{}").await;
        let echo = json!({"type": "function", "name": "echo", "description": "A tool for tests", "parameters": {"type": "object"}});
        assert_eq!(
            chat.last_request().json,
            json!({
                "model": "gemini-helium", "stream": true, "store": false,
                "system_instruction": "Be brief.",
                "tools": [echo, {"type": "google_search"}, {"type": "url_context"}, {"type": "code_execution"}],
                "generation_config": {"max_output_tokens": 99, "thinking_level": "xhigh", "thinking_summaries": "auto", "seed": 7},
                "response_format": {"type": "text", "mime_type": "application/json", "schema": {"type": "object"}},
                "safety_settings": safety,
                "input": [{"type": "user_input", "content": [text("Hi")]}],
            })
        );
        chat.exchange("More", "{}").await;
        chat.mock.push(Reply::text("A summary"));
        assert!(chat.connection.compact().await);
        let request = &chat.last_request().json;
        assert_eq!((&request["safety_settings"], request.get("tools")), (&safety, None));
    });
}

#[test]
fn signed_thoughts_go_back_in_order_with_or_without_a_summary() {
    run_with(interactions(), async |chat| {
        let summary = |words| delta(0, json!({"type": "thought_summary", "content": text(words)}));
        let sign = |n, value| delta(n, json!({"type": "thought_signature", "signature": value}));
        let thought = || json!({"type": "thought"});
        let reply = events([
            start(0, thought()),
            summary("One, "),
            summary("two"),
            sign(0, "Zmlyc3Q="),
            stop(0),
            start(1, thought()),
            sign(1, "c2Vjb25k"),
            stop(1),
            start(2, output([text("Hello")])),
            stop(2),
            completed("completed"),
        ]);
        let story = chat.say("Hi", [reply]).await.story();
        assert_eq!(story[1..4], ["thought One, ", "thought two", "text Hello"]);
        assert_eq!(
            replayed(chat).await,
            [
                json!({"type": "thought", "summary": [text("One, two")], "signature": "Zmlyc3Q="}),
                json!({"type": "thought", "signature": "c2Vjb25k"}),
                output([text("Hello")]),
            ]
        );
    });
}

#[test]
fn unknown_steps_blocks_and_fields_go_back_unchanged() {
    run_with(interactions().tool(echo()), async |chat| {
        let image = json!({"type": "image", "mime_type": "image/png", "data": "AA==", "dpi": 2});
        let calm = json!({"type": "text", "text": "Look", "mood": ["calm"]});
        let steps = [
            json!({"type": "thought", "summary": [text("Hm"), image], "signature": "c2ln", "depth": 1}),
            json!({"type": "hologram", "depth": 0.1, "signature": "aG9sbw=="}),
            json!({"type": "model_output", "content": [calm, {"type": "scent"}, image], "phase": "aside"}),
            output([text("And")]),
            json!({"type": "function_call", "id": "c", "name": "echo", "arguments": {}, "hint": 1}),
        ];
        let turn = chat.say("Hi", [whole(steps.clone()), Reply::text("Done")]).await;
        turn.assert_done("Done");
        assert_eq!(turn.json("other")[0]["data"], steps[1]);
        chat.reopen().await;
        assert_eq!(replayed(chat).await[..5], steps);
    });
}

#[test]
fn parallel_calls_without_ids_are_given_some_and_go_back_before_their_results() {
    run_with(interactions().tool(echo()), async |chat| {
        let thought = json!({"type": "thought", "signature": "c2ln"});
        let call =
            |value| json!({"type": "function_call", "name": "echo", "arguments": {"value": value}});
        chat.say("Go", [whole([thought.clone(), call("a"), call("b")]), Reply::text("Done")]).await;

        let calls = chat.transcript().remove(1).tool_calls;
        assert_ne!(calls[0].id, calls[1].id);
        let (mut expected, mut results) = (vec![thought], Vec::new());
        for (value, TranscriptToolCall { id, .. }) in ["a", "b"].into_iter().zip(calls) {
            expected.push(call(value));
            expected.last_mut().unwrap()["id"] = json!(id);
            results.push(
                json!({"type": "function_result", "call_id": id, "name": "echo", "result": value}),
            );
        }
        assert_eq!(input(chat)[1..], [expected, results].concat());
    });
}

#[test]
fn any_json_that_a_tool_returns_is_accepted() {
    run_with(interactions().tool(echo()), async |chat| {
        let reference = json!({"items": [{"$ref": "#/a"}]});
        for (value, sent) in [
            (json!("text"), json!("text")),
            (json!({"a": 1}), json!({"a": 1})),
            (json!(null), json!({"output": null})),
            (json!([1, 2]), json!({"output": [1, 2]})),
            (reference.clone(), reference.to_string().into()),
        ] {
            let call = Reply::call("echo", json!({"value": value}));
            chat.say("Go", [call, Reply::text("Done")]).await.assert_done("Done");
            assert_eq!(input(chat).pop().unwrap()["result"], sent);
        }
    });
}

#[test]
fn a_failed_result_is_marked_and_media_is_sent_beside_the_output() {
    let camera = tool("camera", async |args, context| {
        context.attach(Media::inline("application/pdf", b"scan"));
        Ok(args["value"].clone())
    });
    let broken = tool("broken", async |_, _| Err("no paper".into()));
    run_with(interactions().tool(camera).tool(broken), async |chat| {
        let shoot = |value| ("camera", json!({"value": value}));
        let calls = Reply::calls([shoot(json!({"n": 1})), shoot(json!("")), ("broken", json!({}))]);
        chat.say("Go", [calls, Reply::text("Done")]).await.assert_done("Done");

        let scan = json!({"type": "document", "mime_type": "application/pdf", "data": "c2Nhbg=="});
        let steps = input(chat);
        let [.., object, empty, failed] = &steps[..] else { panic!("three results") };
        assert_eq!(object["result"], json!([text(r#"{"n":1}"#), scan]));
        assert_eq!(empty["result"], json!([text(r#""""#), scan]));
        assert_eq!((object.get("is_error"), &failed["is_error"]), (None, &json!(true)));
        assert!(failed["result"].as_str().unwrap().contains("no paper"));
    });
}
