//! JSON Schema: deriving one from a type, and the basic check of a value against one.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use crate::json;

/// The schema of `T`. Subschemas are inlined, since Gemini ignores descriptions beside a `$ref`.
pub(crate) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Checks `type`, `enum`, `required`, `properties` and `items`. Other keywords are left to the tool.
pub(super) fn check(schema: &Value, value: &Value, path: &str) -> Result<(), String> {
    let fits_type = match &schema["type"] {
        Value::Array(names) => names.iter().any(|name| has_type(value, name)),
        name => has_type(value, name),
    };
    if !fits_type {
        return Err(format!("{path} must be of type {}", json::text(&schema["type"])));
    }
    // 1 and 1.0 are the same JSON number.
    let is_value = |option: &Value| {
        option == value || (option.is_number() && option.as_f64() == value.as_f64())
    };
    if schema["enum"].as_array().is_some_and(|options| !options.iter().any(is_value)) {
        return Err(format!("{path} must be one of {}", json::text(&schema["enum"])));
    }
    match value {
        Value::Object(fields) => {
            let mut required =
                schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            if let Some(missing) = required.find(|name| !fields.contains_key(*name)) {
                return Err(format!("{path}.{missing} is required"));
            }
            fields.iter().try_for_each(|(name, field)| {
                check(&schema["properties"][name], field, &format!("{path}.{name}"))
            })
        }
        Value::Array(items) => (items.iter().enumerate()).try_for_each(|(index, item)| {
            check(&schema["items"], item, &format!("{path}[{index}]"))
        }),
        _ => Ok(()),
    }
}

fn has_type(value: &Value, name: &Value) -> bool {
    match name.as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("number") => value.is_number(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("boolean") => value.is_boolean(),
        Some("null") => value.is_null(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::check;

    #[test]
    fn the_first_problem_is_named_with_its_path() {
        let schema = json!({
            "type": "object",
            "required": ["guests"],
            "properties": {
                "guests": {"type": "array", "items": {"type": "object", "properties": {
                    "age": {"type": ["integer", "null"]},
                    "meal": {"enum": ["fish", 2]},
                }}},
            },
        });
        let problem = |value| check(&schema, &value, "args").err();

        assert_eq!(
            problem(json!({"guests": [{"age": 4.0, "meal": 2.0}, {"age": null}], "x": 1})),
            None
        );
        assert_eq!(problem(json!({})).unwrap(), "args.guests is required");
        assert_eq!(problem(json!([])).unwrap(), r#"args must be of type "object""#);
        assert_eq!(
            problem(json!({"guests": [{}, {"age": 4.5}]})).unwrap(),
            r#"args.guests[1].age must be of type ["integer","null"]"#
        );
        assert_eq!(
            problem(json!({"guests": [{"meal": "pie"}]})).unwrap(),
            r#"args.guests[0].meal must be one of ["fish",2]"#
        );
    }
}
