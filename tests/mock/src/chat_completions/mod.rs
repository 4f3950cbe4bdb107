//! OpenAI's chat completions, as a translation to and from generateContent.

mod events;
mod request;

use serde_json::{Value, json};

pub(crate) use events::Renderer;
pub(crate) use request::translate;

/// An error in this API's envelope, from one in generateContent's.
pub(crate) fn error(body: &Value) -> Value {
    let error = &body["error"];
    let kind = match error["code"].as_u64().unwrap_or(500) {
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    json!({"error": {"message": error["message"], "type": kind, "code": error["code"]}})
}
