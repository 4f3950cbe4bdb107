//! What the model said goes back to it as it came.

use crate::support::*;

fn model(parts: Value) -> Value {
    json!({"role": "model", "parts": parts})
}

#[test]
fn a_signed_empty_part_goes_back_as_it_came() {
    run_with(generate_content(), async |chat| {
        let signed = json!({"text": "", "thoughtSignature": "c2ln"});
        chat.say("Hi", [Reply::parts([json!({"text": "Hello"}), signed.clone()])]).await;
        assert_eq!(chat.next_contents().await[1], model(json!([{"text": "Hello"}, signed])));
    });
}

#[test]
fn parallel_calls_without_ids_go_back_as_one_content_and_their_results_as_another() {
    run_with(generate_content().tool(echo()), async |chat| {
        let calls = [
            json!({"functionCall": {"name": "echo", "args": {"value": 1}}, "thoughtSignature": "c2ln"}),
            json!({"functionCall": {"name": "echo", "args": {"value": 2}}}),
        ];
        let reply = Reply::stream().part(calls[0].clone()).part(calls[1].clone()).finish("STOP");
        chat.say("Go", [reply.end(), Reply::text("Done")]).await.assert_done("Done");

        let result = |n| json!({"functionResponse": {"name": "echo", "response": {"output": n}}});
        assert_eq!(
            chat.last_request().json["contents"].as_array().unwrap()[1..],
            [model(json!(calls)), json!({"role": "user", "parts": [result(1), result(2)]})]
        );
        let [first, second] = &chat.transcript()[1].tool_calls[..] else { panic!("two calls") };
        assert_eq!([&first.args["value"], &first.output], [1, 1]);
        assert_eq!([&second.args["value"], &second.output], [2, 2]);
        assert!(!first.id.is_empty() && first.id != second.id);
    });
}

#[scenario(gemini)]
fn an_id_that_the_api_gives_twice_goes_back_to_it_but_names_only_one_call() {
    run_with(config().tool(echo()), async |chat| {
        let call = json!({"id": "same", "name": "echo", "args": {}});
        let reply = Reply::parts([json!({"functionCall": call, "thoughtSignature": AUTO})]);
        let turn = chat.say("Go", [reply.clone(), reply, Reply::text("Done")]).await;
        turn.assert_done("Done");
        assert_ne!(turn.json("tool_call")[0]["id"], turn.json("tool_call")[1]["id"]);
        assert_eq!(
            chat.last_request().generate_content()["contents"][4]["parts"][0]["functionResponse"]["id"],
            "same"
        );
    });
}

#[test]
fn unknown_parts_and_fields_go_back_unchanged() {
    run_with(generate_content(), async |chat| {
        let parts = [
            json!({"hologram": {"depth": 0.1}, "thoughtSignature": "c2ln"}),
            json!({"text": "Look", "mood": ["calm"]}),
            json!({"executableCode": {"language": "PYTHON", "code": "1"}}),
        ];
        let turn = chat.say("Hi", [Reply::parts(parts.clone())]).await;
        assert_eq!(turn.story(), ["start user", "other", "text Look", "other", "end done"]);
        assert_eq!(chat.transcript()[1].other, [parts[0].clone(), parts[2].clone()]);
        assert_eq!(chat.next_contents().await[1], model(json!(parts)));
    });
}

#[scenario(gemini)]
fn an_answer_of_200_chunks_goes_back_as_one_text() {
    run(async |chat| {
        let pieces: Vec<_> = (0..200).map(|n| format!("{n} ")).collect();
        let reply = pieces.iter().fold(Reply::stream(), |reply, piece| reply.text(piece));
        chat.say("Count", [reply.finish("STOP").end()]).await;
        assert_eq!(chat.next_contents().await[1..], [model(json!([{"text": pieces.concat()}]))]);
    });
}

