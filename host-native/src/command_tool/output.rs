//! What a program printed, as the value that the model gets.

use serde_json::Value;

/// JavaScript and the API hold every number as a float.
const MAX_EXACT: u64 = (1 << 53) - 1;

/// A JSON object or list is passed on as one, unless that would change it. All else is text: a
/// reference such as `4521E103` or `3.10` only looks like a number.
pub fn read(text: String) -> Value {
    match serde_json::from_str(&text) {
        Ok(json @ (Value::Object(_) | Value::Array(_)))
            if is_exact(&json) && outside_strings(&text).eq(outside_strings(&json.to_string())) =>
        {
            json
        }
        _ => text.into(),
    }
}

fn is_exact(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().all(is_exact),
        Value::Object(fields) => fields.values().all(is_exact),
        Value::Number(number) => {
            number.as_i128().is_none_or(|it| it.unsigned_abs() <= MAX_EXACT.into())
        }
        _ => true,
    }
}

/// The bytes of `json` that are outside its strings. They differ after parsing if a number was
/// respelt or a repeated key was lost.
fn outside_strings(json: &str) -> impl Iterator<Item = u8> {
    let (mut is_inside, mut is_escaped) = (false, false);
    json.bytes().filter(move |&byte| {
        is_inside ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        !is_inside && !byte.is_ascii_whitespace()
    })
}
