//! What a recorded response holds, worked out without any of the code under test.

use std::collections::BTreeMap;

use mock_gemini::Protocol;
use serde_json::{Value, json};
use turnkeep::ErrorKind;

use super::corpus::Exchange;
use crate::recorded::{list, number, text};

#[derive(Default)]
pub struct Reading {
    pub text: String,
    pub thought: String,
    /// The id, the name and the arguments of each, by index.
    calls: BTreeMap<u64, [String; 3]>,
    /// Signatures and encrypted thoughts.
    pub seals: Vec<String>,
    /// Prompt, cached, output and thought tokens. The prompt includes the cached ones, and the
    /// output includes the thoughts.
    pub tokens: [u64; 4],
    pub error: Option<Value>,
    reason: String,
    has_refused: bool,
}

impl Reading {
    pub fn of(exchange: &Exchange) -> Self {
        let (mut reading, mut usage) = (Self::default(), json!({}));
        for event in exchange.events() {
            reading.error = event.get("error").cloned().or(reading.error);
            match exchange.protocol {
                Protocol::Messages => reading.event(&event, &mut usage),
                _ => reading.chunk(&event),
            }
        }
        reading.seals.retain(|seal| !seal.is_empty());
        reading
    }

    fn chunk(&mut self, chunk: &Value) {
        for usage in [&chunk["x_groq"]["usage"], &chunk["usage"]] {
            if usage.is_object() {
                self.tokens = [
                    &usage["prompt_tokens"],
                    &usage["prompt_tokens_details"]["cached_tokens"],
                    &usage["completion_tokens"],
                    &usage["completion_tokens_details"]["reasoning_tokens"],
                ]
                .map(number);
            }
        }
        for choice in list(&chunk["choices"]).iter().filter(|choice| choice["index"] == 0) {
            let delta = choice.get("delta").unwrap_or(&choice["message"]);
            self.text.extend([text(&delta["content"]), text(&delta["refusal"])]);
            self.thought.extend([text(&delta["reasoning"]), text(&delta["reasoning_content"])]);
            self.has_refused |= !text(&delta["refusal"]).is_empty();
            for detail in list(&delta["reasoning_details"]) {
                self.seals
                    .extend([&detail["signature"], &detail["data"]].map(|it| text(it).into()));
            }
            for call in list(&delta["tool_calls"]) {
                let function = &call["function"];
                self.call(&call["index"], [&call["id"], &function["name"], &function["arguments"]]);
            }
            if let Some(reason) = choice["finish_reason"].as_str() {
                self.reason = reason.into();
            }
        }
    }

    fn event(&mut self, event: &Value, usage: &mut Value) {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        for piece in [block, delta] {
            self.text += text(&piece["text"]);
            self.thought += text(&piece["thinking"]);
            self.seals.extend([&piece["signature"], &piece["data"]].map(|it| text(it).into()));
        }
        if block["type"] == "tool_use" || delta["type"] == "input_json_delta" {
            self.call(&event["index"], [&block["id"], &block["name"], &delta["partial_json"]]);
        }
        self.reason += text(&delta["stop_reason"]);
        for counts in [&event["message"]["usage"], &event["usage"]] {
            let given = counts.as_object().into_iter().flatten().filter(|(_, n)| !n.is_null());
            given.for_each(|(name, count)| usage[name] = count.clone());
        }
        let [fresh, read, written, output] =
            ["input", "cache_read_input", "cache_creation_input", "output"]
                .map(|kind| number(&usage[format!("{kind}_tokens")]));
        let thoughts = number(&usage["output_tokens_details"]["thinking_tokens"]);
        self.tokens = [fresh + read + written, read, output, thoughts];
    }

    fn call(&mut self, index: &Value, pieces: [&Value; 3]) {
        let call = self.calls.entry(number(index)).or_default();
        call.iter_mut().zip(pieces).for_each(|(field, more)| *field += text(more));
    }

    /// The calls that must run, each as its id, name and arguments.
    pub fn calls(&self) -> Vec<Value> {
        let call =
            |[id, name, arguments]: &[String; 3]| json!([id, name, parse_arguments(arguments)]);
        self.calls.values().filter(|_| self.failure().is_none()).map(call).collect()
    }

    /// The kind of error that it amounts to.
    pub fn failure(&self) -> Option<ErrorKind> {
        if let Some(error) = &self.error {
            return Some(match (text(&error["type"]), text(&error["code"])) {
                ("authentication_error", _) => ErrorKind::Auth,
                ("not_found_error", _) => ErrorKind::Model,
                ("exceed_context_size_error", _) => ErrorKind::ContextTooLarge,
                (_, "tool_use_failed") => ErrorKind::BadReply,
                _ if self.reason == "length" => ErrorKind::Truncated,
                _ => ErrorKind::Rejected,
            });
        }
        match &*self.reason {
            _ if self.has_refused => Some(ErrorKind::Blocked),
            "length" | "max_tokens" => Some(ErrorKind::Truncated),
            "stop" | "tool_calls" | "end_turn" | "tool_use" | "stop_sequence" => {
                (self.text.is_empty() && self.calls.is_empty()).then_some(ErrorKind::BadReply)
            }
            other => panic!("no recording was known to end with `{other}`"),
        }
    }
}

/// For a call with no arguments, Anthropic sends nothing and Groq sends `null`.
pub fn parse_arguments(text: &str) -> Value {
    if matches!(text, "" | "null") { json!({}) } else { text.parse().unwrap() }
}
