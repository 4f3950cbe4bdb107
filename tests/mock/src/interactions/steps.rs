//! Writes the events of steps, and keeps the whole steps that they add up to.

use serde_json::{Value, json};

use super::{present, with_rest};

#[derive(Default)]
pub(super) struct Steps {
    /// The events that have not been sent yet.
    pub events: Vec<Value>,
    pub whole: Vec<Value>,
    is_open: bool,
}

impl Steps {
    /// The type of the step that has started and not stopped.
    pub fn open(&self) -> Option<&str> {
        self.whole.last().filter(|_| self.is_open)?["type"].as_str()
    }

    /// Starts a `thought` or a `model_output`, unless one is under way.
    pub fn enter(&mut self, kind: &str) {
        if self.open() != Some(kind) {
            self.start(json!({"type": kind}));
        }
    }

    pub fn add_block(&mut self, kind: &str, block: Value) {
        self.enter(kind);
        let (field, delta) = match kind {
            "thought" => ("summary", json!({"type": "thought_summary", "content": block})),
            _ => ("content", block.clone()),
        };
        self.delta(delta);
        let blocks = &mut self.last()[field];
        let mut list = blocks.take().as_array_mut().map(std::mem::take).unwrap_or_default();
        list.push(block);
        *blocks = list.into();
    }

    /// Signs the thought that is under way, or a new one.
    pub fn sign(&mut self, signature: &Value) {
        self.enter("thought");
        self.delta(json!({"type": "thought_signature", "signature": signature}));
        self.last()["signature"] = signature.clone();
        self.stop();
    }

    /// The arguments come as JSON text, in two pieces.
    pub fn call(&mut self, call: &Value) {
        let start = json!({"type": "function_call", "signature": "", "arguments": {}});
        self.start(with_rest(start, call, "args"));
        let text = call.get("args").map(Value::to_string).unwrap_or_default();
        let middle = (0..=text.len() / 2).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        for piece in [&text[..middle], &text[middle..]] {
            self.delta(json!({"type": "arguments_delta", "arguments": piece}));
        }
        let whole = json!({"type": "function_call", "arguments": call["args"]});
        *self.last() = with_rest(present(whole), call, "args");
        self.stop();
    }

    /// A step that Google's side runs. It starts with its ids, and a delta brings the rest.
    pub fn other(&mut self, step: Value) {
        let start = json!({"type": step["type"], "id": step["id"], "call_id": step["call_id"]});
        self.start(with_rest(present(start), &json!({"signature": ""}), ""));
        self.delta(with_rest(json!({}), &step, "id call_id"));
        *self.last() = step;
        self.stop();
    }

    pub fn annotate(&mut self, annotations: Vec<Value>) {
        self.enter("model_output");
        self.delta(json!({"type": "text_annotation_delta", "annotations": annotations}));
    }

    pub fn stop(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.event(json!({"event_type": "step.stop"}));
        }
    }

    fn start(&mut self, step: Value) {
        self.stop();
        self.whole.push(step.clone());
        self.is_open = true;
        self.event(json!({"event_type": "step.start", "step": step}));
    }

    fn delta(&mut self, delta: Value) {
        self.event(json!({"event_type": "step.delta", "delta": delta}));
    }

    fn event(&mut self, mut event: Value) {
        event["index"] = (self.whole.len() - 1).into();
        self.events.push(event);
    }

    fn last(&mut self) -> &mut Value {
        self.whole.last_mut().expect("a step has started")
    }
}
