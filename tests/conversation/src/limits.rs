//! Past a limit there is a clear refusal, and the conversation goes on.
//!
//! The limits count the memory that parsed JSON takes. So most tests reach them with nested empty
//! lists, which take far more memory than bytes.

use futures_util::stream;
use turnkeep::{
    host::{Http, HttpRequest, HttpResponse},
    store::Store,
};

use crate::support::*;

const MB: usize = 1_000_000;
const HEADER: &str = "{\"format\":\"turnkeep\",\"version\":1}\n";

/// JSON that counts as `size` towards a limit, or as up to 7 kB less.
fn bulk(size: usize) -> String {
    let item = "[".repeat(50) + &"]".repeat(50) + ",";
    format!("[{}0]", item.repeat((size - 200) / (item.len() + 50 * 128 + 32)))
}

/// A history of about `size`, in a field that is ignored.
fn history(size: usize) -> String {
    format!("{HEADER}{{\"withdrawn\":{{\"padding\":{}}}}}\n", bulk(size - 400))
}

fn event(parts: &str) -> String {
    format!("data: {{\"candidates\":[{{\"content\":{{\"parts\":[{parts}]}}}}]}}\n\n")
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let error = result.err().expect("it is refused");
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[scenario(gemini)]
fn an_event_over_the_limit_fails_the_turn_and_keeps_the_text() {
    run(async |chat| {
        let many = bulk(135 * MB);
        let events = [
            format!("data: {many}\n\n").into_bytes(),
            format!("data: {many}").into_bytes(),
            many.into_bytes(),
            vec![0; 129 << 20],
        ];
        for event in events {
            let played = chat.say("Hi", [Reply::stream().text("So far").raw(event).end()]).await;
            played.assert_error(ErrorKind::Limit, "an event of the reply is over the limit");
            assert_eq!(played.end.text, "So far");
        }
    });
}

#[test]
fn a_reply_over_the_limit_fails_the_turn() {
    run_with(generate_content(), async |chat| {
        let part = event(&format!("{{\"novel\":{}}}", bulk(60 * MB)));
        let piece = format!("{{\"jsonPath\":\"${}\"}},", ".a".repeat(99)).repeat(11_000);
        let call = format!("{{\"functionCall\":{{\"name\":\"f\",\"partialArgs\":[{piece}{{}}]}}}}");
        for events in [part.repeat(2), event(&call)] {
            let played = chat.say("Hi", [Reply::stream().raw(events).stop().end()]).await;
            played.assert_error(ErrorKind::Limit, "the reply is over the limit of 128 MiB");
        }
    });
}

#[scenario(gemini)]
fn a_reply_that_loops_is_stopped_at_16_mib_and_is_not_resent_whole() {
    let piece = "again and again ".repeat(1 << 16);
    for part in [json!({"text": piece}), json!({"text": piece, "thought": true})] {
        run(async move |chat| {
            let endless = (0..20).fold(Reply::stream().text("So"), |reply, _| {
                reply.part(part.clone()).delay(secs(1))
            });
            let turn = chat.say("Hi", [endless.end()]).await;
            turn.assert_error(ErrorKind::Limit, "over the limit of 16 MiB of text");
            assert!(turn.end.text.starts_with("So"));
            assert!(chat.history_bytes().unwrap().len() < 17 << 20);
            chat.exchange("Next", "OK").await;
            assert!(chat.last_request().body.len() < 40_000);
        });
    }
}

#[scenario(gemini)]
fn images_do_not_count_towards_the_limit_on_text() {
    run(async |chat| {
        let image = json!({"inlineData": {"mimeType": "image/png", "data": "A".repeat(9 * MB)}});
        let reply = Reply::stream().part(image.clone()).text("And").part(image).stop();
        chat.say("Draw", [reply.end()]).await.assert_done("And");
        assert_eq!(chat.transcript()[1].media.len(), 2);
        chat.clear_history().unwrap();
    });
}

#[test]
fn a_reply_over_the_limit_fails_the_turn_on_interactions() {
    run_with(config().api(Api::Interactions), async |chat| {
        let step = format!("{{\"type\":\"novel\",\"data\":{}}}", bulk(60 * MB));
        let start = format!("data: {{\"event_type\":\"step.start\",\"step\":{step}}}\n\n");
        let events = start + "data: {\"event_type\":\"step.stop\"}\n\n";
        let played = chat.say("Hi", [Reply::stream().raw(events.repeat(2)).end()]).await;
        played.assert_error(ErrorKind::Limit, "the reply is over the limit of 128 MiB");
    });
}

#[scenario(gemini)]
fn what_is_nested_too_deeply_is_refused() {
    run_with(no_retries(), async |chat| {
        let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
        let value: Value = nested(101).parse().unwrap();
        let refusal = chat.state().set("deep", &value).unwrap_err();
        assert!(refusal.message().contains("nested over 100 levels"), "{refusal}");

        let refusal = serde_json::from_value::<turnkeep::flow::Guard>(value).unwrap_err();
        assert!(refusal.to_string().contains("nested too deeply"), "{refusal}");

        let refusal = read_transcript(format!("{HEADER}{}\n", nested(100_000)).as_bytes());
        assert!(refusal.unwrap_err().message().contains("nested too deeply"));

        let event = format!("data: {}\n\n", nested(100_000));
        let played = chat.say("Hi", [Reply::stream().text("So far").raw(event).end()]).await;
        played.assert_error(ErrorKind::BadReply, "nested too deeply");
        assert_eq!(played.end.text, "So far");
    });
}

#[test]
fn a_call_with_arguments_nested_too_deeply_does_not_run() {
    let log = Log::default();
    // On Interactions, such a reply does not get as far as the tool's check.
    run_with(generate_content().tool(log.tool("note")), async move |chat| {
        let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!({"a": inner}));
        let calls = Reply::calls([("note", nested(100)), ("note", nested(101))]);
        let results = chat.say("Hi", [calls, Reply::text("OK")]).await.results();
        assert_eq!(results[0].0, ToolStatus::Ok);
        let refusal = "Invalid arguments, so the tool did not run: nested too deeply";
        assert_eq!(results[1], (ToolStatus::Error, json!(refusal)));
        assert_eq!(log.lines().len(), 1);
    });
}

