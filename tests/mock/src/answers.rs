//! Expands short answers into the body of a decision.

use serde_json::{Map, Value, json};

use crate::Request;
use crate::json::entries;

/// How sure a scripted choice is.
const CHOSEN: f64 = 0.97;

pub(crate) fn body(script: &Value, request: &Request) -> Value {
    let answers: Map<_, _> = entries(&request.json["questions"])
        .filter_map(|(id, question)| {
            let default = script.get("*").filter(|_| question["type"] == "noul");
            Some((id.to_owned(), expand(script.get(id).or(default)?, question)))
        })
        .collect();
    let tokens = request.tokens();
    json!({
        "answers": answers,
        "usage": {"total_input_tokens": tokens, "total_output_tokens": 0, "total_tokens": tokens},
    })
}

fn expand(answer: &Value, question: &Value) -> Value {
    match (answer.as_f64(), answer.as_str(), question["criteria"].as_array()) {
        (Some(level), _, Some(levels)) => score(level, levels),
        (Some(p), ..) => json!({"type": "noul", "noul": p, "confidence": p.max(1.0 - p)}),
        (_, Some(option), _) => choice(option, &question["criteria"]),
        _ => answer.clone(),
    }
}

fn choice(chosen: &str, options: &Value) -> Value {
    let others = entries(options).filter(|(id, _)| *id != chosen).count();
    let chance = |id| if id == chosen { CHOSEN } else { (1.0 - CHOSEN) / others as f64 };
    let probabilities: Value = entries(options).map(|(id, _)| (id, chance(id))).collect();
    json!({"type": "choice", "choice": chosen, "probabilities": probabilities, "confidence": CHOSEN})
}

/// Shares the probability between the two nearest levels, so that its mean is the score.
fn score(score: f64, levels: &[Value]) -> Value {
    let chance = |level: usize| (1.0 - (score - level as f64).abs()).max(0.0);
    let indexes = || 0..levels.len();
    json!({
        "type": "score",
        "score": score,
        "probabilities": indexes().map(|i| (i.to_string(), chance(i))).collect::<Value>(),
        "legend": indexes().map(|i| (i.to_string(), levels[i].clone())).collect::<Value>(),
        "confidence": indexes().map(chance).fold(0.0, f64::max),
    })
}
