//! What only the Interactions API has.

mod endings;
mod requests;
mod streams;
mod switching;

use crate::support::*;

/// `skip_thought_signature_validator` in base64, which the API takes in place of a signature.
const DUMMY: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

fn interactions() -> Config {
    config().api(Api::Interactions)
}

fn start(index: usize, step: Value) -> Value {
    json!({"event_type": "step.start", "index": index, "step": step})
}

fn delta(index: usize, delta: Value) -> Value {
    json!({"event_type": "step.delta", "index": index, "delta": delta})
}

fn stop(index: usize) -> Value {
    json!({"event_type": "step.stop", "index": index})
}

fn completed(status: &str) -> Value {
    json!({"event_type": "interaction.completed", "interaction": {"id": "", "status": status}})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn output(blocks: impl IntoIterator<Item = Value>) -> Value {
    json!({"type": "model_output", "content": Value::from_iter(blocks)})
}

fn events(events: impl IntoIterator<Item = Value>) -> Reply {
    events.into_iter().fold(Reply::stream(), |reply, event| reply.event(event)).end()
}

/// A reply of `steps` that each come whole.
fn whole(steps: impl IntoIterator<Item = Value>) -> Reply {
    let steps = steps.into_iter().enumerate();
    events(steps.flat_map(|(n, step)| [start(n, step), stop(n)]).chain([completed("completed")]))
}

/// The steps of the last request.
fn input(chat: &Chat) -> Vec<Value> {
    chat.last_request().json["input"].as_array().unwrap().clone()
}

/// Takes one more turn, and gives the steps between the first message and the new one.
async fn replayed(chat: &Chat) -> Vec<Value> {
    chat.exchange("Next", "OK").await;
    let steps = input(chat);
    steps[1..steps.len() - 1].to_vec()
}
