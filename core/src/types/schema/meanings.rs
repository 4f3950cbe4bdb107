//! What a schema says about each part of one value.

use serde_json::Value;

use super::referred;
use crate::util::json::{self, Object};

/// References may go round in circles, and variants may multiply.
const MAX_VISITS: usize = 20_000;
const MAX_LEVELS: usize = 50;

/// The descriptions that `schema` has for the arguments, by path, such as `lines[].price`.
///
/// A description speaks of what the model has `written`, so it says where that is not what the
/// schema has `parsed` it into.
pub(crate) fn meanings(schema: &Value, written: &Value, parsed: &Value) -> Object {
    let mut walk = Walk { root: schema, visits: 0, meanings: Object::new() };
    walk.visit(schema, written, parsed, "", 0);
    walk.meanings
}

struct Walk<'a> {
    root: &'a Value,
    visits: usize,
    meanings: Object,
}

impl Walk<'_> {
    fn visit(&mut self, schema: &Value, written: &Value, parsed: &Value, path: &str, level: usize) {
        self.visits += 1;
        if self.visits > MAX_VISITS || level > MAX_LEVELS || parsed.is_null() {
            return;
        }
        if let Some(text) = schema["description"].as_str().filter(|_| !path.is_empty()) {
            self.add(path, text, written, parsed);
        }
        let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| schema[key].as_array());
        for part in parts.flatten().chain(referred(self.root, schema)) {
            if !is_other_variant(referred(self.root, part).unwrap_or(part), written) {
                self.visit(part, written, parsed, path, level + 1);
            }
        }
        for (name, field) in parsed.as_object().into_iter().flatten() {
            let part = schema["properties"].get(name).or(schema.get("additionalProperties"));
            let Some(part) = part else { continue };
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            self.visit(part, &written[name], field, &path, level + 1);
        }
        for (index, item) in parsed.as_array().into_iter().flatten().enumerate() {
            let (part, path) = match (schema["prefixItems"].get(index), schema.get("items")) {
                (Some(part), _) => (part, format!("{path}[{index}]")),
                (None, Some(part)) => (part, format!("{path}[]")),
                (None, None) => break,
            };
            self.visit(part, &written[index], item, &path, level + 1);
        }
    }

    fn add(&mut self, path: &str, text: &str, written: &Value, parsed: &Value) {
        let is_converted = !matches!(written, Value::Null | Value::Array(_) | Value::Object(_))
            && !json::same(written, parsed);
        let text = match is_converted {
            true => format!("{text} (as {}, before it was converted)", json::text(written)),
            false => text.to_owned(),
        };
        if let Value::String(known) = self.meanings.entry(path).or_insert(text.as_str().into())
            && !known.contains(&text)
        {
            *known = format!("{known} / {text}");
        }
    }
}

/// Whether a field that tells the variants of a union apart rules this one out.
fn is_other_variant(schema: &Value, value: &Value) -> bool {
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    properties.any(|(name, property)| {
        property.get("const").zip(value.get(name)).is_some_and(|(tag, given)| tag != given)
    })
}
