//! Reads a request as protobuf's JSON parser does: a key may be in camelCase or snake_case, and
//! `null` means absent.

use serde_json::Value;

pub(crate) trait Proto {
    /// The field with this camelCase name.
    fn field(&self, name: &str) -> Option<&Value>;

    /// The field, or `null`, which has no fields of its own.
    fn at(&self, name: &str) -> &Value {
        self.field(name).unwrap_or(&Value::Null)
    }

    fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// A string field, which is empty by default.
    fn text(&self, name: &str) -> &str {
        self.at(name).as_str().unwrap_or_default()
    }

    /// A repeated field. A lone value counts as a list of one.
    fn list(&self, name: &str) -> &[Value] {
        match self.field(name) {
            Some(Value::Array(items)) => items,
            Some(item) => std::slice::from_ref(item),
            None => &[],
        }
    }
}

impl Proto for Value {
    fn field(&self, name: &str) -> Option<&Value> {
        entries(self).find(|(key, _)| spells(key, name)).map(|(_, value)| value)
    }
}

/// The fields of an object that are set.
pub(crate) fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = object.as_object().into_iter().flatten();
    fields.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.as_str(), value))
}

/// `object` without its fields that are `null`.
pub(crate) fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Whether `key` spells one of the space-separated camelCase `names`.
pub(crate) fn is_one_of(key: &str, names: &str) -> bool {
    names.split_whitespace().any(|name| spells(key, name))
}

/// The first value at any depth, `value` included, that passes `test`.
pub(crate) fn find<'a>(value: &'a Value, test: &impl Fn(&Value) -> bool) -> Option<&'a Value> {
    match value {
        _ if test(value) => Some(value),
        Value::Array(items) => items.iter().find_map(|item| find(item, test)),
        Value::Object(fields) => fields.values().find_map(|item| find(item, test)),
        _ => None,
    }
}

fn spells(key: &str, name: &str) -> bool {
    let snake_case = name.bytes().flat_map(|byte| {
        byte.is_ascii_uppercase().then_some(b'_').into_iter().chain([byte.to_ascii_lowercase()])
    });
    key == name || (key.len() > name.len() && key.bytes().eq(snake_case))
}
