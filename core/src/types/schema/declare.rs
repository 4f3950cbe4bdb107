//! Schemas in the shapes that models take. Values are still checked by the schema as it was given.

use serde_json::Value;

use super::referred;
use crate::util::json::{self, Object, object};

/// Ends a `$ref` that leads back to itself.
const MAX_LEVELS: usize = 8;
const COMBINERS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// A schema for arguments as one plain object, which is all that APIs take at the root. Libraries
/// put a `$ref` there for a named object, and a list of objects for a union or an intersection.
///
/// `None` if it does not describe an object.
pub(crate) fn arguments(root: &Value) -> Option<Value> {
    plain_object(root, root, MAX_LEVELS).map(Value::from)
}

/// A schema for an answer. Models ignore `const`, so it goes as an `enum` of one value.
pub(crate) fn answer(schema: &Value) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let declare = |(keyword, value): (&String, &Value)| {
        let value = match (keyword.as_str(), value) {
            ("const", value) => return ("enum".into(), vec![value.clone()].into()),
            ("enum" | "default" | "examples", value) => value.clone(),
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => named.iter().map(|(name, schema)| (name.clone(), answer(schema))).collect(),
            (_, Value::Array(schemas)) => schemas.iter().map(answer).collect(),
            (_, value) => answer(value),
        };
        (keyword.clone(), value)
    };
    let is_outranked = |keyword: &str| keyword == "enum" && keywords.contains_key("const");
    keywords.iter().filter(|(keyword, _)| !is_outranked(keyword)).map(declare).collect()
}

fn plain_object(root: &Value, schema: &Value, levels: usize) -> Option<Object> {
    let plain = |schema| plain_object(root, schema, levels.checked_sub(1)?);
    let mut parts = Vec::from_iter(referred(root, schema).and_then(plain));
    parts.extend(list(&schema["allOf"]).iter().filter_map(plain));
    for keyword in ["anyOf", "oneOf"] {
        parts.extend(union(list(&schema[keyword]).iter().filter_map(plain).collect()));
    }
    let types = &schema["type"];
    let is_object = types == "object" || list(types).iter().any(|name| name == "object");
    if !is_object && (!types.is_null() || parts.is_empty()) {
        return None;
    }

    let mut own = schema.as_object()?.clone();
    own.retain(|keyword, _| !COMBINERS.contains(&keyword.as_str()));
    own.insert("type".into(), "object".into());
    parts.into_iter().for_each(|part| add(&mut own, part));
    Some(own)
}

/// Merges the keywords of `part` into `own`, so that `own` describes both.
fn add(own: &mut Object, part: Object) {
    for (keyword, value) in part {
        match (keyword.as_str(), own.get_mut(&keyword), value) {
            ("required", Some(Value::Array(names)), Value::Array(more)) => {
                more.into_iter().for_each(|name| push_new(names, name));
            }
            ("properties", Some(Value::Object(fields)), Value::Object(more)) => fields.extend(more),
            ("description", Some(Value::String(text)), Value::String(more)) => {
                *text = format!("{text}\n{more}");
            }
            (_, None, value) => drop(own.insert(keyword, value)),
            _ => {}
        }
    }
}

/// One object with the fields of all `variants`. Its description says which go together.
fn union(mut variants: Vec<Object>) -> Option<Object> {
    if variants.len() < 2 {
        return variants.pop();
    }
    let variants: Vec<Value> = variants.into_iter().map(Value::from).collect();
    let (mut fields, mut description) =
        (Object::new(), "Give one of these sets of fields:".to_owned());
    for variant in &variants {
        description += "\n-";
        for (name, schema) in variant["properties"].as_object().into_iter().flatten() {
            if let Value::Array(choices) = fields.entry(name).or_insert(Value::Array(Vec::new())) {
                push_new(choices, answer(schema));
            }
            description += &match schema.get("const") {
                Some(tag) => format!(" {name}={}", json::text(tag)),
                None if list(&variant["required"]).iter().any(|it| it == name) => {
                    format!(" {name}")
                }
                None => format!(" [{name}]"),
            };
        }
        description.extend(variant["description"].as_str().map(|text| format!(": {text}")));
    }
    for field in fields.values_mut() {
        *field = match list(field) {
            [only] => only.clone(),
            _ => object([("anyOf", field.take())]).into(),
        };
    }
    let mut required = list(&variants[0]["required"]).to_vec();
    required.retain(|name| variants.iter().all(|it| list(&it["required"]).contains(name)));
    Some(object([
        ("description", description.into()),
        ("properties", fields.into()),
        ("required", required.into()),
    ]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn push_new(items: &mut Vec<Value>, item: Value) {
    if !items.contains(&item) {
        items.push(item);
    }
}
