//! However a reply's bytes come and however it ends, the turn says what happened.

use crate::support::*;

fn event(parts: Value, finish: Option<&str>) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}]})
}

fn in_pieces<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Reply {
    pieces.into_iter().fold(Reply::stream(), |reply, piece| reply.raw(piece)).end()
}

#[test]
fn bytes_split_anywhere_give_the_same_steps() {
    let first = event(json!([{"text": "é", "thought": true}, {"text": "日本"}]), None);
    let last = event(json!([{"text": "🦀"}]), Some("STOP"));
    for (gap, tail) in
        [("\r\n\r\n", "\r\n\r\n"), ("\n\n", "\n\n"), ("\r\n\r\n", ""), ("\n\n", "\n")]
    {
        let body = format!("data: {first}{gap}data: {last}{tail}").into_bytes();
        run_with(generate_content(), async move |chat| {
            let halves = (0..body.len()).map(|at| in_pieces([&body[..at], &body[at..]]));
            for reply in halves.chain([in_pieces(body.chunks(1))]) {
                chat.clear_history().unwrap();
                let story = chat.say("Hi", [reply]).await.story();
                assert_eq!(story, ["start user", "thought é", "text 日本", "text 🦀", "end done"]);
            }
        });
    }
}

#[scenario(gemini)]
fn a_body_that_ends_or_resets_without_a_finish_reason_is_cut_and_keeps_its_text() {
    let half = || Reply::stream().text("Half");
    for reply in [half().end(), half().raw("data: {\"cand").end(), half().reset()] {
        run_over_socket(no_retries(), async |chat| {
            let turn = chat.say("Hi", [reply]).await;
            turn.assert_error(ErrorKind::Network, "try again");
            assert_eq!(turn.end.text, "Half");
            assert_eq!(chat.outline(), ["user: Hi", "assistant: Half [failed]"]);
            assert_eq!(chat.next_context().await, ["user: Hi", "model: Half"]);
        });
    }
}

#[scenario(gemini)]
fn parts_after_a_stop_are_kept() {
    run(async |chat| {
        let reply = Reply::stream().text("One. ").finish("STOP").text("Two.").finish("STOP");
        chat.say("Hi", [reply.end()]).await.assert_done("One. Two.");
        assert_eq!(chat.next_context().await, ["user: Hi", "model: One. Two."]);
    });
}

#[scenario(gemini)]
fn a_last_chunk_with_only_usage_or_no_parts_leaves_the_answer_done() {
    for last in [
        json!({"usageMetadata": {"promptTokenCount": 3, "totalTokenCount": 3}}),
        json!({"candidates": [{"content": {"role": "model"}}]}),
        event(json!([]), None),
        json!({}),
    ] {
        run(async |chat| {
            let reply = Reply::stream().text("Whole").stop().event(last);
            chat.say("Hi", [reply.end()]).await.assert_done("Whole");
            assert_eq!(chat.outline(), ["user: Hi", "assistant: Whole [done]"]);
        });
    }
}

