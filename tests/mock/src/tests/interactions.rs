//! The Interactions route: its own rules, those that it shares, and its events.

use super::*;

const PATH: &str = "/v1beta/interactions";
/// `skip_thought_signature_validator` in base64, which passes for any signature.
const DUMMY: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

fn said(block: Value) -> Value {
    json!({"type": "user_input", "content": [block]})
}

fn hi() -> Value {
    said(json!({"type": "text", "text": "Hi"}))
}

fn input(steps: impl IntoIterator<Item = Value>) -> Value {
    json!({"model": "gemini-helium", "store": false, "input": Value::from_iter(steps)})
}

fn call() -> Value {
    json!({"type": "function_call", "id": "c", "name": "f", "arguments": {}, "signature": DUMMY})
}

fn result() -> Value {
    json!({"type": "function_result", "call_id": "c", "name": "f", "result": "ok"})
}

#[tokio::test]
async fn each_rule_refuses_what_breaks_it_and_nothing_else() {
    let good = input([hi(), call(), result()]);
    let top = |key, value| set(good.clone(), key, value);
    let with_call = |key, value| input([hi(), set(call(), key, value), result()]);
    let with_result = |key, value| input([hi(), call(), set(result(), key, value)]);
    let answer = json!({"type": "model_output", "content": [{"type": "text", "text": "Yes"}]});
    let pdf = json!({"type": "image", "mime_type": "application/pdf", "data": "AA=="});
    let function = json!({"type": "function", "name": "two words"});
    for (message, bad) in [
        ("store must be false", top("store", Value::Null)),
        ("store must be false", top("previous_interaction_id", json!("v1"))),
        ("model is required", top("model", Value::Null)),
        ("Unknown parameter 'generationConfig'", top("generationConfig", json!({}))),
        ("Unknown parameter 'top_k'", top("generation_config", json!({"top_k": 1}))),
        ("thinking_level", top("generation_config", json!({"thinking_level": "LOW"}))),
        ("temperature is not supported", top("generation_config", json!({"temperature": 0}))),
        ("must be a string", top("system_instruction", json!({"parts": []}))),
        ("response_format.type", top("response_format", json!({"schema": {}}))),
        ("unknown type", top("tools", json!([{"googleSearch": {}}]))),
        ("Invalid function name", top("tools", json!([function]))),
        ("Invalid continuation token", top("continuation_token", json!("made up"))),
        ("text is required", input([said(json!({"type": "text", "text": " "}))])),
        ("does not go with", input([said(pdf)])),
        ("ending with a model turn", input([hi(), answer])),
        ("signature is required", input([hi(), json!({"type": "thought"}), hi()])),
        ("missing a thought_signature", with_call("signature", Value::Null)),
        ("Corrupted", with_call("signature", json!("bWFkZSB1cA=="))),
        ("Unknown parameter 'thoughtSignature'", with_call("thoughtSignature", json!(DUMMY))),
        ("id is required", with_call("id", Value::Null)),
        ("must be an object", with_call("arguments", json!("{}"))),
        ("does not match", with_result("call_id", json!("other"))),
        ("must be text, an object or content", with_result("result", json!(1))),
        ("unknown type", with_result("result", json!([1]))),
        ("display_name", with_result("result", json!({"$ref": "#/a"}))),
        ("number of function response parts", input([hi(), call(), hi()])),
        ("immediately after a function call", input([hi(), result()])),
    ] {
        check_rule(&obliging(), PATH, message, &good, &bad).await;
    }
}

#[tokio::test]
async fn a_call_is_accepted_back_only_with_the_thought_that_signed_it() {
    let mock = obliging();
    mock.push(Reply::call("f", json!({"a": 1})));
    let (_, reply) = post(&mock, PATH, &input([hi()])).await;
    assert_eq!(reply["status"], "requires_action");
    let [thought, call] = &reply["steps"].as_array().unwrap()[..] else { panic!("{reply}") };
    assert_eq!(call["arguments"], json!({"a": 1}));

    let result = set(result(), "call_id", call["id"].clone());
    let whole = input([hi(), thought.clone(), call.clone(), result.clone()]);
    let without = input([hi(), call.clone(), result]);
    check_rule(&mock, PATH, "missing a thought_signature", &whole, &without).await;
}

#[tokio::test]
async fn a_script_streams_as_named_events() {
    let mock = Mock::new();
    mock.push(Reply::stream().thought("Hm").text("Hi").finish("MAX_TOKENS").usage(3, 2));
    let body = set(input([hi()]), "stream", true.into());
    let (_, chunks) = mock.respond(PATH, &KEY, body.to_string()).await;
    let stream = String::from_utf8(chunks.try_concat().await.unwrap()).unwrap();

    let frames = stream.strip_suffix("event: done\ndata: [DONE]\n\n").unwrap();
    let lines = frames.split_terminator("\n\n").map(|frame| {
        let (name, data) = frame.strip_prefix("event: ").unwrap().split_once("\ndata: ").unwrap();
        let event: Value = serde_json::from_str(data).unwrap();
        assert_eq!(event["event_type"], name);
        let details =
            [&event["step"]["type"], &event["delta"]["type"], &event["interaction"]["status"]];
        format!("{name} {}", details.iter().find_map(|detail| detail.as_str()).unwrap_or("-"))
    });
    let expected = [
        "interaction.created in_progress",
        "step.start thought",
        "step.delta thought_summary",
        "step.delta thought_signature",
        "step.stop -",
        "step.start model_output",
        "step.delta text",
        "step.stop -",
        "interaction.completed incomplete",
    ];
    assert_eq!(lines.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn errors_have_string_codes_but_a_bad_key_comes_in_an_array() {
    let mock = Mock::new();
    mock.push(Reply::api_error(503, "Busy"));
    let busy = json!({"error": {"code": "service_unavailable", "message": "Busy"}});
    assert_eq!(post(&mock, PATH, &input([hi()])).await, (503, busy));

    mock.configure(|settings| settings.required_key = Some("another".into()));
    let (_, body) = post(&mock, PATH, &input([hi()])).await;
    assert_eq!(body[0]["error"]["details"][0]["reason"], "API_KEY_INVALID");
}
