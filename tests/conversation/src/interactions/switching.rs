//! A conversation that was begun on one API continues on the other.

use super::*;

async fn switch(chat: &mut Chat, api: Api) {
    chat.config = chat.config.clone().api(api);
    chat.reopen().await;
}

/// A thought, a step of Google's own, text and two calls, of which only the first has an id.
fn busy_reply() -> Reply {
    let call = |value| json!({"name": "echo", "args": {"value": value}});
    let mut named = call("a");
    named["id"] = AUTO.into();
    Reply::parts([
        json!({"text": "Hm", "thought": true}),
        json!({"executableCode": {"language": "PYTHON", "code": "1"}}),
        json!({"text": "Calling", "mood": "calm"}),
        json!({"functionCall": named, "thoughtSignature": AUTO}),
        json!({"functionCall": call("b")}),
    ])
}

/// Leaves a round whose results the model has not seen.
async fn fail_mid_round(chat: &Chat) {
    let turn = chat.say("Go", [busy_reply(), Reply::api_error(402, "No credit")]).await;
    assert_eq!(turn.statuses(), [ToolStatus::Ok; 2]);
}

#[test]
fn a_round_from_generate_content_is_sent_as_text_and_calls_with_a_dummy_signature_and_our_ids() {
    run_with(generate_content().tool(echo()), async |chat| {
        fail_mid_round(chat).await;
        switch(chat, Api::Interactions).await;

        let calls = chat.transcript().remove(1).tool_calls;
        let (a, b) = (&calls[0].id, &calls[1].id);
        assert_eq!(
            replayed(chat).await,
            [
                output([text("Calling")]),
                json!({"type": "function_call", "id": a, "name": "echo", "arguments": {"value": "a"}, "signature": DUMMY}),
                json!({"type": "function_call", "id": b, "name": "echo", "arguments": {"value": "b"}}),
                json!({"type": "function_result", "call_id": a, "name": "echo", "result": "a"}),
                json!({"type": "function_result", "call_id": b, "name": "echo", "result": "b"}),
            ]
        );
    });
}

#[test]
fn a_round_from_interactions_is_sent_as_text_and_calls_with_a_dummy_signature_and_no_ids() {
    run_with(interactions().tool(echo()), async |chat| {
        fail_mid_round(chat).await;
        switch(chat, Api::GenerateContent).await;

        let call = |value| json!({"name": "echo", "args": {"value": value}});
        let result = |v| json!({"functionResponse": {"name": "echo", "response": {"output": v}}});
        let parts = json!([
            {"text": "Calling"},
            {"functionCall": call("a"), "thoughtSignature": "skip_thought_signature_validator"},
            {"functionCall": call("b")},
        ]);
        assert_eq!(
            chat.next_contents().await[1..],
            [
                json!({"role": "model", "parts": parts}),
                json!({"role": "user", "parts": [result("a"), result("b")]}),
            ]
        );
    });
}

#[test]
fn back_on_the_first_api_its_replies_go_as_they_did_before() {
    let apis = [Api::GenerateContent, Api::Interactions];
    for (first, second) in [(apis[0], apis[1]), (apis[1], apis[0])] {
        run_with(config().api(first).tool(echo()), async move |chat| {
            let message = Content::from("Look").with(Media::inline("image/png", b"in"));
            chat.say(message, [busy_reply(), Reply::text("One")]).await.assert_done("One");
            let before = chat.last_request();
            switch(chat, second).await;
            chat.say("Again", [busy_reply(), Reply::text("Two")]).await.assert_done("Two");
            assert_ne!(chat.last_request().path, before.path);
            switch(chat, first).await;

            let round = [
                "model: Calling echo() echo()",
                r#"user: echo={"output":"a"} echo={"output":"b"}"#,
            ];
            let expected = [
                &["user: Look <image/png>"][..],
                &round,
                &["model: One", "user: Again"],
                &round,
                &["model: Two"],
            ];
            assert_eq!(chat.next_context().await, expected.concat());
            assert!(chat.last_request().body.starts_with(before.body.strip_suffix(b"]}").unwrap()));
        });
    }
}
