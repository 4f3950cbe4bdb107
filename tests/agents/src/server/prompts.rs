//! Prompts, their updates, cancels and bad input.

use tokio::io::AsyncWriteExt;

use super::*;

#[tokio::test]
async fn thoughts_text_and_usage_come_before_the_response() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world
        .mock
        .push(Reply::stream().thought("Hm").text("Hel").hold("rest").text("lo").stop().usage(9, 2));

    let prompt = editor.prompt(&session, "Hi").await;
    editor.wait_for_text("Hel").await;
    assert_eq!(editor.outline(), ["agent_thought_chunk Hm", "agent_message_chunk Hel"]);
    world.mock.release("rest");
    let result = editor.response(prompt).await["result"].clone();

    let updates = editor.updates();
    assert_eq!((updates.len(), &updates[0]["content"]["text"]), (2, &json!("lo")));
    assert_eq!(updates[1], json!({"sessionUpdate": "usage_update", "used": 9, "size": 128_000}));
    assert_eq!(result["stopReason"], "end_turn");
    assert_eq!(result["_meta"]["turnkeep"]["usage"]["outputTokens"], 2);
    let system = &world.mock.requests()[0].json["systemInstruction"]["parts"][0]["text"];
    assert_eq!(*system, json!(world.folder.path()));
    editor.quit().await;
}

#[tokio::test]
async fn every_kind_of_block_reaches_the_model_and_is_replayed() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world.mock.push(Reply::text("Seen."));
    let prompt = json!([
        {"type": "text", "text": "Look"},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "audio", "mimeType": "audio/wav", "data": "BBBB"},
        {"type": "resource", "resource": {"uri": "file:///a.rs", "text": "yes"}},
        {"type": "resource", "resource": {"uri": "file:///empty", "text": ""}},
        {"type": "resource", "resource": {"uri": "file:///b", "mimeType": "application/pdf", "blob": "CCCC"}},
        {"type": "resource_link", "name": "c.rs", "uri": "file:///c.rs"},
    ]);

    editor.call("session/prompt", json!({"sessionId": session, "prompt": prompt})).await;

    let inline = |mime_type, data| json!({"inlineData": {"mimeType": mime_type, "data": data}});
    assert_eq!(
        world.mock.requests()[0].json["contents"][0]["parts"],
        json!([
            {"text": "Look"},
            inline("image/png", "AAAA"),
            inline("audio/wav", "BBBB"),
            {"text": "[Attached file: \"file:///a.rs\"]"},
            inline("text/plain", "eWVz"),
            {"text": "[Attached, and empty: file:///empty]"},
            {"text": "[Attached file: \"file:///b\"]"},
            inline("application/pdf", "CCCC"),
            {"text": "[c.rs](file:///c.rs)"},
        ])
    );
    editor.updates();
    editor.load(&session).await;
    let replayed: Vec<_> =
        editor.updates().iter().map(|update| update["content"].clone()).collect();
    assert_eq!(replayed[1..5], [1, 2, 3, 5].map(|index| prompt[index].clone()));
    editor.quit().await;
}

#[tokio::test]
async fn a_turn_that_is_cut_short_says_how_and_why() {
    let world = World::new().await;
    let (mut editor, session) =
        world.editor(|config| booking(config).rule("book", Rule::Allow).max_rounds(1)).await;

    for (reply, reason, why) in [
        (Reply::stream().text("Once").finish("MAX_TOKENS").into(), "max_tokens", "MAX_TOKENS"),
        (Reply::stream().text("Well").finish("SAFETY").into(), "refusal", "SAFETY"),
        (Reply::call("book", json!({})), "max_turn_requests", "1 rounds"),
    ] {
        world.mock.push(reply);
        assert_eq!(editor.say(&session, "Go").await, reason);
        let outline = editor.outline();
        let is_why = |line: &String| line.starts_with("agent_thought_chunk") && line.contains(why);
        assert!(outline.iter().any(is_why), "{outline:?}");
    }
    editor.quit().await;
}

#[tokio::test]
async fn a_client_that_supports_notices_gets_a_notice_and_not_a_thought() {
    let world = World::new().await;
    let mut editor = Editor::start(&world, world.server(|config| config)).await;
    let capabilities = json!({"session": {"notices": {}}});
    editor
        .call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}))
        .await;
    let session = editor.new_session(json!([])).await;
    world.mock.push(Reply::stream().text("Well").finish("SAFETY"));

    editor.say(&session, "Go").await;

    assert!(editor.outline()[1].starts_with("notice a filter stopped the reply"));
    editor.quit().await;
}

