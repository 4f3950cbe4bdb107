//! Gemini's Interactions, as a translation to and from generateContent.
//!
//! So one script and one set of rules serve both APIs, and a test need not know which is in use.

mod events;
mod request;
mod steps;

use serde_json::{Value, json};

use crate::json::present;
pub(crate) use events::Renderer;
pub(crate) use request::translate;

/// An error in this API's envelope, from one in generateContent's.
pub(crate) fn error(body: &Value) -> Value {
    let error = &body["error"];
    // The gateway refuses a bad key itself, in its own form.
    if error["details"].is_array() {
        return json!([body]);
    }
    let code = match error["code"].as_u64().unwrap_or_default() {
        400 => "invalid_request",
        401 => "authentication",
        402 => "payment_required",
        403 => "permission_denied",
        404 => "not_found",
        429 => "too_many_requests",
        499 => "cancelled",
        503 => "service_unavailable",
        504 => "deadline_exceeded",
        _ => "api_error",
    };
    json!({"error": {"code": code, "message": error["message"]}})
}

/// `object` with the fields of `source` that are not among the space-separated `known`.
fn with_rest(mut object: Value, source: &Value, known: &str) -> Value {
    for (key, value) in crate::json::entries(source) {
        if !crate::json::is_one_of(key, known) {
            object[key] = value.clone();
        }
    }
    object
}