#[test]
fn an_error_after_a_200_fails_with_the_servers_cause() {
    let text = format!("data: {}\r\n\r\n", event(json!([{"text": "Half"}]), None));
    let error = json!({"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}});
    let no_code = json!({"error": {"message": "Overloaded", "status": "UNAVAILABLE"}});
    for error in [format!("data: {error}\r\n\r\n"), format!("{error:#}\n"), format!("{no_code:#}")]
    {
        let apart = Reply::stream().raw(&*text).raw(&*error);
        let together = Reply::stream().raw(text.clone() + &error);
        for reply in [apart.clone().end(), apart.reset(), together.end()] {
            run_with(no_retries(), async |chat| {
                let turn = chat.say("Hi", [reply]).await;
                turn.assert_error(ErrorKind::Server, "503: Overloaded");
                assert_eq!(turn.story(), ["start user", "text Half", "end failed"]);
            });
        }
        run_with(no_retries(), async |chat| {
            let alone = Reply::stream().raw(error).end();
            chat.say("Hi", [alone]).await.assert_error(ErrorKind::Server, "503: Overloaded");
        });
    }
}

#[scenario(gemini)]
fn a_call_from_a_reply_that_never_finished_does_not_run() {
    let log = Log::default();
    run_with(config().tool(log.tool("book")), async |chat| {
        let call = || Reply::stream().call("book", json!({})).end();
        chat.say("A", vec![call(); 5]).await.assert_error(ErrorKind::Network, "cut off");
        let spoken = || Reply::stream().text("Booking").call("book", json!({}));
        chat.say("B", vec![spoken().end(); 5]).await.assert_error(ErrorKind::Network, "cut off");
        let capped = spoken().finish("MAX_TOKENS").end();
        chat.say("C", [capped]).await.assert_error(ErrorKind::Truncated, "MAX_TOKENS");

        let context = ["user: A", "user: B", "model: Booking", "user: C", "model: Booking"];
        assert_eq!(chat.next_context().await, context);
    });
    assert_eq!(log.lines(), [""; 0]);
}

#[scenario(gemini)]
fn an_empty_or_malformed_reply_is_retried_and_never_stored() {
    for (reply, cause) in [
        (Reply::stream().finish("STOP"), "empty"),
        (Reply::stream().stop(), "empty"),
        (Reply::stream().thought("Hm").stop(), "empty"),
        (Reply::stream().finish("MALFORMED_FUNCTION_CALL"), "MALFORMED_FUNCTION_CALL"),
    ] {
        run(async move |chat| {
            chat.say("A", [reply.clone().end(), Reply::text("Yes")]).await.assert_done("Yes");
            chat.say("B", vec![reply.end(); 5]).await.assert_error(ErrorKind::BadReply, cause);
            assert_eq!(chat.next_context().await, ["user: A", "model: Yes", "user: B"]);
        });
    }
}

#[scenario(gemini)]
fn a_continuation_is_joined_into_one_reply() {
    run(async |chat| {
        let hop = |text| Reply::stream().text(text).finish("CONTINUATION");
        let replies = [
            hop("One, ").usage(10, 1).end(),
            Reply::api_error(503, "Busy"),
            hop("two, ").usage(11, 2).end(),
            Reply::text("three").usage(13, 3),
        ];
        let turn = chat.say("Count", replies).await;
        turn.assert_done("One, two, three");
        let usage = turn.end.usage;
        assert_eq!((usage.prompt_tokens, usage.output_tokens, usage.context_tokens), (34, 6, 10));
        assert!(chat.last_request().generate_content()["continuationToken"].is_string());
        assert_eq!(chat.next_context().await, ["user: Count", "model: One, two, three"]);
    });
}

#[scenario(gemini)]
fn a_late_tool_result_does_not_change_the_request_that_is_being_continued() {
    run_with(config().tool(sleeper(secs(10)).timeout(secs(1))), async |chat| {
        let slow = Reply::stream().text("One, ").delay(secs(20)).finish("CONTINUATION").end();
        let turn =
            chat.say("Go", [Reply::call("sleeper", json!({})), slow, Reply::text("two")]).await;
        turn.assert_done("One, two");
        assert_eq!(turn.statuses(), [ToolStatus::Unknown, ToolStatus::Ok]);
    });
}

#[scenario(gemini)]
fn a_blocked_prompt_is_shown_and_never_resent() {
    run(async |chat| {
        let turn = chat.say("Bad", [blocked_prompt("PROHIBITED_CONTENT")]).await;
        turn.assert_error(ErrorKind::Blocked, "PROHIBITED_CONTENT");
        assert_eq!(chat.outline(), ["user: Bad [excluded]", "assistant: [blocked]"]);
        assert_eq!(chat.transcript()[1].error, turn.end.error);
        assert_eq!(chat.next_context().await, [""; 0]);
    });
}

#[scenario(gemini)]
fn a_capped_or_filtered_reply_says_so_and_keeps_its_text() {
    for (reason, kind) in [
        ("MAX_TOKENS", ErrorKind::Truncated),
        ("SAFETY", ErrorKind::Blocked),
        ("RECITATION", ErrorKind::Blocked),
    ] {
        run(async move |chat| {
            let turn = chat.say("Hi", [Reply::stream().text("Half").finish(reason).end()]).await;
            turn.assert_error(kind, reason);
            assert_eq!(turn.end.text, "Half");
            assert_eq!(chat.next_context().await, ["user: Hi", "model: Half"]);
        });
    }
}

#[scenario(gemini)]
fn citations_cover_the_right_words_in_bytes_and_in_utf16() {
    run_with(config().builtin_tool(BuiltinTool::Search), async |chat| {
        let (before, words) = ("🦀です。", "東京は晴れ🌞");
        let segment = json!({"startIndex": before.len(), "endIndex": before.len() + words.len()});
        let grounding = json!({"candidates": [{"groundingMetadata": {
            "groundingChunks": [{"web": {"uri": "https://example.com", "title": "Weather"}}],
            "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
        }}]});
        let reply = Reply::stream().text(before).text(words).text("。").event(grounding).stop();
        let turn = chat.say("Weather?", [reply.end()]).await;

        let entry = &chat.transcript()[1];
        let range = &entry.citations.as_ref().unwrap().sources[0].ranges[0];
        assert_eq!(&entry.text[range.start..range.end], words);
        let ranges = json!([{"byteStart": 13, "byteEnd": 32, "start": 5, "end": 12}]);
        assert_eq!(
            turn.json("citations")[0]["sources"],
            json!([{"uri": "https://example.com", "title": "Weather", "ranges": ranges}])
        );
        let units: Vec<_> = entry.text.encode_utf16().collect();
        assert_eq!(String::from_utf16(&units[5..12]).unwrap(), words);
    });
}
