//! Forgiving reads of an agent's JSON: a field of the wrong type counts as absent.

use serde_json::Value;

pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(crate) fn present(value: &Value) -> Option<Value> {
    (!value.is_null()).then(|| value.clone())
}
