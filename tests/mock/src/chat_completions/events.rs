//! Scripted events as chunks. Calls and usage come as from OpenAI, and thoughts as from OpenRouter.

use serde_json::{Value, json};

use crate::beats::{self, Beat, Finish};

pub(crate) struct Renderer<'a> {
    model: &'a str,
    /// Gives a new name that starts with its argument.
    mint: &'a mut dyn FnMut(&str) -> String,
    has_begun: bool,
    has_unsigned_thought: bool,
    calls: usize,
    out: String,
}

impl<'a> Renderer<'a> {
    pub fn new(model: &'a str, mint: &'a mut dyn FnMut(&str) -> String) -> Self {
        let (has_begun, has_unsigned_thought, calls, out) = Default::default();
        Self { model, mint, has_begun, has_unsigned_thought, calls, out }
    }

    /// `is_last` says that this event ends the reply.
    pub fn chunk(&mut self, event: &Value, is_last: bool) -> String {
        if event.get("choices").is_some() {
            return format!("data: {event}\n\n");
        }
        beats::of(event).into_iter().for_each(|beat| self.beat(beat));
        if let Some(counts) = beats::counts(event) {
            let usage = json!({
                "prompt_tokens": counts.prompt,
                "completion_tokens": counts.output,
                "total_tokens": counts.prompt + counts.output,
                "prompt_tokens_details": {"cached_tokens": counts.cached},
                "completion_tokens_details": {"reasoning_tokens": counts.thoughts},
            });
            self.send(json!([]), usage);
        }
        if is_last {
            self.out += "data: [DONE]\n\n";
        }
        std::mem::take(&mut self.out)
    }

    fn beat(&mut self, beat: Beat<'_>) {
        if self.has_unsigned_thought && !matches!(beat, Beat::Thought(_) | Beat::Error(_)) {
            self.has_unsigned_thought = false;
            let detail = json!({"type": "reasoning.encrypted", "data": (self.mint)("sealed")});
            self.delta(json!({"reasoning_details": [detail]}), None);
        }
        match beat {
            Beat::Text(text) => self.delta(json!({"content": text}), None),
            Beat::Thought(text) => {
                self.has_unsigned_thought = true;
                self.delta(json!({"reasoning": text}), None);
            }
            Beat::Call { id, name, arguments } => self.call(id, name, &arguments),
            Beat::Finish(finish) => {
                let reason = match finish {
                    Finish::Stop if self.calls > 0 => "tool_calls",
                    Finish::Stop => "stop",
                    Finish::Cap => "length",
                    Finish::Filter => "content_filter",
                    // There are no pauses here. The nearest thing is a server that gives up.
                    Finish::Pause => "insufficient_system_resource",
                };
                self.delta(json!({}), Some(reason));
            }
            Beat::Error(body) => self.out += &format!("data: {}\n\n", super::error(body)),
        }
    }

    fn call(&mut self, id: &str, name: &str, arguments: &str) {
        let id = if id.is_empty() { (self.mint)("call") } else { id.into() };
        let (index, function) = (self.calls, json!({"name": name, "arguments": ""}));
        self.calls += 1;
        let start = json!({"index": index, "id": id, "type": "function", "function": function});
        self.delta(json!({"tool_calls": [start]}), None);
        for half in beats::halves(arguments) {
            let more = json!({"index": index, "function": {"arguments": half}});
            self.delta(json!({"tool_calls": [more]}), None);
        }
    }

    fn delta(&mut self, mut delta: Value, reason: Option<&str>) {
        if !std::mem::replace(&mut self.has_begun, true) {
            delta["role"] = "assistant".into();
        }
        self.send(json!([{"index": 0, "delta": delta, "finish_reason": reason}]), Value::Null);
    }

    fn send(&mut self, choices: Value, usage: Value) {
        let chunk = json!({
            "id": "chatcmpl-mock",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": self.model,
            "choices": choices,
            "usage": usage,
        });
        self.out += &format!("data: {chunk}\n\n");
    }
}
