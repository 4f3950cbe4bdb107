mod decisions;
mod http;
mod interactions;
mod limits;
mod others;
mod recorded;
mod replies;
mod rules;

use futures_util::TryStreamExt;
use serde_json::{Value, json};

use crate::{Chunks, Mock, Reply};

const KEY: [(&str, &str); 1] = [("x-goog-api-key", "key")];
/// The headers that chat completions and Messages need.
const OTHER_HEADERS: [(&str, &str); 2] =
    [("authorization", "Bearer key"), ("anthropic-version", "2023-06-01")];
const STREAM: &str = "/v1beta/models/gemini-helium:streamGenerateContent?alt=sse";

fn unary(model: &str) -> String {
    format!("/v1beta/models/{model}:generateContent")
}

fn hello() -> Value {
    json!({"contents": [user(json!({"text": "Hello"}))]})
}

/// [`hello`] with these fields set.
fn with(fields: Value) -> Value {
    let mut body = hello();
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body
}

fn set(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn user(parts: Value) -> Value {
    content("user", parts)
}

fn model(parts: Value) -> Value {
    content("model", parts)
}

fn content(role: &str, parts: Value) -> Value {
    json!({"role": role, "parts": if parts.is_array() { parts } else { json!([parts]) }})
}

/// A mock that answers every request that it accepts.
fn obliging() -> Mock {
    let mock = Mock::new();
    mock.respond_with(|_| Reply::text("Hi"));
    mock.decide_with(|_| Reply::noul(0.9));
    mock
}

async fn stream(mock: &Mock) -> Chunks {
    let (status, chunks) = mock.respond(STREAM, &KEY, hello().to_string()).await;
    assert_eq!(status, 200);
    chunks
}

async fn post(mock: &Mock, path: &str, body: &Value) -> (u16, Value) {
    let (status, chunks) = mock.respond(path, &KEY, body.to_string()).await;
    (status, read_json(chunks).await)
}

async fn read_json(chunks: Chunks) -> Value {
    serde_json::from_slice(&chunks.try_concat().await.unwrap()).unwrap()
}

/// Checks that `good` is answered and that `bad` is a violation whose message holds `message`.
async fn check_rule(mock: &Mock, path: &str, message: &str, good: &Value, bad: &Value) {
    let (status, body) = post(mock, path, good).await;
    assert_eq!(status, 200, "{message}: refused {good} with {body}");
    let (status, body) = post(mock, path, bad).await;
    assert_eq!(status, 400, "{message}: accepted {bad}");
    let said = body["error"]["message"].as_str().unwrap();
    assert!(said.contains(message), "{message}: refused {bad} with {said}");
    assert_eq!(mock.violations(), [said]);
}
