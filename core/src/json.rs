//! Small helpers for JSON values and text.

use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// The parser stops at 128 levels, so anything deeper could be saved but never opened again.
pub(crate) const MAX_DEPTH: usize = 100;

/// Appends `value` as JSON.
pub(crate) fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("our types have string keys, and a Vec cannot fail");
}

pub(crate) fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let deeper = |child| is_deeper_than(child, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(deeper),
        Value::Object(fields) => levels == 0 || fields.values().any(deeper),
        _ => false,
    }
}

/// Whether an object at any depth has `key`.
pub(crate) fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key(item, key)),
        Value::Object(fields) => fields.iter().any(|(k, v)| k == key || has_key(v, key)),
        _ => false,
    }
}

/// Lays `extra` over `base`: objects merge, arrays join, and anything else is replaced.
pub(crate) fn merge(base: &mut Object, extra: &Object) {
    for (key, value) in extra {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(extra)) => merge(base, extra),
            (Some(Value::Array(base)), Value::Array(extra)) => base.extend_from_slice(extra),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// An object with these fields, in this order.
pub(crate) fn object<const N: usize>(fields: [(&str, Value); N]) -> Object {
    let mut object = Object::new();
    for (key, value) in fields {
        object.insert(key.to_owned(), value);
    }
    object
}

/// The last character boundary of `text` at or before byte `index`.
pub(crate) fn floor_boundary(text: &str, index: usize) -> usize {
    (0..=index.min(text.len())).rev().find(|&i| text.is_char_boundary(i)).unwrap_or(0)
}

/// `text`, cut to about `bytes` with a mark where it was cut.
pub(crate) fn clip(text: &str, bytes: usize) -> String {
    match text.split_at(floor_boundary(text, bytes)) {
        (whole, "") => whole.to_owned(),
        (start, rest) => format!("{start}… [{} more bytes]", rest.len()),
    }
}

/// Roughly the length of `value` as JSON.
pub(crate) fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| size(item) + 1).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| key.len() + size(value) + 4).sum()
        }
        _ => 4,
    }
}

/// The parser's message without its "at line 1", which misleads when it saw only a fragment.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).to_owned()
}
