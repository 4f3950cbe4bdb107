//! Content that the API always rejects does not fail every later turn.

use crate::support::*;

const REMOVED: &str = "[An attachment was removed here, because the API rejected it.]";
/// Every provider is sent this type, and the mock does not take it.
const UNSUPPORTED: &str = "image/gif";

fn with(text: &str, mime_type: &str) -> Content {
    Content::from(text).with(Media::inline(mime_type, [7; 3_000]))
}

fn file(name: &str) -> Media {
    Media::file("application/pdf", format!("https://example.com/files/{name}"))
}

fn expire(chat: &Chat, name: &str) {
    chat.mock.configure(|world| world.expired_files.push(file(name).uri().unwrap().into()));
}

/// What the API under test says where Gemini gives this `reason` for a block.
fn block_reason(reason: &str) -> &str {
    match protocol() {
        Protocol::ChatCompletions => "content_filter",
        Protocol::Messages => "refusal",
        _ => reason,
    }
}

#[scenario]
fn a_rejected_message_fails_its_own_turn_and_is_left_out() {
    run(async |chat| {
        chat.exchange(with("Good", "image/png"), "Nice").await;
        let turn = chat.say(with("Bad", UNSUPPORTED), []).await;
        turn.assert_error(ErrorKind::Rejected, "Unsupported MIME type");
        assert_eq!(chat.mock.requests().len(), 2);
        assert_eq!(chat.outline()[2], "user: Bad <image/gif> [excluded]");
        assert_eq!(chat.next_context().await, ["user: Good <image/png>", "model: Nice"]);
    });
}

#[scenario]
fn a_bad_message_cancelled_before_its_request_does_not_fail_the_next() {
    for next in [Content::from("Good"), with("Good", "image/png")] {
        run(async |chat| {
            chat.send_and_cancel(with("Bad", UNSUPPORTED)).await;
            chat.exchange(next, "Nice").await;
            assert_eq!(chat.context()[0], format!("user: Bad {REMOVED}"));
            assert!(chat.notices()[0].contains(UNSUPPORTED));
        });
    }
}

#[scenario]
fn a_blocked_message_cancelled_before_its_request_does_not_block_the_next() {
    run(async |chat| {
        chat.send_and_cancel("Bad").await;
        let blocked = blocked_prompt("SAFETY");
        chat.say("Good", [blocked, Reply::text("Nice")]).await.assert_done("Nice");
        assert_eq!(chat.next_context().await, ["user: Good", "model: Nice"]);
    });
}

#[scenario]
fn a_message_too_large_for_the_model_is_left_out_even_if_cancelled_before_its_request() {
    run_with(config().compaction(Compaction::off()), async |chat| {
        chat.mock.configure(|world| world.context_limit = Some(1_000));
        chat.exchange("Hi", "Hello").await;
        let huge = "word ".repeat(2_000);
        chat.say(&*huge, []).await.assert_error(ErrorKind::ContextTooLarge, "1000");
        chat.send_and_cancel(huge).await;
        assert_eq!(chat.next_context().await, ["user: Hi", "model: Hello"]);
    });
}

#[scenario]
fn a_repair_that_does_not_help_is_not_kept() {
    run(async |chat| {
        chat.exchange(with("Good", "image/png"), "Nice").await;
        chat.refuse("Odd", Reply::api_error(400, "Unsupported MIME type"));
        chat.say("Odd", []).await.assert_error(ErrorKind::Rejected, "Unsupported");
        assert_eq!(chat.context()[0], format!("user: Good {REMOVED}"));
        assert_eq!(chat.next_context().await[..2], ["user: Good <image/png>", "model: Nice"]);
    });
}

#[scenario(gemini)]
fn expired_files_are_replaced_and_the_others_stay() {
    run(async |chat| {
        chat.exchange(Content::from_iter(["first", "second", "third"].map(file)), "Read").await;
        expire(chat, "first");
        expire(chat, "third");
        chat.exchange("More", "Sure").await;

        let gone =
            |name| format!("[The file https://example.com/files/{name} is no longer available.]");
        let kept = "<https://example.com/files/second>";
        assert_eq!(
            chat.next_context().await[0],
            format!("user: {} {kept} {}", gone("first"), gone("third"))
        );
        let [notice] = &chat.notices()[..] else { panic!("one notice") };
        assert_eq!(
            ["first", "second", "third"].map(|name| notice.contains(name)),
            [true, false, true]
        );
        assert_eq!(chat.transcript()[0].media.len(), 3);
    });
}

#[scenario(gemini)]
fn an_expired_file_in_the_new_message_fails_that_turn() {
    run(async |chat| {
        chat.exchange(file("fresh"), "Read").await;
        expire(chat, "stale");
        chat.say(file("stale"), [])
            .await
            .assert_error(ErrorKind::Rejected, "attach the file again");
        assert_eq!(
            chat.next_context().await,
            ["user: <https://example.com/files/fresh>", "model: Read"]
        );
    });
}

#[scenario(gemini)]
fn a_rejected_signature_is_replaced_with_the_dummy_signature() {
    run_with(config().tool(echo()), async |chat| {
        chat.say("Go", [Reply::call("echo", json!({})), Reply::text("Done")]).await;
        chat.mock.reject_signatures();
        let story = chat.say("More", [Reply::text("Sure")]).await.story();
        assert_eq!(story, ["start user", "retry", "text Sure", "notice", "end done"]);
        assert!(chat.notices()[0].contains("signature"));

        let contents = chat.next_contents().await;
        let dummy = match protocol() {
            Protocol::Interactions => "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=",
            _ => "skip_thought_signature_validator",
        };
        assert_eq!(contents[1]["parts"][0]["thoughtSignature"], dummy);
        assert_eq!(contents[3]["parts"], json!([{"text": "Done"}]));
        assert_eq!(chat.mock.requests().len(), 5, "the repair is remembered");
    });
}

