//! Turns a reply's steps into the bytes that answer one request.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::json::entries;
use crate::ledger::Ledger;
use crate::reply::{self, Pause, Step};
use crate::request::{Endpoint, weigh};
use crate::{AUTO, Protocol, Request, answers, chat_completions, interactions, messages};

const PARTS: &str = "/candidates/0/content/parts";
const FINISH_REASON: &str = "/candidates/0/finishReason";

pub(crate) enum Action {
    Send(Vec<u8>),
    Pause(Pause),
    Reset,
}

pub(crate) fn render(
    mut steps: Vec<Step>,
    request: &Arc<Request>,
    model_version: &str,
    ledger: &mut Ledger,
) -> Vec<Action> {
    let streamed = request.endpoint == Endpoint::Stream;
    let mut output = 0;
    for step in &mut steps {
        let Step::Event(event) = step else { continue };
        output += event.pointer(PARTS).map_or(0, weigh);
        issue(event, request, ledger);
        if event["usageMetadata"] == AUTO {
            event["usageMetadata"] = reply::usage(request.tokens(), output.div_ceil(4));
            event["modelVersion"] = model_version.into();
        }
    }
    if !streamed {
        steps = merge_events(steps);
    }

    let mut mint = |kind: &str| ledger.mint(request, |n| format!("{kind}_{n:06}"));
    match request.protocol {
        Protocol::GenerateContent => {}
        Protocol::Interactions => {
            let mut new_signature = || ledger.mint(request, opaque);
            let mut renderer = interactions::Renderer::new(model_version, &mut new_signature);
            translate(&mut steps, interactions::error, |event, is_last| match streamed {
                true => renderer.chunk(event, is_last),
                false => renderer.whole(event),
            });
        }
        Protocol::ChatCompletions => {
            let mut renderer = chat_completions::Renderer::new(model_version, &mut mint);
            translate(&mut steps, chat_completions::error, |it, is_last| {
                renderer.chunk(it, is_last)
            });
        }
        Protocol::Messages => {
            let mut renderer = messages::Renderer::new(model_version, request.tokens(), &mut mint);
            translate(&mut steps, messages::error, |it, is_last| renderer.chunk(it, is_last));
        }
    }

    let mut body = Vec::new();
    let mut send = |bytes: Vec<u8>| {
        body.extend_from_slice(&bytes);
        Action::Send(bytes)
    };
    let actions = steps.into_iter().map(|step| match step {
        Step::Event(event) if streamed => send(format!("data: {event}\r\n\r\n").into()),
        Step::Event(event) | Step::Error(event) => send(event.to_string().into()),
        Step::Answers(script) => send(answers::body(&script, request).to_string().into()),
        Step::Raw(bytes) => send(bytes),
        Step::Pause(pause) => Action::Pause(pause),
        Step::Reset => Action::Reset,
    });
    let actions = actions.collect();
    ledger.record(request, &body);
    actions
}

/// Replaces what is in generateContent's form by the same in another.
fn translate(
    steps: &mut [Step],
    error: fn(&Value) -> Value,
    mut render: impl FnMut(&Value, bool) -> String,
) {
    let last_finish = steps.iter().rposition(
        |step| matches!(step, Step::Event(event) if event.pointer(FINISH_REASON).is_some_and(Value::is_string)),
    );
    for (index, step) in steps.iter_mut().enumerate() {
        *step = match &*step {
            Step::Event(event) => Step::Raw(render(event, Some(index) == last_finish).into()),
            Step::Error(body) => Step::Error(error(body)),
            _ => continue,
        };
    }
}

fn opaque(n: u64) -> String {
    STANDARD.encode(format!("opaque value {n:06}"))
}

/// Fills in the event's new signatures, call ids and continuation token.
fn issue(event: &mut Value, request: &Request, ledger: &mut Ledger) {
    let call_id: fn(u64) -> String = match request.protocol {
        Protocol::ChatCompletions => |n| format!("call_{n:06}"),
        Protocol::Messages => |n| format!("toolu_{n:06}"),
        _ => |n| format!("fc{n:06}"),
    };
    let mut fill = |slot: Option<&mut Value>, spell: fn(u64) -> String| {
        if let Some(slot) = slot.filter(|slot| **slot == AUTO) {
            *slot = ledger.mint(request, spell).into();
        }
    };
    fill(event.pointer_mut("/candidates/0/continuationToken"), opaque);
    for part in event.pointer_mut(PARTS).and_then(Value::as_array_mut).into_iter().flatten() {
        fill(part.pointer_mut("/functionCall/id"), call_id);
        // The other protocols sign thoughts, as they are rendered.
        fill(part.get_mut("thoughtSignature").filter(|_| request.protocol.is_gemini()), opaque);
    }
}

/// Replaces the events by one whole response, which comes after every pause between them.
fn merge_events(steps: Vec<Step>) -> Vec<Step> {
    let last = steps.iter().rposition(|step| matches!(step, Step::Event(_)));
    let mut whole = json!({});
    let merge_step = |(index, step)| {
        let Step::Event(event) = step else { return Some(step) };
        merge(&mut whole, &event);
        (Some(index) == last).then(|| Step::Event(whole.take()))
    };
    steps.into_iter().enumerate().filter_map(merge_step).collect()
}

fn merge(whole: &mut Value, event: &Value) {
    for (key, value) in entries(event) {
        match (key, &mut whole[key]) {
            ("candidates", Value::Array(old)) if old.first().is_some_and(Value::is_object) => {
                merge(&mut old[0], &value[0]);
            }
            ("content", old @ Value::Object(_)) => merge(old, value),
            ("parts", Value::Array(parts)) => {
                value.as_array().into_iter().flatten().for_each(|part| append(parts, part));
            }
            (_, old) => *old = value.clone(),
        }
    }
}

/// Adds a part, joining text to the unsigned text of the same kind before it.
fn append(parts: &mut Vec<Value>, part: &Value) {
    let mut part = part.clone();
    if let (Some(last), Some(text)) = (parts.last(), part["text"].as_str())
        && let Some(start) = last["text"].as_str()
        && last["thought"] == part["thought"]
        && last["thoughtSignature"].is_null()
    {
        part["text"] = format!("{start}{text}").into();
        parts.pop();
    }
    if part != json!({"text": ""}) {
        parts.push(part);
    }
}