#[test]
fn any_json_that_a_tool_returns_is_accepted() {
    run_with(generate_content().tool(echo()), async |chat| {
        let reference = json!({"items": [{"$ref": "#/a"}]});
        for (value, sent) in [
            (json!("text"), json!("text")),
            (json!(null), json!(null)),
            (json!([1, 2]), json!([1, 2])),
            (reference.clone(), reference.to_string().into()),
        ] {
            let call = Reply::call("echo", json!({"value": value}));
            let turn = chat.say("Go", [call, Reply::text("Done")]).await;
            assert_eq!(turn.results(), [(ToolStatus::Ok, value)]);
            assert_eq!(
                chat.context().pop(),
                Some(format!("user: echo={}", json!({"output": sent})))
            );
        }
    });
}

#[scenario(gemini)]
fn a_schema_with_keywords_beyond_openapi_is_accepted_as_it_is() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {"kind": {"const": "table"}},
        "additionalProperties": false,
    });
    let book = Tool::new("book", "Book", schema.clone(), async |_, _| Ok(()));
    run_with(config().tool(book), async move |chat| {
        chat.exchange("Hi", "Hello").await;
        let declaration =
            json!({"name": "book", "description": "Book", "parametersJsonSchema": schema});
        assert_eq!(
            chat.last_request().generate_content()["tools"],
            json!([{"functionDeclarations": [declaration]}])
        );
    });
}

#[scenario(gemini)]
fn media_travels_in_messages_replies_and_tool_results() {
    let camera = tool("camera", async |_, context| {
        context.attach(Media::inline("image/jpeg", b"shot"));
        Ok(json!("taken"))
    });
    run_with(config().tool(camera), async |chat| {
        let message = Content::from("Look")
            .with(Media::inline("image/png", b"\x89PNG").named("in.png"))
            .with(Media::file("video/mp4", "https://example.com/files/clip"));
        let made = json!({"inlineData": {"mimeType": "image/png", "data": "b3V0"}});
        let replies = [Reply::call("camera", json!({})), Reply::parts([made.clone()])];
        let turn = chat.say(message, replies).await;
        assert_eq!(
            turn.json("media"),
            [json!({"type": "media", "mimeType": "image/png", "data": "b3V0"})]
        );

        let transcript = chat.transcript();
        assert_eq!(transcript[0].media[0].name(), Some("in.png"));
        assert_eq!(transcript[1].tool_calls[0].media, [Media::inline("image/jpeg", b"shot")]);
        assert_eq!(transcript[2].media, [Media::inline("image/png", b"out")]);

        let contents = chat.next_contents().await;
        assert_eq!(
            contents[0]["parts"],
            json!([
                {"text": "Look"},
                {"text": "[Attached file: \"in.png\"]"},
                {"inlineData": {"mimeType": "image/png", "data": "iVBORw=="}},
                {"fileData": {"mimeType": "video/mp4", "fileUri": "https://example.com/files/clip"}},
            ])
        );
        assert_eq!(
            contents[2]["parts"][0]["functionResponse"]["parts"],
            json!([{"inlineData": {"mimeType": "image/jpeg", "data": "c2hvdA=="}}])
        );
        assert_eq!(contents[3], model(json!([made])));
    });
}

#[scenario(gemini)]
fn each_request_extends_the_bytes_of_the_last() {
    let config = config().system("Be brief.").tool(echo()).tool(sleeper(secs(5)));
    run_with(config, async |chat| {
        let call = Reply::call("echo", json!({"value": {"z": 0.1, "a": 1e300}}));
        chat.say("One", [call, Reply::api_error(503, "Busy"), Reply::text("1")]).await;

        let mut steps = chat.subscribe_steps();
        let turn = chat.start("Two", [Reply::call("sleeper", json!({}))]);
        until(&mut steps, "tool_update").await;
        turn.cancel();
        turn.result().await;
        chat.exchange("Three", "3").await;
        until(&mut steps, "result sleeper ok").await;

        chat.reopen().await;
        chat.mock.push(Reply::text("Seen"));
        chat.send_trigger("Four".into()).await.unwrap();
        chat.wait_for_idle().await.unwrap();
        chat.exchange("Five", "5").await;

        let requests = chat.mock.requests();
        assert_eq!(requests.len(), 7);
        for pair in requests.windows(2) {
            assert!(pair[1].body.starts_with(pair[0].body.strip_suffix(b"]}").unwrap()));
        }
    });
}
