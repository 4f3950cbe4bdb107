//! The rules of chat completions and Messages. Each case spoils one place of a good request.

use super::*;

const CHAT: &str = "/v1/chat/completions";
const MESSAGES: &str = "/v1/messages";

async fn status(mock: &Mock, path: &str, body: &Value) -> u16 {
    mock.respond(path, &OTHER_HEADERS, body.to_string()).await.0
}

/// A mock that has issued a signature and a call id on each protocol.
async fn after_a_call_on_each_protocol() -> Mock {
    let mock = obliging();
    let first = json!({"model": "m", "stream": true, "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]});
    for (path, body) in [(CHAT, &first), (MESSAGES, &first), (STREAM, &hello())] {
        mock.push(Reply::stream().thought("Hm").call("f", json!({})).stop());
        assert_eq!(status(&mock, path, body).await, 200);
    }
    mock
}

/// Each case is a JSON pointer into `good`, a value to put there, and part of the expected message.
async fn check(path: &str, good: &Value, cases: Value) {
    for case in cases.as_array().unwrap() {
        let (mock, mut bad) = (after_a_call_on_each_protocol().await, good.clone());
        assert_eq!(status(&mock, path, good).await, 200, "{:?}", mock.violations());
        let (parent, key) = case[0].as_str().unwrap().rsplit_once('/').unwrap();
        let parent = bad.pointer_mut(parent).unwrap();
        match key.parse::<usize>() {
            Ok(index) => parent[index] = case[1].clone(),
            Err(_) => parent[key] = case[1].clone(),
        }
        assert_eq!(status(&mock, path, &bad).await, 400, "{case}");
        let said = mock.violations().concat();
        assert!(said.contains(case[2].as_str().unwrap()), "{case}: {said}");
    }
}

#[tokio::test]
async fn chat_completions_refuses_what_openai_does() {
    let call = json!({"id": "call_000001", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    let good = json!({
        "model": "m",
        "stream": true,
        "tools": [{"type": "function", "function": {"name": "f", "parameters": {"type": "object", "properties": {}}}}],
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "tool_calls": [call], "reasoning_details": [{"data": "sealed_000002"}]},
            {"role": "tool", "tool_call_id": "call_000001", "content": "1"},
        ],
    });
    let strict = json!({"name": "a", "strict": true, "schema": {"type": "object"}});
    let cases = json!([
        ["/contents", [], "contents: Extra inputs"],
        ["/top_logprobs", 3, "logprobs must be true"],
        ["/response_format", {"type": "json_schema", "json_schema": strict}, "strict mode"],
        ["/tools/0/function/name", "a.b", "should match pattern"],
        ["/tools/0/function/parameters", {"type": "object"}, "missing properties"],
        ["/messages/0", {"role": "assistant", "content": ""}, "expected a string or parts"],
        ["/messages/1/thoughtSignature", "s", "Extra inputs"],
        ["/messages/1/reasoning_details/0/data", "signed_000004", "could not be verified"],
        ["/messages/1/tool_calls", [call, call], "Duplicate"],
        ["/messages/1/tool_calls/0/id", "x".repeat(41), "1 to 40"],
        ["/messages/1/tool_calls/0/id", "toolu_000003", "another provider's"],
        ["/messages/1/tool_calls/0/id", "fc000005", "another provider's"],
        ["/messages/1/tool_calls/0/function/arguments", {}, "a string of JSON"],
        ["/messages/2", {"role": "user", "content": "Hi"}, "did not have response messages"],
        ["/messages/2/tool_call_id", "other", "must be a response"],
        ["/messages/2/content", [{"type": "image_url", "image_url": {}}], "cannot hold"],
    ]);
    check(CHAT, &good, cases).await;
}

#[tokio::test]
async fn messages_refuses_what_anthropic_does() {
    let thought = json!({"type": "thinking", "thinking": "Hm", "signature": "signed_000004"});
    let call = json!({"type": "tool_use", "id": "toolu_000003", "name": "f", "input": {}});
    let result = json!({"type": "tool_result", "tool_use_id": "toolu_000003"});
    let good = json!({
        "model": "m",
        "stream": true,
        "max_tokens": 2_000,
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [thought, call]},
            {"role": "user", "content": [result]},
        ],
    });
    let cases = json!([
        ["/stream_options", {}, "stream_options: Extra inputs"],
        ["/max_tokens", null, "max_tokens: Field required"],
        ["/thinking", {"type": "enabled", "budget_tokens": 2_000}, "less than `max_tokens`"],
        ["/output_config", {"effort": "minimal"}, "output_config.effort"],
        ["/output_config", {"format": {"schema": {"type": "number", "maximum": 1}}}, "bounds"],
        ["/messages/0/role", "system", "'user' or 'assistant'"],
        ["/messages/0/content", " \n", "non-whitespace"],
        ["/messages/0/content", [], "non-empty content"],
        ["/messages/0/content", [result], "unexpected `tool_use_id`"],
        ["/messages/1/content", [thought], "final block"],
        ["/messages/1/content/0/thinking", "Hm!", "Invalid `signature`"],
        ["/messages/1/content/0/signature", null, "Invalid `signature`"],
        ["/messages/1/content/0/signature", "sealed_000002", "Invalid `signature`"],
        ["/messages/1/content/1/id", "a:b", "should match pattern"],
        ["/messages/1/content/1/id", "call_000001", "another provider's"],
        ["/messages/2/content", [{"type": "text", "text": "Hi"}, result], "immediately after"],
        ["/messages/2/content/0/is_error", true, "cannot be empty"],
        ["/messages/2/role", "assistant", "prefill"],
    ]);
    check(MESSAGES, &good, cases).await;

    // Changing what came before a signature matters only with `bind_signatures`.
    let (mock, mut moved) = (after_a_call_on_each_protocol().await, good.clone());
    moved["messages"][0]["content"] = "A summary".into();
    assert_eq!(status(&mock, MESSAGES, &moved).await, 200);
    mock.configure(|settings| settings.bind_signatures = true);
    assert_eq!(status(&mock, MESSAGES, &good).await, 200);
    assert_eq!((status(&mock, MESSAGES, &moved).await, mock.violations().len()), (400, 0));
}

#[tokio::test]
async fn a_header_of_another_api_or_a_missing_version_is_a_violation() {
    for (path, header, words) in [
        (CHAT, "x-api-key", "another API's"),
        (CHAT, "x-goog-api-key", "another API's"),
        (MESSAGES, "x-goog-api-key", "another API's"),
        (STREAM, "x-api-key", "another API's"),
        (MESSAGES, "x-api-key", "anthropic-version"),
    ] {
        let (mock, body) = (obliging(), json!({"model": "m", "stream": true}));
        assert_eq!(mock.respond(path, &[(header, "key")], body.to_string()).await.0, 400);
        assert!(mock.violations()[0].contains(words), "{:?}", mock.violations());
    }
}

#[tokio::test]
async fn vertex_takes_no_call_ids() {
    let call = json!({"functionCall": {"name": "f"}, "thoughtSignature": "skip_thought_signature_validator"});
    let result = json!({"functionResponse": {"name": "f", "response": {}}});
    let good = json!({"contents": [user(json!({"text": "Hi"})), model(call), user(result)]});
    let mut bad = good.clone();
    bad["contents"][1]["parts"][0]["functionCall"]["id"] = "a".into();
    bad["contents"][2]["parts"][0]["functionResponse"]["id"] = "a".into();
    let path = "/v1/projects/p/locations/us/publishers/google/models/gemini-helium:generateContent";
    check_rule(&obliging(), path, "Unknown name \"id\"", &good, &bad).await;
}