#[tokio::test]
async fn a_failed_turn_is_an_error_and_the_session_goes_on() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world.mock.push(Reply::api_error(404, "No such model"));
    world.mock.push(Reply::text("Here."));

    let prompt = editor.prompt(&session, "Hi").await;
    let error = editor.response(prompt).await["error"].clone();

    assert_eq!((&error["code"], &error["data"]["kind"]), (&json!(-32603), &json!("model")));
    assert!(error["message"].as_str().unwrap().contains("No such model"), "{error}");
    assert_eq!(editor.say(&session, "Again").await, "end_turn");
    editor.quit().await;
}

#[tokio::test]
async fn a_cancel_ends_one_sessions_turn_while_another_runs() {
    let world = World::new().await;
    let (mut editor, slow) = world.editor(|config| config).await;
    let quick = editor.new_session(json!([])).await;
    world.mock.push(Reply::stream().text("Slow").hang());
    world.mock.push(Reply::stream().text("Quick").hold("rest").stop());
    world.mock.push(Reply::text("Back."));

    let slow_prompt = editor.prompt(&slow, "One").await;
    editor.wait_for_text("Slow").await;
    let quick_prompt = editor.prompt(&quick, "Two").await;
    editor.wait_for_text("Quick").await;
    editor.cancel(&slow).await;

    assert_eq!(editor.stop_reason(slow_prompt).await, "cancelled");
    world.mock.release("rest");
    assert_eq!(editor.stop_reason(quick_prompt).await, "end_turn");
    editor.cancel(&slow).await;
    assert_eq!(editor.say(&slow, "Three").await, "end_turn");
    editor.quit().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancel_right_behind_its_prompt_is_not_lost() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world.mock.respond_with(|_| Reply::stream().hang());

    for _ in 0..20 {
        let prompt = editor.prompt(&session, "Hi").await;
        editor.cancel(&session).await;
        assert_eq!(editor.stop_reason(prompt).await, "cancelled");
    }
    editor.quit().await;
}

#[tokio::test]
async fn a_second_prompt_interrupts_the_first() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world.mock.push(Reply::stream().text("Slow").hang());
    world.mock.push(Reply::text("Fine."));
    let first = editor.prompt(&session, "One").await;
    editor.wait_for_text("Slow").await;

    assert_eq!(editor.say(&session, "Two").await, "end_turn");
    assert_eq!(editor.stop_reason(first).await, "cancelled");
    editor.quit().await;
}

#[tokio::test]
async fn bad_input_is_answered_and_the_connection_lives() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world.mock.push(Reply::text("Here."));

    editor.input.write_all(b"\n\xff\xfe not JSON\r\n").await.unwrap();
    let sse = json!([{"type": "sse", "name": "old", "url": "", "headers": []}]);
    for (method, params, code) in [
        ("session/prompt", json!({"sessionId": session, "prompt": []}), -32602),
        ("session/prompt", json!({"sessionId": "nope", "prompt": []}), -32002),
        ("session/prompt", json!({"sessionId": session}), -32602),
        ("session/new", json!({"cwd": ".", "mcpServers": []}), -32602),
        ("session/new", json!({"cwd": world.folder.path(), "mcpServers": sse}), -32602),
        ("session/set_mode", json!({"sessionId": session, "modeId": "yolo"}), -32601),
        ("_vendor/thing", json!({"sessionId": session}), -32601),
    ] {
        assert_eq!(editor.call(method, params.clone()).await["error"]["code"], code, "{params}");
    }
    assert_eq!(editor.say(&session, "Hi").await, "end_turn");
    editor.quit().await;
}

#[tokio::test]
async fn half_an_emoji_does_not_lose_its_prompt() {
    let world = World::new().await;
    let (mut editor, session) = world.editor(|config| config).await;
    world.mock.push(Reply::text("Here."));
    let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": "Cut HALF"}]});
    let prompt = json!({"jsonrpc": "2.0", "id": 99, "method": "session/prompt", "params": params});

    editor.send_as(&prompt.to_string().replace("HALF", r"\ud83d"), prompt).await;

    assert_eq!(editor.stop_reason(99).await, "end_turn");
    assert_eq!(world.mock.requests()[0].json["contents"][0]["parts"][0]["text"], "Cut \u{fffd}");
    editor.quit().await;
}