#[scenario]
fn a_result_that_overflows_the_context_is_replaced_for_the_model_only() {
    let dump = tool("dump", async |_, _| Ok("x".repeat(40_000).into()));
    run_with(config().tool(dump), async |chat| {
        chat.mock.configure(|world| world.context_limit = Some(2_000));
        chat.say("Go", [Reply::call("dump", json!({})), Reply::text("Big")])
            .await
            .assert_done("Big");
        assert!(chat.context()[2].contains("The tool ran, but its result"));
        assert!(chat.notices()[0].starts_with("The result of dump did not fit"));
        assert_eq!(chat.transcript()[1].tool_calls[0].output, "x".repeat(40_000));
    });
}

#[scenario(gemini)]
fn an_attachment_from_a_tool_that_the_api_rejects_is_replaced() {
    let zip = tool("zip", async |_, context| {
        context.attach(Media::inline("application/zip", b"PK\x03\x04\0"));
        Ok(json!("zipped"))
    });
    run_with(config().tool(zip), async |chat| {
        chat.say("Go", [Reply::call("zip", json!({})), Reply::text("Done")])
            .await
            .assert_done("Done");
        assert!(
            chat.context()[2].starts_with(r#"user: zip={"output":"zipped","note":"[An attachment"#)
        );
    });
}

#[scenario]
fn too_much_media_is_replaced_from_the_oldest() {
    run(async |chat| {
        chat.mock.configure(|world| world.size_limit = 10_000);
        for text in ["A", "B", "C"] {
            chat.exchange(with(text, "image/png"), "Seen").await;
        }
        let prompts: Vec<_> = chat.context().into_iter().step_by(2).collect();
        let first = "user: A [An attachment was removed here, because the request was too large.]";
        assert_eq!(prompts, [first, "user: B <image/png>", "user: C <image/png>"]);
        assert_eq!(chat.notices().len(), 1);
    });
}

#[scenario(gemini)]
fn a_rejected_record_of_a_built_in_tool_is_left_out_for_the_model_only() {
    run_with(config().builtin_tool(BuiltinTool::CodeExecution), async |chat| {
        let code = match protocol() {
            Protocol::Interactions => {
                json!({"type": "code_execution_call", "id": "c", "arguments": {}})
            }
            _ => json!({"executableCode": {"language": "PYTHON", "code": "print(2)"}}),
        };
        chat.say("Add", [Reply::parts([code.clone(), json!({"text": "2"})])]).await;
        let rejection = Reply::api_error(400, "Request contains an invalid argument.");
        chat.refuse(code.get("type").map_or("print(2)", |_| "code_execution_call"), rejection);
        chat.say("More", []).await.assert_done("OK");
        assert!(chat.notices()[0].contains("built-in tools"));
        assert_eq!(chat.transcript()[1].other, [code]);
        assert_eq!(chat.next_contents().await[1]["parts"], json!([{"text": "2"}]));
    });
}

#[scenario]
fn an_exchange_that_a_filter_stopped_does_not_block_every_later_message() {
    run(async |chat| {
        let stopped = Reply::stream().text("Half").finish("PROHIBITED_CONTENT").end();
        chat.say("Bad", [stopped])
            .await
            .assert_error(ErrorKind::Blocked, block_reason("PROHIBITED_CONTENT"));
        let blocked = blocked_prompt("OTHER");
        chat.say("Good", [blocked, Reply::text("Nice")]).await.assert_done("Nice");
        assert_eq!(chat.next_context().await, ["user: Good", "model: Nice"]);
    });
}

#[test]
fn the_dummy_signature_gets_one_try() {
    run_with(generate_content().tool(echo()), async |chat| {
        chat.say("Go", [Reply::call("echo", json!({})), Reply::text("Done")]).await;
        let refusal = || Reply::api_error(400, "Corrupted thought signature.");
        let turn = chat.say("More", [refusal(), refusal()]).await;
        turn.assert_error(ErrorKind::Rejected, "thought signature");
        assert_eq!(turn.json("retry").len(), 1);
        assert_eq!(chat.next_context().await.last().unwrap(), "user: More");
    });
}

#[scenario]
fn a_result_that_a_filter_blocks_is_left_out() {
    run_with(config().tool(echo()), async |chat| {
        let blocked = blocked_prompt("SAFETY");
        let replies = [Reply::call("echo", json!({"value": "Bad"})), blocked];
        chat.say("Go", replies).await.assert_error(ErrorKind::Blocked, block_reason("SAFETY"));
        let context = chat.next_context().await;
        assert!(context.last().unwrap().contains("a safety filter blocked it"), "{context:?}");
    });
}

#[scenario]
fn a_rejected_trigger_is_left_out() {
    run(async |chat| {
        chat.exchange("Hi", "Hello").await;
        chat.refuse("Bad", Reply::api_error(400, "Request contains an invalid argument."));
        chat.send_trigger("Bad".into()).await.unwrap();
        chat.wait_for_idle().await.unwrap();
        assert_eq!(chat.next_context().await, ["user: Hi", "model: Hello"]);
    });
}
