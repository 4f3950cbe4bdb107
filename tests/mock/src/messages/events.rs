//! Scripted events as those of Messages. A run of thoughts is one block, signed at its end.

use serde_json::{Value, json};

use crate::beats::{self, Beat, Counts, Finish};

pub(crate) struct Renderer<'a> {
    model: &'a str,
    /// Gives a new name that starts with its argument.
    mint: &'a mut dyn FnMut(&str) -> String,
    counts: Counts,
    has_begun: bool,
    has_called: bool,
    /// The type of the block that is open.
    open: Option<&'static str>,
    index: usize,
    out: String,
}

impl<'a> Renderer<'a> {
    pub fn new(model: &'a str, prompt: usize, mint: &'a mut dyn FnMut(&str) -> String) -> Self {
        let counts = Counts { prompt: prompt as u64, ..Counts::default() };
        let (has_begun, has_called, open, index, out) = Default::default();
        Self { model, mint, counts, has_begun, has_called, open, index, out }
    }

    /// `is_last` says that this event ends the reply.
    pub fn chunk(&mut self, event: &Value, is_last: bool) -> String {
        let (beats, counts) = (beats::of(event), beats::counts(event));
        self.counts = counts.unwrap_or(self.counts);
        if event.get("type").is_some() {
            self.send(event.clone());
        } else if !self.has_begun && event.get("error").is_none() {
            self.begin();
        }
        let has_finish = beats.iter().any(|beat| matches!(beat, Beat::Finish(_)));
        beats.into_iter().filter(|_| event.get("type").is_none()).for_each(|it| self.beat(it));
        if counts.is_some() && !has_finish {
            self.report(None);
        }
        if is_last {
            self.send(json!({"type": "message_stop"}));
        }
        std::mem::take(&mut self.out)
    }

    fn begin(&mut self) {
        self.has_begun = true;
        let message = json!({
            "id": "msg_mock",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "stop_reason": null,
            "usage": self.usage(),
        });
        self.send(json!({"type": "message_start", "message": message}));
        self.send(json!({"type": "ping"}));
    }

    fn beat(&mut self, beat: Beat<'_>) {
        match beat {
            Beat::Text(text) => self.write("text", text),
            Beat::Thought(text) => self.write("thinking", text),
            Beat::Call { id, name, arguments } => {
                let id = if id.is_empty() { (self.mint)("toolu") } else { id.into() };
                self.start("tool_use", json!({"id": id, "name": name, "input": {}}));
                for half in beats::halves(&arguments) {
                    self.delta(json!({"type": "input_json_delta", "partial_json": half}));
                }
                self.stop();
                self.has_called = true;
            }
            Beat::Finish(finish) => {
                self.stop();
                self.report(Some(match finish {
                    Finish::Stop if self.has_called => "tool_use",
                    Finish::Stop => "end_turn",
                    Finish::Cap => "max_tokens",
                    Finish::Filter => "refusal",
                    Finish::Pause => "pause_turn",
                }));
            }
            Beat::Error(body) => self.send(super::error(body)),
        }
    }

    fn write(&mut self, kind: &'static str, text: &str) {
        if self.open != Some(kind) {
            self.start(kind, json!({kind: ""}));
        }
        self.delta(json!({"type": format!("{kind}_delta"), kind: text}));
    }

    fn start(&mut self, kind: &'static str, mut block: Value) {
        self.stop();
        (self.open, block["type"]) = (Some(kind), kind.into());
        self.send(
            json!({"type": "content_block_start", "index": self.index, "content_block": block}),
        );
    }

    fn delta(&mut self, delta: Value) {
        self.send(json!({"type": "content_block_delta", "index": self.index, "delta": delta}));
    }

    fn stop(&mut self) {
        let Some(kind) = self.open.take() else { return };
        if kind == "thinking" {
            let signature = (self.mint)("signed");
            self.delta(json!({"type": "signature_delta", "signature": signature}));
        }
        self.send(json!({"type": "content_block_stop", "index": self.index}));
        self.index += 1;
    }

    fn report(&mut self, reason: Option<&str>) {
        let delta = json!({"stop_reason": reason, "stop_sequence": null});
        self.send(json!({"type": "message_delta", "delta": delta, "usage": self.usage()}));
    }

    fn usage(&self) -> Value {
        let Counts { prompt, cached, output, thoughts } = self.counts;
        json!({
            "input_tokens": prompt.saturating_sub(cached),
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": output,
            "output_tokens_details": {"thinking_tokens": thoughts},
        })
    }

    fn send(&mut self, event: Value) {
        let kind = event["type"].as_str().unwrap_or_default();
        self.out += &format!("event: {kind}\ndata: {event}\n\n");
    }
}
