//! With a response schema, the answer is parsed as JSON and checked against it.

use crate::support::*;

fn dish() -> Value {
    json!({"type": "object", "required": ["const"], "properties": {
        "const": {"const": "soup"}, "price": {"maximum": 20},
    }})
}

#[scenario(gemini)]
fn a_response_schema_gives_parsed_output_or_a_failure() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    run_with(config().response_schema(schema.clone()), async move |chat| {
        let turn = chat.say("A", [Reply::stream().text("{\"n\"").text(":1}").stop().end()]).await;
        assert_eq!(turn.end.output, Some(json!({"n": 1})));
        assert_eq!(
            chat.last_request().generate_content()["generationConfig"],
            json!({"responseMimeType": "application/json", "responseJsonSchema": schema})
        );
        chat.say("B", [Reply::text("One")]).await.assert_error(ErrorKind::BadReply, "not the JSON");
    });
}

#[scenario(gemini)]
fn a_response_type_sends_its_schema_and_the_output_parses_as_that_type() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Party {
        guests: u32,
    }

    run_with(config().response_type::<Party>(), async |chat| {
        let output = chat.say("Hi", [Reply::text(r#"{"guests":4}"#)]).await.end.output.unwrap();
        assert_eq!(serde_json::from_value::<Party>(output).unwrap().guests, 4);
        let request = chat.last_request();
        let schema = &request.generate_content()["generationConfig"]["responseJsonSchema"];
        assert_eq!(schema["properties"]["guests"]["type"], "integer");
        assert_eq!(schema["required"], json!(["guests"]));
        chat.loosen_schema().await;
    });
}

#[scenario(gemini)]
fn a_structured_answer_is_read_out_of_a_fence_and_checked() {
    run_with(config().response_schema(dish()), async |chat| {
        let soup = json!({"const": "soup", "note": "```"});
        for text in ["{}", "```json\n{}\n```\n", "Here:\n```\n{}\n```\nEnjoy!", "````JSON {}````"] {
            let turn = chat.say("Pick", [Reply::text(text.replace("{}", &soup.to_string()))]).await;
            assert_eq!(turn.end.output, Some(soup.clone()), "{text}");
        }
        let dear = Reply::text(r#"{"const": "soup", "price": 99}"#);
        chat.say("Pick", [dear]).await.assert_error(ErrorKind::BadReply, "answer.price");
        let two = Reply::text("```json\n{\"const\": \"soup\"}\n```\nor\n```json\n{}\n```");
        chat.say("Pick", [two]).await.assert_error(ErrorKind::BadReply, "not the JSON");

        let request = chat.last_request().json.to_string();
        assert!(request.contains(r#""properties":{"const":{"enum":["soup"]}"#), "{request}");
        chat.loosen_schema().await;
    });
}

#[scenario(gemini)]
fn a_response_schema_for_one_message_stays_with_it_in_the_queue() {
    run(async |chat| {
        let options = SendOptions::from(IfBusy::Queue);
        let bad = options.clone().response_schema(json!({"maximum": "a"}));
        assert_eq!(error_of(chat.chat_with("Pick", bad)), ErrorKind::InvalidInput);

        let first = chat.start("Hi", ["Hello", r#"{"const": "soup"}"#, "Bye"].map(Reply::text));
        let second = chat.chat_with("Pick", options.clone().response_schema(dish())).unwrap();
        let third = chat.chat_with("Bye", options).unwrap();
        let outputs = [first.result().await, second.result().await, third.result().await];
        assert_eq!(outputs.map(|end| end.output), [None, Some(json!({"const": "soup"})), None]);
        let requests = chat.mock.requests();
        let has_schema = requests.iter().map(|it| it.json.to_string().contains("maximum"));
        assert_eq!(Vec::from_iter(has_schema), [false, true, false]);
    });
}
