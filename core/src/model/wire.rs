//! Reading and writing the APIs' JSON, in which any field can be absent.

use serde_json::Value;

use crate::util::json::Object;

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string that is not empty.
pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// An offset or an index. A missing one is 0, since the API leaves zeros out.
pub(crate) fn offset(value: &Value) -> usize {
    value.as_u64().unwrap_or(0).try_into().unwrap_or(usize::MAX)
}

pub(crate) fn remove(object: &mut Object, key: &str) -> Value {
    object.shift_remove(key).unwrap_or_default()
}

pub(crate) fn into_text(value: Value) -> String {
    if let Value::String(text) = value { text } else { String::new() }
}

pub(crate) fn into_list(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { Vec::new() }
}

/// An object of the fields that have a value. It takes a slice so that wasm gets one copy of it.
pub(crate) fn present(fields: &mut [(&str, Option<Value>)]) -> Object {
    let mut object = Object::new();
    for (key, value) in fields {
        if let Some(value) = value.take() {
            object.insert((*key).to_owned(), value);
        }
    }
    object
}

/// As [`present`], but `None` rather than an empty object.
pub(crate) fn fields(fields: &mut [(&str, Option<Value>)]) -> Option<Value> {
    Some(present(fields)).filter(|object| !object.is_empty()).map(Value::from)
}
