//! Schemas that come from Rust types.
//!
//! Such a type need not be `Serialize`, so its JSON form cannot be had from it. Instead the value
//! is shaped by the schema first, and the type is read from that.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Number, Value};

use super::{numbers, referred};

/// Subschemas are inlined, since Gemini ignores descriptions beside a `$ref`.
pub(super) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// `value` with the defaults that `T` fills in, and without the fields that it ignores.
pub(super) fn shape<T: DeserializeOwned>(root: &Value, mut value: Value) -> Result<Value, String> {
    shape_by(root, &[root], &mut value)?;
    T::deserialize(&value).map_err(|error| error.to_string())?;
    Ok(value)
}

fn shape_by(root: &Value, schemas: &[&Value], value: &mut Value) -> Result<(), String> {
    let mut parts = Vec::new();
    if !schemas.iter().all(|schema| collect(root, schema, value, &mut parts)) {
        return Ok(());
    }
    match value {
        Value::Object(fields) => {
            let known = parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
            let is_open = |part: &&Value| {
                ["additionalProperties", "unevaluatedProperties", "patternProperties"]
                    .iter()
                    .any(|keyword| part.get(keyword).is_some_and(|more| more != false))
            };
            if parts.iter().any(|part| part["type"] == "object") && !parts.iter().any(is_open) {
                fields.retain(|name, _| known.clone().any(|(known, _)| known == name));
            }
            for (name, schema) in known {
                if let Some(default) = schema.get("default").filter(|default| !default.is_null()) {
                    fields.entry(name).or_insert(default.clone());
                }
            }
            fields.iter_mut().try_for_each(|(name, field)| {
                let own = parts.iter().filter_map(|part| {
                    part["properties"].get(name).or(part.get("additionalProperties"))
                });
                shape_by(root, &Vec::from_iter(own), field)
            })
        }
        Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(index, item)| {
            let own =
                parts.iter().filter_map(|it| it["prefixItems"].get(index).or(it.get("items")));
            shape_by(root, &Vec::from_iter(own), item)
        }),
        Value::Number(number) if parts.iter().any(|part| is_rounded(number, &part["format"])) => {
            Err(numbers::inexact(&number.to_string()))
        }
        _ => Ok(()),
    }
}

/// Adds `schema` and the parts of it that describe `value`. Says whether they are certain, which
/// they are not where several variants of an untagged enum fit.
fn collect<'a>(
    root: &'a Value,
    schema: &'a Value,
    value: &Value,
    parts: &mut Vec<&'a Value>,
) -> bool {
    if parts.iter().any(|part| std::ptr::eq(*part, schema)) {
        return true;
    }
    parts.push(schema);
    let mut nested = Vec::from_iter(referred(root, schema));
    nested.extend(schema["allOf"].as_array().into_iter().flatten());
    for variants in ["oneOf", "anyOf"].iter().filter_map(|keyword| schema[keyword].as_array()) {
        let fits = |variant: &&Value| fits(referred(root, variant).unwrap_or(variant), value);
        match Vec::from_iter(variants.iter().filter(fits))[..] {
            [variant] => nested.push(variant),
            _ => return false,
        }
    }
    nested.into_iter().all(|schema| collect(root, schema, value, parts))
}

/// Tells the variants of an enum apart, by their type, their tag and their required fields.
fn fits(variant: &Value, value: &Value) -> bool {
    let has_type = match variant["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("number" | "integer") => value.is_number(),
        Some(_) => !value.is_object() && !value.is_array() && !value.is_number(),
        None => true,
    };
    let mut required = variant["required"].as_array().into_iter().flatten().flat_map(Value::as_str);
    let mut properties = variant["properties"].as_object().into_iter().flatten();
    has_type
        && required.all(|name| value.get(name).is_some())
        && properties.all(|(name, own)| own.get("const").is_none_or(|tag| *tag == value[name]))
}

/// Whether an `f32` or an `f64` would print as another number.
fn is_rounded(number: &Number, format: &Value) -> bool {
    let float = number.as_f64().unwrap_or_default();
    let held = match format.as_str() {
        Some("float") => (float as f32).to_string(),
        Some("double") => float.to_string(),
        _ => return false,
    };
    held != if number.is_f64() { float.to_string() } else { number.to_string() }
}
