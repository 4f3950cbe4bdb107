//! What a recorded Interactions response holds, worked out without any of the code under test.

use serde_json::{Value, json};
use turnkeep::Usage;

use super::{
    citations::Cited,
    list, number,
    reading::{Reading, Shown},
    text,
};

/// The stream that says the same as a body that did not stream.
pub fn as_events(body: &Value) -> Vec<Value> {
    let steps = list(&body["steps"]).iter().enumerate().flat_map(|(index, step)| {
        let start = json!({"event_type": "step.start", "index": index, "step": step});
        [start, json!({"event_type": "step.stop", "index": index})]
    });
    steps.chain([json!({"event_type": "interaction.completed", "interaction": body})]).collect()
}

pub fn read(events: &[Value]) -> Reading {
    let last = events.last().unwrap();
    let interaction = last.get("interaction").unwrap_or(last);
    let status = text(&interaction["status"]);
    assert!(["completed", "requires_action"].contains(&status), "this reader lacks {status}");
    let mut steps = interaction.get("steps").map_or_else(|| streamed(events), |s| list(s).to_vec());

    let mut shown = Shown { cited: Cited::in_steps(&steps), ..Shown::default() };
    for step in &mut steps {
        let words =
            |key: &str| String::from_iter(list(&step[key]).iter().map(|b| text(&b["text"])));
        match text(&step["type"]) {
            "thought" => shown.thought += &words("summary"),
            "model_output" => {
                shown.text += &words("content");
                // Annotations do not go back.
                step["content"] = json!([{"type": "text", "text": words("content")}]);
            }
            "function_call" => {
                shown.calls.push((text(&step["name"]).into(), step["arguments"].clone()));
            }
            _ => shown.other.push(step.clone()),
        }
    }
    Reading { shown, usage: usage(&interaction["usage"]), failure: None, replayed: steps }
}

/// The steps as a body that did not stream would have had them.
fn streamed(events: &[Value]) -> Vec<Value> {
    let whole = |start: &Value| {
        let of_step = events.iter().filter(|event| event["index"] == start["index"]);
        let deltas: Vec<_> = of_step.filter_map(|event| event.get("delta")).collect();
        let joined =
            |pointer| String::from_iter(deltas.iter().filter_map(|d| d.pointer(pointer)?.as_str()));
        let mut step = start["step"].clone();
        match text(&start["step"]["type"]) {
            "model_output" => {
                let notes: Vec<_> = deltas.iter().flat_map(|d| list(&d["annotations"])).collect();
                step["content"] = json!([{"text": joined("/text"), "annotations": notes}]);
            }
            "thought" => {
                step["signature"] = joined("/signature").into();
                if !joined("/content/text").is_empty() {
                    step["summary"] = json!([{"type": "text", "text": joined("/content/text")}]);
                }
            }
            "function_call" => step["arguments"] = joined("/arguments").parse().unwrap(),
            _ => {
                for (key, value) in deltas.iter().flat_map(|delta| delta.as_object().unwrap()) {
                    step[key] = value.clone();
                }
            }
        }
        step.as_object_mut().unwrap().retain(|key, value| key != "signature" || value != "");
        step
    };
    events.iter().filter(|event| event["event_type"] == "step.start").map(whole).collect()
}

fn usage(counts: &Value) -> Usage {
    let mut usage = Usage::default();
    usage.prompt_tokens = number(&counts["total_input_tokens"]);
    usage.cached_tokens = number(&counts["total_cached_tokens"]);
    usage.output_tokens = number(&counts["total_output_tokens"]);
    usage.thought_tokens = number(&counts["total_thought_tokens"]);
    usage.total_tokens = number(&counts["total_tokens"]);
    usage.context_tokens = usage.prompt_tokens;
    usage
}
