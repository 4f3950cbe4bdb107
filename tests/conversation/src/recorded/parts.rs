//! Brings the parts of a reply into one form, so that a recording and a request can be compared.

use serde_json::{Value, json};

use super::{list, text};

pub const SIGNATURE: &str = "thoughtSignature";
pub const CALL: &str = "functionCall";
pub const DUMMY_SIGNATURE: &str = "skip_thought_signature_validator";

/// Joins the calls that came in pieces, as Vertex AI can send them.
pub fn with_whole_calls<'a>(parts: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    let mut whole: Vec<Value> = Vec::new();
    for part in parts {
        match part.get(CALL) {
            None => whole.push(part.clone()),
            Some(call) if call.get("name").is_some() => {
                let mut part = part.clone();
                let call = part[CALL].as_object_mut().unwrap();
                call.remove("willContinue");
                call.entry("args").or_insert(json!({}));
                whole.push(part);
            }
            Some(call) => {
                let args = &mut whole.last_mut().unwrap()[CALL]["args"];
                list(&call["partialArgs"]).iter().for_each(|piece| add_argument(args, piece));
            }
        }
    }
    whole
}

/// Takes out what a client is free to change: where unsigned text is divided, blank unsigned text,
/// and dummy signatures.
pub fn canonical(parts: &[Value]) -> Vec<Value> {
    let is_unsigned_text = |part: &Value| part["text"].is_string() && part[SIGNATURE].is_null();
    let mut joined: Vec<Value> = Vec::new();
    for mut part in parts.iter().cloned() {
        part.as_object_mut().unwrap().retain(|key, value| {
            !(key == "thought" && *value == false || key == SIGNATURE && *value == DUMMY_SIGNATURE)
        });
        match joined.last_mut().filter(|last| is_unsigned_text(last) && is_unsigned_text(&part)) {
            Some(last) if last["thought"] == part["thought"] => {
                append(&mut last["text"], &part["text"]);
            }
            _ => joined.push(part),
        }
    }
    joined.retain(|part| !is_unsigned_text(part) || !text(&part["text"]).trim().is_empty());
    joined
}

fn add_argument(args: &mut Value, piece: &Value) {
    let path = text(&piece["jsonPath"]).split(['$', '.', '[', ']']).filter(|key| !key.is_empty());
    let slot = path.fold(args, |parent, key| match key.parse::<usize>() {
        Ok(index) => {
            let mut items = list(parent).to_vec();
            items.resize(items.len().max(index + 1), Value::Null);
            *parent = items.into();
            &mut parent[index]
        }
        Err(_) => &mut parent[key],
    });
    match piece.get("numberValue").or(piece.get("boolValue")) {
        Some(value) => *slot = value.clone(),
        None => append(slot, &piece["stringValue"]),
    }
}

fn append(start: &mut Value, more: &Value) {
    *start = [text(start), text(more)].concat().into();
}