#[test]
fn streamed_arguments_count_towards_the_limit_as_parsed_json() {
    run_with(config().api(Api::Interactions), async |chat| {
        let delta = json!({"type": "arguments_delta", "arguments": bulk(135 * MB)});
        let events = json!([
            {"event_type": "step.start", "step": {"type": "function_call", "name": "f"}},
            {"event_type": "step.delta", "delta": delta},
            {"event_type": "step.stop"},
        ]);
        let played = chat.say("Hi", [Reply::stream().raw(format!("data: {events}\n\n")).end()]);
        played.await.assert_error(ErrorKind::Limit, "the reply is over the limit of 128 MiB");
    });
}

#[scenario(gemini)]
fn a_response_that_never_ends_is_cut_off() {
    struct Endless;

    #[async_trait]
    impl Http for Endless {
        async fn post(&self, _: HttpRequest) -> Result<HttpResponse, BoxError> {
            let comment = [&b":".repeat(16 << 20), &b"\n"[..]].concat();
            Ok(HttpResponse::new(200, stream::repeat_with(move || Ok(comment.clone()))))
        }
    }

    bounded(true, async || {
        let host = host().unwrap().with_http(Endless);
        let agent = Agent::new(GeminiConnection::open(host, config()).await.unwrap());
        play(agent.chat("Hi").unwrap()).await.assert_error(ErrorKind::Limit, "over 512 MiB");
    });
}

#[scenario(gemini)]
fn a_reply_with_too_many_calls_runs_none_of_them() {
    let log = Log::default();
    run_with(config().tool(log.tool("note")), async move |chat| {
        let played = chat.say("Hi", [Reply::calls(vec![("note", json!({})); 1_001])]).await;
        played.assert_error(ErrorKind::Limit, "over 1,000 tool calls");
        assert_eq!(log.lines(), [""; 0]);
    });
}

