//! The errors that only these servers have.

use serde_json::Value;

use crate::{
    ErrorKind,
    model::fault::{Cause, Fault},
    providers::shared::Complaint,
};

pub(super) const NEEDS_RESPONSES: &str = "this model calls tools only on OpenAI's Responses API, \
    which turnkeep does not speak; use another";

/// `status` is `None` for an error that came after a 200.
pub(super) fn classify(status: Option<u16>, error: &Value, page: &str) -> Fault {
    let own = ["code", "status_code"].iter().find_map(|key| error[key].as_u64());
    let own = own.filter(|code| (400..600).contains(code)).map(|code| code as u16);
    let named = match error["type"].as_str() {
        Some("invalid_request_error") => 400,
        Some("rate_limit_error" | "insufficient_quota") => 429,
        _ => 500,
    };
    let complaint = Complaint::new(status.or(own).unwrap_or(named), error, page);
    let says = |phrases| complaint.says(phrases);
    let (kind, cause, advice) = match () {
        // Groq checks the model's call itself.
        () if says(&["tool use failed", "output parse failed", "json validate failed"]) => {
            (ErrorKind::BadReply, Cause::Temporary(None), "try again, or rephrase")
        }
        () if says(&["--jinja"]) => {
            (ErrorKind::Config, Cause::Final, "start llama.cpp with --jinja")
        }
        () if !matches!(complaint.status, 400 | 422) => return complaint.classify(),
        () if says(&["reasoning"])
            && says(&["tools"])
            && says(&["not supported", "/v1/responses"]) =>
        {
            (ErrorKind::Config, Cause::ThinkingWithTools, NEEDS_RESPONSES)
        }
        () if says(&["reasoning effort", "support thinking", "think value"]) => {
            (ErrorKind::Config, Cause::ThinkingLevel, "choose another thinking level, or none")
        }
        () if says(&["signature", "reasoning details", "encrypted content"]) => {
            (ErrorKind::Rejected, Cause::Signature, "rewind or clear the history")
        }
        () => return complaint.classify(),
    };
    complaint.fault(kind, cause, advice)
}
