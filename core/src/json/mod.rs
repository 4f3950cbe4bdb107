//! Small helpers for JSON values and text. What is public serves the wasm binding, and is not a
//! stable part of this crate.

pub(crate) mod footprint;
mod read;

use std::collections::BTreeSet;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

pub use self::read::{Misfit, read};
pub(crate) use self::read::{Tree, parse, read_tree};
use crate::gather::gather;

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

/// `value` as JSON. `Value`'s own `to_string` would link in a second writer, and a pretty one.
pub fn text(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("our types have string keys")
}

/// A copy of `tree` that outlives its text.
pub(crate) fn owned(tree: &Tree) -> Value {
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

pub(crate) fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, Misfit> {
    read(&to_bytes(value))
}

/// A 64-bit FNV-1a hash of `value` as JSON. Digests are saved, so this must never change.
///
/// It need not resist attack: digests that collide can only have a call refused as a duplicate.
pub(crate) fn digest(value: &(impl Serialize + ?Sized)) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", to_bytes(value).iter().fold(0xcbf2_9ce4_8422_2325, step))
}

/// A digest that key order, `2.0` for `2`, and empty fields do not change.
pub(crate) fn canonical_digest(value: &Value) -> String {
    digest(&canonical(value, true))
}

/// Equality, with `2.0` the same as `2`.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    canonical(a, false) == canonical(b, false)
}

fn canonical(value: &Value, drops_empty: bool) -> Value {
    let is_empty = |value: &Value| match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    };
    match value {
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(whole) if whole == whole as i64 as f64 => (whole as i64).into(),
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(|item| canonical(item, drops_empty)).collect(),
        Value::Object(fields) => {
            let keys: BTreeSet<String> = gather(fields.keys().cloned());
            let fields = keys.iter().map(|key| (key.clone(), canonical(&fields[key], drops_empty)));
            fields.filter(|(_, value)| !(drops_empty && is_empty(value))).collect()
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_real_difference_changes_the_canonical_digest() {
        let digest = canonical_digest(&json!({"guests": 2, "time": "19:00"}));
        let padded =
            json!({"time": "19:00", "note": " ", "guests": 2.0, "more": {"tags": [], "x": null}});
        assert_eq!(canonical_digest(&padded), digest);
        assert_ne!(canonical_digest(&json!({"guests": 2.5, "time": "19:00"})), digest);
        assert_ne!(
            canonical_digest(&json!({"guests": 2, "time": "19:00", "outside": false})),
            digest
        );
    }

    #[test]
    fn saved_digests_keep_their_value() {
        // FNV-1a's published value for the one byte `1`.
        assert_eq!(digest(&1), "af63ac4c86019afc");
    }
}
