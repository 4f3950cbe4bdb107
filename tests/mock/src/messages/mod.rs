//! Anthropic's Messages, as a translation to and from generateContent.

mod events;
mod request;

use serde_json::{Value, json};

pub(crate) use events::Renderer;
pub(crate) use request::translate;

/// An error in this API's envelope, from one in generateContent's.
pub(crate) fn error(body: &Value) -> Value {
    let error = &body["error"];
    let kind = match error["code"].as_u64().unwrap_or_default() {
        400 => "invalid_request_error",
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        503 | 529 => "overloaded_error",
        504 => "timeout_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": error["message"]}})
}
