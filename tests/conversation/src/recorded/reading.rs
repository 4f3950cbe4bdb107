//! What a recorded response holds, worked out without any of the code under test.

use serde_json::Value;
use turnkeep::{ErrorKind, TurnStatus, Usage};

use super::{
    citations::Cited,
    list, number,
    parts::{self, CALL},
    text,
};

/// What the application is shown of one reply.
#[derive(Default)]
pub struct Shown {
    pub text: String,
    pub thought: String,
    /// MIME types and base64.
    pub media: Vec<(String, String)>,
    /// Names and arguments.
    pub calls: Vec<(String, Value)>,
    pub other: Vec<Value>,
    pub cited: Cited,
}

pub struct Reading {
    pub shown: Shown,
    pub usage: Usage,
    pub failure: Option<Failure>,
    /// What later requests must carry.
    pub replayed: Vec<Value>,
}

pub struct Failure {
    pub kind: ErrorKind,
    /// The server's own words, which our message must pass on.
    pub said: Vec<String>,
}

impl Reading {
    pub fn of(events: &[Value]) -> Self {
        let candidates: Vec<_> = events.iter().map(|event| &event["candidates"][0]).collect();
        let mut parts =
            parts::with_whole_calls(candidates.iter().flat_map(|c| list(&c["content"]["parts"])));
        let mut shown = Shown::default();
        parts.iter().for_each(|part| shown.add(part));
        shown.cited = Cited::recorded(&candidates, &shown.text);

        let failure = failure(events, &candidates);
        if failure.is_some() {
            // Of an unfinished reply, only what was said is kept.
            parts.retain(|part| part.get("text").or(part.get("inlineData")).is_some());
        }
        Self { shown, usage: usage(events), failure, replayed: parts::canonical(&parts) }
    }

    pub fn ending(&self) -> (TurnStatus, Option<ErrorKind>) {
        let kind = self.failure.as_ref().map(|failure| failure.kind);
        let status = match kind {
            None => TurnStatus::Done,
            Some(ErrorKind::Truncated) => TurnStatus::Truncated,
            Some(ErrorKind::Blocked) => TurnStatus::Blocked,
            Some(_) => TurnStatus::Failed,
        };
        (status, kind)
    }
}

impl Shown {
    fn add(&mut self, part: &Value) {
        if let Some(words) = part["text"].as_str() {
            *if part["thought"] == true { &mut self.thought } else { &mut self.text } += words;
        } else if let Some(media) = part.get("inlineData") {
            self.media.push((text(&media["mimeType"]).into(), text(&media["data"]).into()));
        } else if let Some(call) = part.get(CALL) {
            self.calls.push((text(&call["name"]).into(), call["args"].clone()));
        } else {
            self.other.push(part.clone());
        }
    }
}

/// The last counts; those before them are running totals.
fn usage(events: &[Value]) -> Usage {
    let mut all = events.iter().map(|event| &event["usageMetadata"]);
    let counts = all.rfind(|counts| counts["totalTokenCount"].is_u64()).unwrap_or(&Value::Null);
    let mut usage = Usage::default();
    usage.prompt_tokens = number(&counts["promptTokenCount"]);
    usage.cached_tokens = number(&counts["cachedContentTokenCount"]);
    usage.output_tokens = number(&counts["candidatesTokenCount"]);
    usage.thought_tokens = number(&counts["thoughtsTokenCount"]);
    usage.total_tokens = number(&counts["totalTokenCount"]);
    usage.context_tokens = usage.prompt_tokens;
    usage
}

fn failure(events: &[Value], candidates: &[&Value]) -> Option<Failure> {
    let fail = |kind, said: &[&Value]| {
        let said = said.iter().map(|words| text(words).trim().trim_end_matches('.').into());
        Some(Failure { kind, said: said.collect() })
    };
    if let Some(error) = events.iter().find_map(|event| event.get("error")) {
        return fail(error_kind(error), &[&error["message"]]);
    }
    let feedback = &events[0]["promptFeedback"];
    if let Some(reason) = feedback.get("blockReason") {
        return fail(ErrorKind::Blocked, &[reason, &feedback["blockReasonMessage"]]);
    }
    let Some(last) = candidates.iter().rfind(|c| c.get("finishReason").is_some()) else {
        return fail(ErrorKind::Network, &[]);
    };
    let kind = match text(&last["finishReason"]) {
        // The unexpected call is there, and is answered like any other.
        "STOP" | "UNEXPECTED_TOOL_CALL" => return None,
        "MAX_TOKENS" => ErrorKind::Truncated,
        "SAFETY" => ErrorKind::Blocked,
        "OTHER" => ErrorKind::BadReply,
        reason => panic!("this reader does not know the finish reason {reason}"),
    };
    fail(kind, &[&last["finishReason"], &last["finishMessage"]])
}

fn error_kind(error: &Value) -> ErrorKind {
    let is_bad_key = list(&error["details"]).iter().any(|d| d["reason"] == "API_KEY_INVALID");
    match text(&error["status"]) {
        "INVALID_ARGUMENT" if is_bad_key => ErrorKind::Auth,
        "INVALID_ARGUMENT" => ErrorKind::Rejected,
        "PERMISSION_DENIED" | "FAILED_PRECONDITION" => ErrorKind::Auth,
        "NOT_FOUND" => ErrorKind::Model,
        "RESOURCE_EXHAUSTED" => ErrorKind::RateLimit,
        "CANCELLED" => ErrorKind::Server,
        status => panic!("this reader does not know the error status {status}"),
    }
}
