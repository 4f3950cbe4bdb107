//! Small helpers for JSON values and text. What is public serves the wasm binding, and is not a
//! stable part of this crate.

mod digest;
mod escape;
pub(crate) mod footprint;
mod read;
mod tree;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

pub(crate) use self::{
    digest::canonical_digest, digest::digest, digest::same, escape::write_text, read::read_tree,
    tree::Document, tree::Series, tree::Tree, tree::Variant, tree::significant,
};
pub use self::{read::ReadError, read::read};

pub(crate) type Object = Map<String, Value>;

/// The parser stops at 128 levels, so anything deeper could be saved but never opened again.
pub(crate) const MAX_DEPTH: usize = 100;

/// Appends `value` as JSON.
#[inline(never)]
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
    let mut object = Object::with_capacity(N);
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

/// Roughly the length of `value` as JSON, which is what a model reads. For its memory, see
/// [`footprint`].
pub(crate) fn text_len(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| text_len(item) + 1).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| key.len() + text_len(value) + 4).sum()
        }
        _ => 4,
    }
}

/// `value` as JSON. `Value`'s own `to_string` would link in a second writer, and a pretty one.
#[inline(never)]
pub fn text(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("our types have string keys")
}

/// A copy of `tree` that outlives its text.
pub(crate) fn owned(tree: Tree) -> Value {
    read_tree(tree).unwrap_or_default()
}

pub(crate) fn to_bytes(value: &(impl Serialize + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes, value);
    bytes
}

// These two go by way of text, which saves the wasm build a second serialiser for each type.

pub(crate) fn to_value(value: &impl Serialize) -> Value {
    read(&to_bytes(value)).unwrap_or_default()
}

pub(crate) fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, ReadError> {
    read(&to_bytes(value))
}
