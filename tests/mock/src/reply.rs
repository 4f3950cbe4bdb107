use std::time::Duration;

use serde_json::{Value, json};

use crate::refusal::Refusal;

/// Stands for a value that the mock fills in when it sends an event: a part's `thoughtSignature`,
/// a `functionCall`'s `id`, a candidate's `continuationToken` or the `usageMetadata`.
pub const AUTO: &str = "<auto>";

/// A scripted response.
///
/// Start from a whole reply such as [`Reply::text`], or from [`Reply::stream`] and add steps. Each
/// event and each piece of raw bytes is one chunk of the body. On `:generateContent` the events
/// are merged into one JSON object.
///
/// Events and parts are scripted in generateContent's form, and translated for the other
/// protocols. An event that is already in the form of the request's protocol is sent as it is.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    pub(crate) status: u16,
    /// If unset, the endpoint decides.
    pub(crate) content_type: Option<String>,
    pub(crate) before_headers: Vec<Pause>,
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Event(Value),
    Answers(Value),
    /// The body of an error, in generateContent's envelope.
    Error(Value),
    Raw(Vec<u8>),
    Pause(Pause),
    Reset,
}

#[derive(Clone, Debug)]
pub(crate) enum Pause {
    Delay(Duration),
    Gate(String),
    Forever,
}

impl Reply {
    /// A whole answer: the text, then a signed empty part with `STOP` and usage.
    pub fn text(text: impl Into<String>) -> Self {
        Self::stream().text(text).stop().into()
    }

    /// A signed function call with a new id, then `STOP` and usage.
    pub fn call(name: &str, args: Value) -> Self {
        Self::calls([(name, args)])
    }

    /// Parallel calls in one event. Each has a new id, and only the first is signed.
    pub fn calls(calls: impl IntoIterator<Item = (impl AsRef<str>, Value)>) -> Self {
        Self::parts(calls.into_iter().enumerate().map(|(index, (name, args))| {
            let mut part = call_part(name.as_ref(), args);
            if index == 0 {
                part["thoughtSignature"] = AUTO.into();
            }
            part
        }))
    }

    /// Exactly these parts in one event, then an unsigned empty part with `STOP` and usage.
    pub fn parts(parts: impl IntoIterator<Item = Value>) -> Self {
        let event = parts_event(parts.into_iter().collect());
        Self::stream().event(event).stop_with(json!({"text": ""})).into()
    }

    /// A JSON body with this status.
    pub fn error(status: u16, body: Value) -> Self {
        Self::status(status, "application/json; charset=UTF-8", body.to_string())
    }

    /// An error in the service's envelope, with the status name that goes with the code.
    pub fn api_error(status: u16, message: &str) -> Self {
        Self::refusal(&Refusal::blameless(status, message))
    }

    pub(crate) fn refusal(refusal: &Refusal) -> Self {
        let steps = vec![Step::Error(refusal.body())];
        Self { steps, ..Self::error(refusal.code, Value::Null) }
    }

    /// Any response at all.
    pub fn status(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, content_type: Some(content_type.into()), ..Self::stream().raw(body).into() }
    }

    /// A decision that answers every yes-or-no (`noul`) question with this probability.
    pub fn noul(probability: f64) -> Self {
        Self::answers(json!({"*": probability}))
    }

    /// A decision, from an object of answers by question id.
    ///
    /// A number is a noul or a score, a string is a choice, and anything else is sent as it is.
    /// The id `*` answers the remaining noul questions. Other questions get no answer.
    pub fn answers(answers: Value) -> Self {
        Self::stream().step(Step::Answers(answers)).into()
    }

    /// A 200 whose body holds only what is added to it.
    pub fn stream() -> StreamReply {
        let steps = Vec::new();
        StreamReply(Self { status: 200, content_type: None, before_headers: Vec::new(), steps })
    }

    /// Reports these token counts: on the last event if it finishes the reply, else in a new one.
    pub fn usage(mut self, prompt: usize, output: usize) -> Self {
        match self.steps.last_mut() {
            Some(Step::Event(event)) if event.pointer("/candidates/0/finishReason").is_some() => {
                event["usageMetadata"] = usage(prompt, output);
            }
            _ => self.steps.push(Step::Event(json!({"usageMetadata": usage(prompt, output)}))),
        }
        self
    }

    /// Waits this long before the headers.
    pub fn delay_headers(mut self, delay: Duration) -> Self {
        self.before_headers.push(Pause::Delay(delay));
        self
    }

    /// Sends no headers until [`Mock::release`](crate::Mock::release) opens the gate.
    pub fn hold_headers(mut self, gate: &str) -> Self {
        self.before_headers.push(Pause::Gate(gate.into()));
        self
    }

    /// Never sends the headers.
    pub fn hang_headers(mut self) -> Self {
        self.before_headers.push(Pause::Forever);
        self
    }
}

