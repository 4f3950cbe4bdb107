//! Puts together a call whose arguments come in pieces, as Vertex AI can send them.

use serde_json::Value;

use super::part::CALL;
use crate::{
    model::{fault::Fault, response::Response},
    util::json::{self, Object, footprint},
};

#[derive(Default)]
pub(super) struct PartialCall(Option<Object>);

impl PartialCall {
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Gives back a part that is whole, and keeps a piece of a call until its last one.
    pub fn assemble(
        &mut self,
        mut part: Object,
        response: &mut Response,
    ) -> Result<Option<Object>, Fault> {
        let Some(Value::Object(call)) = part.get_mut(CALL) else { return Ok(Some(part)) };
        let will_continue = call.shift_remove("willContinue") == Some(Value::Bool(true));
        let pieces = call.shift_remove("partialArgs").unwrap_or_default();
        if self.is_open() && call.contains_key("name") {
            return Err(malformed());
        }

        let mut whole = self.0.take().unwrap_or_default();
        json::merge(&mut whole, &part);
        for piece in pieces.as_array().into_iter().flatten() {
            // Each step of its path may make a list or an object.
            let path = piece["jsonPath"].as_str().unwrap_or_default();
            let steps = path.bytes().filter(|byte| b".[".contains(byte)).count();
            response.grow(steps as u64 * footprint::PER_CONTAINER)?;
            add(&mut whole[CALL]["args"], piece).ok_or_else(malformed)?;
        }
        if will_continue {
            self.0 = Some(whole);
            return Ok(None);
        }
        Ok(Some(whole))
    }
}

/// Sets the value at a path such as `$.items[0].name`. Strings grow piece by piece.
fn add(args: &mut Value, piece: &Value) -> Option<()> {
    let mut slot = args;
    let segments = piece["jsonPath"].as_str()?.strip_prefix('$')?.split(['.', '[']).skip(1);
    for (depth, segment) in segments.enumerate() {
        let index = segment.strip_suffix(']').and_then(|index| index.parse::<usize>().ok());
        if slot.is_null() {
            *slot = if index.is_some() { Value::Array(Vec::new()) } else { Object::new().into() };
        }
        slot = match (slot, index) {
            _ if depth >= json::MAX_DEPTH => return None,
            (Value::Array(items), Some(index)) => {
                items.extend((index == items.len()).then_some(Value::Null));
                items.get_mut(index)?
            }
            (Value::Object(fields), None) => {
                fields.entry(segment.trim_matches([']', '\'', '"'])).or_insert(Value::Null)
            }
            _ => return None,
        };
    }
    let value = ["stringValue", "numberValue", "boolValue"].iter().find_map(|kind| piece.get(kind));
    match (slot, value) {
        (Value::String(text), Some(Value::String(more))) => text.push_str(more),
        (slot, Some(value)) if !value.is_object() && !value.is_array() => *slot = value.clone(),
        _ => {}
    }
    Some(())
}

fn malformed() -> Fault {
    Fault::bad_reply("the pieces of a tool call did not fit together; try again".into())
}
