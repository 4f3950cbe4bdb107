//! What only chat completions, Messages and Vertex AI have, and what changes between providers.

mod calls;
mod chat_requests;
mod chat_streams;
mod errors;
mod fallback;
mod judge;
mod messages;
mod ollama;
mod settings;
mod switching;
mod vertex;

use crate::support::*;

/// What every signature that the mock issues on Gemini starts with: `opaque` in base64.
const GEMINI_SIGNATURE: &str = "b3BhcXVl";

fn completions() -> Config {
    config_for(Protocol::ChatCompletions)
}

fn anthropic() -> Config {
    config_for(Protocol::Messages)
}

fn without_retries(config: Config) -> Config {
    config.retry(Retry::new().attempts(1))
}

/// A reply of exactly these events.
fn events(events: impl IntoIterator<Item = Value>) -> Reply {
    let framed = events.into_iter().map(|event| format!("data: {event}\n\n"));
    framed.fold(Reply::stream(), |reply, event| reply.raw(event)).end()
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

/// A signed thought and a call of `echo`.
fn thoughtful_call(value: &str) -> Reply {
    Reply::stream().thought("Hm").call("echo", json!({"value": value})).stop().end()
}

/// The messages of the last request.
fn sent(chat: &Chat) -> Vec<Value> {
    chat.last_request().json["messages"].as_array().unwrap().clone()
}

fn body(chat: &Chat) -> String {
    String::from_utf8(chat.last_request().body.clone()).unwrap()
}

#[track_caller]
fn assert_invalid(config: Config, words: &str) {
    let error = config.check().expect_err(words);
    assert_eq!(error.kind(), ErrorKind::Config, "{error}");
    assert!(error.message().contains(words), "`{words}` is not in: {error}");
}
