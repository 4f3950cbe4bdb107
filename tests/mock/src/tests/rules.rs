//! A good and a bad request for each rule.

use super::*;

/// Part of the expected message, a request that passes, and one that does not.
type Rule = (&'static str, Value, Value);

/// Checks each rule on a mock that has issued `SIG`, and the parallel calls `a` and `b`.
async fn check(rules: impl IntoIterator<Item = Rule>) {
    for (message, good, bad) in rules {
        let mock = obliging();
        mock.push(Reply::parts([signed(call("a"), "SIG"), call("b")]));
        drop(stream(&mock).await);
        check_rule(&mock, &unary("gemini-helium"), message, &good, &bad).await;
    }
}

/// Builds rules whose two requests differ only in what is passed to `request`.
fn vary<const N: usize>(request: impl Fn(Value) -> Value, rules: [Rule; N]) -> [Rule; N] {
    rules.map(|(message, good, bad)| (message, request(good), request(bad)))
}

macro_rules! rules {
    ($($message:literal: $good:tt => $bad:tt;)+) => { [$(($message, json!($good), json!($bad))),+] };
}

fn call(id: &str) -> Value {
    json!({"functionCall": {"id": id, "name": "f", "args": {}}})
}

fn result(id: &str) -> Value {
    json!({"functionResponse": {"id": id, "name": "f", "response": {}}})
}

fn signed(mut part: Value, signature: &str) -> Value {
    part["thoughtSignature"] = signature.into();
    part
}

fn history(contents: Value) -> Value {
    json!({"contents": contents})
}

fn ask() -> Value {
    user(json!({"text": "Hello"}))
}

#[tokio::test]
async fn the_order_of_contents_is_checked() {
    let (ask, said) = (ask(), model(json!({"text": "Hi"})));
    let (a, bare_a) = (model(signed(call("a"), "SIG")), model(call("a")));
    let b = model(signed(call("b"), "SIG"));
    let ab = model(json!([signed(call("a"), "SIG"), call("b")]));
    let (ra, rb) = (user(result("a")), user(result("b")));
    let rab = user(json!([result("a"), result("b")]));
    let rba = user(json!([result("b"), result("a")]));
    let ra_and_text = user(json!([result("a"), {"text": "Also"}]));
    let rules = rules! {
        "contents is not specified": [ask, ask] => [];
        "valid role": [{"parts": [{"text": "a"}]}] => [content("tool", json!({"text": "a"}))];
        "contents.parts must not be empty": [ask] => [user(json!([]))];
        "ending with a model turn": [ask, said, ask] => [ask, said];
        "missing a thought_signature": [ask, a, ra] => [ask, bare_a, ra];
        "missing a thought_signature": [ask, bare_a, ra, ask] => [ask, bare_a, ra_and_text];
        "missing a thought_signature": [ask, a, ra, a, ra] => [ask, a, ra, bare_a, ra];
        "number of function response parts": [ask, ab, rab] => [ask, ab, ra];
        "number of function response parts": [ask, a, ra] => [ask, a, rab];
        "number of function response parts": [ask, ab, rab] => [ask, ab, ra, rb];
        "number of function response parts": [ask, a, ra, ask] => [ask, a, ask];
        "function_response.id": [ask, ab, rab] => [ask, ab, rba];
        "in one content": [ask, ab, rab, ask] => [ask, a, ra, b, rb, ask];
        "function call turn comes immediately after": [ask, a, ra] => [a, ra];
        "function call turn comes immediately after": [ask, said, ask, a, ra] => [ask, said, a, ra];
        "function response turn comes immediately after": [ask, a, ra] => [ask, said, ra];
    };
    check(vary(history, rules)).await;
}

#[tokio::test]
async fn user_parts_are_checked() {
    let rules = rules! {
        "required oneof field 'data'": {"text": "a"} => {};
        "required oneof field 'data'": {"text": " a"} => {"text": " \n"};
        "Unknown name \"hologram\"": {"text": "a", "thought": false} => {"hologram": {}};
        "'data' is already set": {"text": "a", "fileData": null} => {"text": "a", "fileData": {}};
        "must have the role 'model'": {"text": "a"} => (call("a"));
        "file_uri must be set": {"file_data": {"file_uri": "u"}} => {"fileData": {}};
        "mime_type must be set": {"inlineData": {"mimeType": "image/png", "data": "AA"}}
            => {"inlineData": {"data": "AA"}};
        "Base64 decoding failed": {"inlineData": {"mimeType": "image/png", "data": "+/8="}}
            => {"inlineData": {"mimeType": "image/png", "data": "data:image/png;base64,AA"}};
    };
    check(vary(|part| history(json!([user(part)])), rules)).await;
}

#[tokio::test]
async fn model_parts_are_checked() {
    let rules = rules! {
        "required oneof field": {"text": "", "thoughtSignature": "SIG"} => {"text": ""};
        "required oneof field": {"hologram": {}} => {"thoughtSignature": "SIG"};
        "must have the role 'user'": {"text": "a", "mood": 1} => (result("a"));
        "Corrupted thought signature": {"text": "a", "thoughtSignature": "SIG"}
            => {"text": "a", "thoughtSignature": "SIG="};
    };
    check(vary(|part| history(json!([ask(), model(part), ask()])), rules)).await;
}

#[tokio::test]
async fn calls_and_results_are_checked() {
    let rules = rules! {
        "Corrupted": "skip_thought_signature_validator" => "skip";
        "Corrupted": "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv" => "c2tpcA==";
    };
    let exchange = |call, result| history(json!([ask(), model(call), user(result)]));
    check(vary(|s| exchange(signed(call("a"), s.as_str().unwrap()), result("a")), rules)).await;

    let by_id = |id: &str| exchange(signed(call(id), "SIG"), result(id));
    check([("was not issued", by_id("b"), by_id("c"))]).await;

    let image = json!({"inlineData": {"mimeType": "image/png", "data": "AA", "displayName": "i"}});
    let rules = rules! {
        "function_response.name: Name cannot be empty": {} => {"name": ""};
        "function_response.name \"g\"": {} => {"name": "g"};
        "function_response.id \"\"": {} => {"id": null};
        "google.protobuf.Struct": {"response": {"output": [1]}} => {"response": [1]};
        "does not match to a display_name": {"response": {"a": "{\"$ref\":1}"}}
            => {"response": {"a": [{"$ref": "#/b"}]}};
        "does not match to a display_name": {"response": {"$ref": "i"}, "parts": [image]}
            => {"response": {"$ref": "j"}, "parts": [image]};
        "Unknown name \"text\"": {"parts": [image]} => {"parts": [{"text": "a"}]};
    };
    let changed_result = |changes: Value| {
        let mut part = result("a");
        let fields = part["functionResponse"].as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        exchange(signed(call("a"), "SIG"), part)
    };
    check(vary(changed_result, rules)).await;
}

#[tokio::test]
async fn function_declarations_are_checked() {
    let closed = json!({"type": "object", "properties": {"a": {"const": 1}}});
    let object = json!({"type": "object"});
    let rules = rules! {
        "Invalid function name": [{"name": "_a.b:c-1"}] => [{"name": "1a"}];
        "Invalid function name": [{"name": "a_b"}] => [{"name": "a b"}];
        "Invalid function name": [{"name": "a".repeat(128)}] => [{"name": "a".repeat(129)}];
        "Duplicate function": [{"name": "a"}, {"name": "b"}] => [{"name": "a"}, {"name": "a"}];
        "Unknown name \"const\"": [{"name": "a", "parametersJsonSchema": closed}]
            => [{"name": "a", "parameters": closed}];
        "mutually exclusive": [{"name": "a", "parameters": object}]
            => [{"name": "a", "parameters": object, "parametersJsonSchema": object}];
        "of type object": [{"name": "a", "parametersJsonSchema": object}]
            => [{"name": "a", "parametersJsonSchema": {"type": "string"}}];
    };
    check(vary(|list| with(json!({"tools": [{"functionDeclarations": list}]})), rules)).await;
}

#[tokio::test]
async fn top_level_fields_are_checked() {
    let (f, search) =
        (json!({"functionDeclarations": [{"name": "f"}]}), json!({"googleSearch": {}}));
    let mode = |mode| json!({"functionCallingConfig": {"mode": mode}});
    let only = |mode, name| json!({"functionCallingConfig": {"mode": mode, "allowedFunctionNames": [name]}});
    let rules = rules! {
        "Unknown name \"system\"": {"system_instruction": {"parts": [{"text": "a"}]}}
            => {"system": "a"};
        "system_instruction.parts[0].data": {"systemInstruction": null}
            => {"systemInstruction": {"parts": [{"text": ""}]}};
        "Unknown name \"search\"": {"tools": [search]} => {"tools": [{"search": {}}]};
        "include_server_side_tool_invocations":
            {"tools": [f, search], "toolConfig": {"includeServerSideToolInvocations": true}}
            => {"tools": [f, search]};
        "without function_declarations": {"tools": [f], "toolConfig": mode("NONE")}
            => {"tools": [search], "toolConfig": mode("NONE")};
        "function_calling_config.mode": {"tools": [f], "toolConfig": mode("VALIDATED")}
            => {"tools": [f], "toolConfig": mode("REQUIRED")};
        "only when function calling mode": {"tools": [f], "toolConfig": only("ANY", "f")}
            => {"tools": [f], "toolConfig": only("AUTO", "f")};
        "must be a subset": {"tools": [f], "toolConfig": only("ANY", "f")}
            => {"tools": [f], "toolConfig": only("ANY", "g")};
        "Invalid continuation token": {} => {"continuationToken": "t"};
    };
    check(vary(with, rules)).await;
}

#[tokio::test]
async fn the_generation_config_is_checked() {
    let schema =
        |schema| json!({"responseMimeType": "application/json", "responseJsonSchema": schema});
    let rules = rules! {
        "Unknown name \"maxTokens\"": {"maxOutputTokens": 5} => {"maxTokens": 5};
        "must be positive": {"maxOutputTokens": 1} => {"maxOutputTokens": 0};
        "temperature is not supported": {"temperature": null} => {"temperature": 1};
        "topP is not supported": {} => {"top_p": 1};
        "topK is not supported": {} => {"topK": 1};
        "Multiple candidates": {} => {"candidateCount": 2};
        "Penalty is not enabled": {} => {"presencePenalty": 1};
        "Penalty is not enabled": {} => {"frequencyPenalty": 1};
        "thinking_level": {"thinkingConfig": {"thinkingLevel": "XHIGH"}}
            => {"thinkingConfig": {"thinkingLevel": "max"}};
        "only one of thinking budget": {"thinkingConfig": {"thinkingBudget": 9}}
            => {"thinkingConfig": {"thinkingBudget": 9, "thinkingLevel": "low"}};
        "application/json": (schema(json!({}))) => {"responseJsonSchema": {}};
        "a schema with $ref": (schema(json!({"$ref": "#/$defs/a", "$defs": {"a": {}}})))
            => (schema(json!({"items": {"$ref": "#", "description": "a"}})));
    };
    check(vary(|config| with(json!({"generationConfig": config})), rules)).await;
}

#[tokio::test]
async fn older_models_take_prefill_and_sampling() {
    let body = json!({
        "contents": [ask(), model(json!({"text": "Well,"}))],
        "generationConfig": {"temperature": 0},
    });
    assert_eq!(post(&obliging(), &unary("gemini-pro-latest"), &body).await.0, 200);
    assert_eq!(post(&obliging(), &unary("gemini-flash-latest"), &body).await.0, 400);
}

#[tokio::test]
async fn a_continuation_repeats_the_request() {
    let (mock, path) = (obliging(), unary("gemini-helium"));
    mock.push(Reply::stream().text("a").finish("CONTINUATION"));
    let (_, first) = post(&mock, &path, &hello()).await;
    let good = with(json!({"continuationToken": first["candidates"][0]["continuationToken"]}));
    let mut bad = good.clone();
    bad["contents"] = json!([ask(), ask()]);
    check_rule(&mock, &path, "does not match", &good, &bad).await;
}

#[tokio::test]
async fn signatures_and_ids_in_split_raw_bytes_count_as_issued() {
    let mock = obliging();
    let raw = Reply::stream().raw(r#"{"functionCall" : {"id":"r"}, "thoughtSig"#);
    mock.push(raw.raw(r#"nature": "R\u003d""#));
    drop(stream(&mock).await);
    let body = |s| history(json!([ask(), model(signed(call("r"), s)), user(result("r"))]));
    check_rule(&mock, &unary("gemini-helium"), "Corrupted", &body("R="), &body("R")).await;
}

#[tokio::test]
async fn a_wrong_path_or_body_is_a_violation() {
    let mock = obliging();
    assert_eq!(post(&mock, &unary("models/gemini-helium"), &hello()).await.0, 404);
    assert_eq!(post(&mock, STREAM.trim_end_matches("?alt=sse"), &hello()).await.0, 404);
    assert_eq!(mock.respond(STREAM, &KEY, "{").await.0, 400);
    assert_eq!(mock.violations().len(), 3);
}