#[test]
fn mentions_of_sources_past_the_limit_are_left_out() {
    run_with(generate_content(), async |chat| {
        let chunk = |uri: &str| json!({"web": {"uri": uri}});
        let cited = async |chunks: Vec<Value>, mentions: usize| {
            let supports = json!([
                {"segment": {"endIndex": 1}, "groundingChunkIndices": vec![0; mentions]},
                {"segment": {"endIndex": 2}, "groundingChunkIndices": [0]},
            ]);
            let grounding = json!({"groundingChunks": chunks, "groundingSupports": supports});
            let event = json!({"candidates": [{"groundingMetadata": grounding}]});
            chat.say("Hi", [Reply::stream().text("OK").event(event).stop().end()])
                .await
                .assert_done("OK");
            chat.transcript().pop().unwrap().citations.unwrap().sources[0].ranges.len()
        };
        assert_eq!(cited(vec![chunk("a")], 9_000).await, 2);
        assert_eq!(cited(vec![chunk("a")], 10_000).await, 1);
        assert_eq!(cited(vec![chunk(&"a".repeat(100_000))], 200).await, 1);
    });
}

#[test]
fn mentions_of_sources_past_the_limit_are_left_out_on_interactions() {
    run_with(config().api(Api::Interactions), async |chat| {
        let cited = async |url: &str, mentions: usize| {
            let mut notes = vec![json!({"url": url, "end_index": 1}); mentions];
            notes.push(json!({"url": url, "end_index": 2}));
            let delta = json!({"type": "text_annotation_delta", "annotations": notes});
            let event = json!({"event_type": "step.delta", "index": 0, "delta": delta});
            chat.say("Hi", [Reply::stream().text("OK").event(event).stop().end()])
                .await
                .assert_done("OK");
            chat.transcript().pop().unwrap().citations.unwrap().sources[0].ranges.len()
        };
        assert_eq!(cited("a", 9_999).await, 2);
        assert_eq!(cited("a", 10_000).await, 1);
        assert_eq!(cited(&"a".repeat(100_000), 200).await, 1);
    });
}

#[scenario(gemini)]
fn a_structured_answer_over_the_limit_is_not_parsed() {
    run_with(config().response_schema(json!({"type": "array"})), async |chat| {
        let played = chat.say("Hi", [Reply::stream().text(bulk(135 * MB)).stop().end()]).await;
        played.assert_error(ErrorKind::BadReply, "over the limit of 128 MiB");
        chat.clear_history().unwrap();
        chat.loosen_schema().await;
    });
}

#[scenario(gemini)]
fn a_message_over_the_limit_is_refused() {
    run(async |chat| {
        let photo = Media::from_base64("image/png", "A".repeat(MB));
        assert_refused(chat.chat(Content::from_iter(vec![photo; 101])), "the limit is 100 MB");
        assert_eq!(chat.transcript(), []);
    });
}

#[scenario]
fn a_tool_output_over_the_limit_is_dropped_and_the_call_still_succeeds() {
    let nested = |levels| (0..levels).fold(json!(0), |inner, _| json!([inner]));
    for (output, why) in [
        ("x".repeat(32 << 20).into(), "is over 32 MiB"),
        (bulk(34 * MB).parse().unwrap(), "is over 32 MiB"),
        (nested(101), "is nested over 100 levels"),
        // serde_json could not read this one back.
        (nested(200), "is nested over 100 levels"),
    ] {
        let dump = tool("dump", move |_, _| std::future::ready(Ok(output.clone())));
        run_with(config().tool(dump), async move |chat| {
            let turn = chat.say("Go", [Reply::call("dump", json!({})), Reply::text("Done")]).await;
            turn.assert_done("Done");
            let note = format!("The tool ran, but its output {why} and was dropped.");
            assert_eq!(turn.results(), [(ToolStatus::Ok, json!(note))]);
        });
    }
}