/// A [`Reply`] under construction, step by step. The body ends after the last step.
#[derive(Clone, Debug)]
#[must_use]
pub struct StreamReply(Reply);

impl StreamReply {
    /// An event with a piece of the answer.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.part(json!({"text": text.into()}))
    }

    /// An event with a piece of a thought summary.
    pub fn thought(self, text: impl Into<String>) -> Self {
        self.part(json!({"text": text.into(), "thought": true}))
    }

    /// An event with a signed function call that has a new id.
    pub fn call(self, name: &str, args: Value) -> Self {
        let mut part = call_part(name, args);
        part["thoughtSignature"] = AUTO.into();
        self.part(part)
    }

    /// An event with this part.
    pub fn part(self, part: Value) -> Self {
        self.event(parts_event(vec![part]))
    }

    /// An event with this JSON.
    pub fn event(self, event: Value) -> Self {
        self.step(Step::Event(event))
    }

    /// These bytes, with no framing.
    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.step(Step::Raw(bytes.into()))
    }

    /// An event with this finish reason and no content. `CONTINUATION` comes with a new token.
    pub fn finish(self, reason: &str) -> Self {
        let mut candidate = json!({"finishReason": reason, "index": 0});
        if reason == "CONTINUATION" {
            candidate["continuationToken"] = AUTO.into();
        }
        self.event(json!({"candidates": [candidate]}))
    }

    /// The event that ends a real text answer: a signed empty part with `STOP` and usage.
    pub fn stop(self) -> Self {
        self.stop_with(json!({"text": "", "thoughtSignature": AUTO}))
    }

    /// See [`Reply::usage`].
    pub fn usage(self, prompt: usize, output: usize) -> Self {
        Self(self.0.usage(prompt, output))
    }

    /// Waits this long, on tokio's clock.
    pub fn delay(self, delay: Duration) -> Self {
        self.step(Step::Pause(Pause::Delay(delay)))
    }

    /// Waits until [`Mock::release`](crate::Mock::release) opens the gate.
    pub fn hold(self, gate: &str) -> Self {
        self.step(Step::Pause(Pause::Gate(gate.into())))
    }

    /// Keeps the body open until the client leaves.
    pub fn hang(self) -> Reply {
        self.step(Step::Pause(Pause::Forever)).0
    }

    /// Breaks the connection once everything before has been sent.
    pub fn reset(self) -> Reply {
        self.step(Step::Reset).0
    }

    /// Ends the body here. [`Mock`](crate::Mock)'s methods do this for you.
    pub fn end(self) -> Reply {
        self.0
    }

    fn stop_with(self, part: Value) -> Self {
        let mut event = parts_event(vec![part]);
        event["candidates"][0]["finishReason"] = "STOP".into();
        event["usageMetadata"] = AUTO.into();
        self.event(event)
    }

    pub(crate) fn step(mut self, step: Step) -> Self {
        self.0.steps.push(step);
        self
    }
}

impl From<StreamReply> for Reply {
    fn from(stream: StreamReply) -> Self {
        stream.end()
    }
}

fn call_part(name: &str, args: Value) -> Value {
    json!({"functionCall": {"id": AUTO, "name": name, "args": args}})
}

fn parts_event(parts: Vec<Value>) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0}]})
}

pub(crate) fn usage(prompt: usize, output: usize) -> Value {
    json!({
        "promptTokenCount": prompt,
        "candidatesTokenCount": output,
        "totalTokenCount": prompt + output,
    })
}
