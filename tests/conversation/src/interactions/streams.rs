//! How streamed events are put together into a reply.

use super::*;

fn call(id: &str) -> Value {
    json!({"type": "function_call", "id": id, "name": "echo", "arguments": {}, "signature": ""})
}

fn arguments(index: usize, piece: &str) -> Value {
    delta(index, json!({"type": "arguments_delta", "arguments": piece}))
}

#[test]
fn bytes_split_anywhere_give_the_same_steps() {
    let all = [start(0, output([text("日本")])), delta(0, text("🦀")), completed("completed")];
    for (end, tail) in [("\n", "\n\nevent: done\ndata: [DONE]\n\n"), ("\r\n", "")] {
        let frame = |event: &Value| format!("event: any{end}data: {event}");
        let body = all.each_ref().map(frame).join(&end.repeat(2)) + tail;
        run_with(interactions(), async move |chat| {
            for at in 0..body.len() {
                let (first, rest) = body.as_bytes().split_at(at);
                chat.clear_history().unwrap();
                let turn = chat.say("Hi", [Reply::stream().raw(first).raw(rest).end()]).await;
                assert_eq!(turn.story(), ["start user", "text 日本", "text 🦀", "end done"]);
            }
        });
    }
}

#[test]
fn streamed_arguments_are_joined_by_step_and_none_means_an_empty_object() {
    run_with(interactions().tool(echo()), async |chat| {
        let reply = events([
            start(0, call("a")),
            start(1, call("b")),
            arguments(0, r#"{"val"#),
            arguments(1, r#"{"value":"#),
            json!({"event_type": "step.glow", "index": 0}),
            arguments(0, r#"ue":"é"}"#),
            arguments(1, "2}"),
            stop(0),
            stop(1),
            start(2, call("c")),
            completed("requires_action"),
        ]);
        let turn = chat.say("Go", [reply, Reply::text("Done")]).await;
        let args: Vec<_> = turn.json("tool_call").iter().map(|call| call["args"].clone()).collect();
        assert_eq!(args, [json!({"value": "é"}), json!({"value": 2}), json!({})]);
        let signatures: Vec<_> = input(chat)[1..4].iter().map(|s| s["signature"].clone()).collect();
        assert_eq!(signatures, [DUMMY.into(), Value::Null, Value::Null]);
    });
}

#[test]
fn a_call_that_cannot_be_read_never_runs() {
    let log = Log::default();
    run_with(interactions().tool(log.tool("echo")), async |chat| {
        let deep = format!("{}1{}", r#"{"a":"#.repeat(120), "}".repeat(120));
        for text in [r#"{"value":"#, "[1]", &deep] {
            let reply =
                |status| events([start(0, call("a")), arguments(0, text), completed(status)]);
            let turn = chat.say("A", vec![reply("requires_action"); 5]).await;
            turn.assert_error(ErrorKind::BadReply, "malformed");
            chat.say("B", [reply("incomplete")]).await.assert_error(ErrorKind::Truncated, "cap");
        }
    });
    assert_eq!(log.lines(), [""; 0]);
}

#[test]
fn events_that_make_no_sense_are_retried() {
    let deep = (0..120).fold(json!(1), |inner, _| json!([inner]));
    let thought = |n| start(n, json!({"type": "thought"}));
    for broken in [
        vec![delta(7, text("Lost"))],
        vec![start(0, json!("thought"))],
        vec![thought(0), thought(0)],
        vec![thought(0), delta(0, json!({}))],
        vec![start(0, json!({"type": "hologram", "depth": deep}))],
        (0..=1_000).map(thought).collect(),
    ] {
        run_with(interactions(), async |chat| {
            let turn = chat.say("Hi", [events(broken), Reply::text("Hello")]).await;
            turn.assert_done("Hello");
            assert!(turn.json("retry")[0]["reason"].as_str().unwrap().contains("cannot be read"));
        });
    }
}

#[test]
fn a_thought_that_a_continuation_splits_goes_back_as_one_step() {
    run_with(interactions(), async |chat| {
        let thought = json!({"type": "thought", "summary": [text("One, ")]});
        let mut pause = completed("requires_continuation");
        pause["interaction"]["continuation_token"] = "dG9rZW4=".into();
        let rest = json!({"type": "thought", "summary": [text("two")], "signature": "c2ln"});
        let replies =
            [events([start(0, thought), stop(0), pause]), whole([rest, output([text("Hi")])])];
        chat.say("Hi", replies).await.assert_done("Hi");
        assert_eq!(chat.last_request().json["continuation_token"], "dG9rZW4=");
        let joined = json!({"type": "thought", "summary": [text("One, two")], "signature": "c2ln"});
        assert_eq!(replayed(chat).await, [joined, output([text("Hi")])]);
    });
}

#[test]
fn built_in_tools_give_citations_whose_offsets_count_bytes_in_their_own_step() {
    run_with(interactions().builtin_tool(BuiltinTool::Search), async |chat| {
        let pages = json!([
            {"url": "https://example.com/read", "status": "success"},
            {"url": "https://example.com/paid", "status": "paywall"},
        ]);
        let ran = [
            json!({"type": "google_search_call", "id": "s", "arguments": {"queries": ["東京"]}, "signature": "c2ln"}),
            json!({"type": "google_search_result", "call_id": "s", "result": [{"search_suggestions": "<p>"}]}),
            json!({"type": "url_context_result", "call_id": "u", "result": pages}),
        ];
        let note = json!({"type": "url_citation", "url": "https://example.com", "title": "Weather", "start_index": 4, "end_index": 10});
        let reply = ran
            .iter()
            .cloned()
            .fold(Reply::stream().text("調べます。"), |r, step| r.part(step));
        let reply = reply
            .text("🌞晴れ。")
            .event(delta(4, json!({"type": "text_annotation_delta", "annotations": [note]})));
        let turn = chat.say("Weather?", [reply.finish("STOP").end()]).await;

        let range = json!({"byteStart": 19, "byteEnd": 25, "start": 7, "end": 9});
        let sources = json!([
            {"uri": "https://example.com/read", "ranges": []},
            {"uri": "https://example.com", "title": "Weather", "ranges": [range]},
        ]);
        assert_eq!(&turn.end.text[19..25], "晴れ");
        assert_eq!(
            turn.json("citations"),
            [
                json!({"type": "citations", "sources": sources, "queries": ["東京"], "searchSuggestions": "<p>"})
            ]
        );
        assert_eq!(chat.transcript()[1].other, ran);
        assert_eq!(replayed(chat).await[1..4], ran);
    });
}

#[test]
fn a_call_that_a_continuation_cuts_off_does_not_run() {
    let log = Log::default();
    run_with(interactions().tool(log.tool("note")), async move |chat| {
        let call = json!({"type": "function_call", "id": "a", "name": "note", "arguments": {}});
        let mut pause = completed("requires_continuation");
        pause["interaction"]["continuation_token"] = "dG9rZW4=".into();
        let turn = chat.say("Hi", [events([start(0, call), pause]), Reply::text("Hello")]).await;
        turn.assert_done("Hello");
        assert_eq!(log.lines(), [""; 0]);
    });
}

#[test]
fn the_chunks_of_a_file_are_joined_and_whole_files_stay_apart() {
    let chunk = |kind: &str, mime_type: Option<&str>, data: &str| {
        let mut chunk = json!({"type": kind, "data": data});
        mime_type.into_iter().for_each(|mime_type| chunk["mime_type"] = mime_type.into());
        delta(0, chunk)
    };
    run_with(interactions(), async move |chat| {
        let png = Media::inline("image/png", b"\x89PNG\r\n");
        let reply = events([
            start(0, output([])),
            chunk("audio", Some("audio/l16"), "AQ=="),
            chunk("audio", Some("audio/l16"), "AgM="),
            chunk("audio", None, "BA"),
            chunk("audio", None, "UG"),
            chunk("image", Some("image/png"), png.base64().unwrap()),
            chunk("image", Some("image/png"), png.base64().unwrap()),
            delta(0, text("There")),
            stop(0),
            completed("completed"),
        ]);
        let story = chat.say("Sing", [reply]).await.story();
        assert_eq!(story[1..], ["media", "media", "media", "text There", "end done"]);
        let sound = Media::inline("audio/l16", [1, 2, 3, 4, 5, 6]);
        assert_eq!(chat.transcript()[1].media, [sound, png.clone(), png]);
    });
}