#[scenario(gemini)]
fn a_history_over_the_limit_does_not_open() {
    run(async |chat| {
        let bytes = history(501 * MB).into_bytes();
        assert_refused(chat.open_copy(&bytes).await, "over the limit of 500 MB");
        assert_refused(chat.set_history_bytes(&bytes), "over the limit of 500 MB");
        assert_refused(read_transcript(&bytes), "over the limit of 500 MB");
    });
}

#[scenario(gemini)]
fn a_history_that_fills_up_takes_no_new_work_until_it_is_cleared() {
    let scan = tool("scan", async |_, context| {
        // Each NUL takes six bytes in JSON.
        context.attach(Media::from_base64("image/png", "\0".repeat(17 * MB)));
        Ok(Value::Null)
    });
    let fill = tool("fill", async |_, _| Ok(bulk(2 * MB).parse()?));
    run_with(config().tool(scan).tool(fill).tool(echo().approver("staff")), async |chat| {
        chat.set_history_bytes(history(299 * MB).as_bytes()).unwrap();
        chat.state().set("kept", 1).unwrap();
        let full = "has reached its limit of 300 MB";
        assert_refused(chat.chat("a".repeat(2 * MB)), full);

        let calls = Reply::calls(["scan", "fill", "echo"].map(|name| (name, json!({}))));
        let played = chat.say("Hi", [calls]).await;
        played.assert_error(ErrorKind::Limit, full);
        let results = played.results();
        assert!(results[0].1.as_str().unwrap().contains("does not fit into the conversation"));
        assert!(results[1].1.is_array());

        assert_refused(chat.chat("Hi"), full);
        assert_refused(chat.send_trigger("Ring".into()).await, full);
        assert_refused(chat.resume(), full);
        let staff = AnswerOptions::new().r#as("staff");
        assert_refused(chat.answer(&chat.pending()[0].id, true, staff), full);
        chat.state().set("more", 1).unwrap();
        assert_refused(chat.state().set("more", "\0".repeat(17 * MB)), full);
        chat.state().remove("kept").unwrap();
        chat.clear_history().unwrap();
    });
}

#[scenario(gemini)]
fn a_history_too_large_to_open_again_is_not_stored() {
    run(async |chat| {
        let start = json!({"turn_start": {"turn": 1, "origin": "user", "at": 0}});
        let draft = json!({"draft": "a".repeat(60_000)});
        let crashed = format!("{}{start}\n{draft}\n", history(500 * MB - 100_000));
        chat.shutdown().await.unwrap();
        chat.store.delete(Chat::ID).await.unwrap();
        chat.store.replace(Chat::ID, None, crashed.as_bytes()).await.unwrap();

        // Closing the crashed turn logs its text a second time, which passes the limit.
        chat.reopen().await;
        assert_eq!(chat.transcript()[0].text.len(), 60_000);
        assert!(chat.store.load(Chat::ID).await.unwrap().unwrap().bytes == crashed.as_bytes());
        chat.clear_history().unwrap();
    });
}

#[scenario(gemini)]
fn a_turn_is_refused_before_the_turn_numbers_run_out() {
    run(async |chat| {
        let start = json!({"turn_start": {"turn": u32::MAX - 1, "origin": "user", "at": 0}});
        let agent = chat.open_copy(format!("{HEADER}{start}\n").as_bytes()).await.unwrap();
        assert_refused(agent.chat("Hi"), "run out of turn numbers");
    });
}

#[scenario(gemini)]
fn a_reply_that_is_continued_without_end_is_cut() {
    run(async |chat| {
        let hops = (0..=100).map(|_| Reply::stream().text("a").finish("CONTINUATION").end());
        let turn = chat.say("Go on", hops).await;
        turn.assert_error(ErrorKind::Truncated, "100 continuations");
        assert_eq!(chat.transcript()[1].text, "a".repeat(101));
    });
}
