//! Enforces a JSON Schema, by way of the `jsonschema` crate.

use jsonschema::{ValidationError, Validator};
use serde_json::{Value, json};

use crate::util::json::clip;

/// Enough for the model to put a call right in one go.
const SHOWN_PROBLEMS: usize = 5;

#[derive(Debug)]
pub(super) struct Constraints(Validator);

impl Constraints {
    pub fn of(schema: &Value) -> Result<Self, String> {
        let options = jsonschema::options().offline().should_validate_formats(true);
        let mut schema = schema.clone();
        allow_null(&mut schema);
        options.build(&schema).map(Self).map_err(|error| in_words(&error, "schema"))
    }

    pub fn check(&self, value: &Value, name: &str) -> Result<(), String> {
        let errors = self.0.iter_errors(value).take(SHOWN_PROBLEMS);
        let problems: Vec<_> = errors.map(|error| in_words(&error, name)).collect();
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }
}

/// Gemini's schemas, like OpenAPI's, say `nullable: true`, which JSON Schema does not know.
fn allow_null(schema: &mut Value) {
    match schema {
        Value::Array(parts) => parts.iter_mut().for_each(allow_null),
        Value::Object(parts) => parts.values_mut().for_each(allow_null),
        _ => {}
    }
    if schema["nullable"] == true {
        if let Some(name) = schema.get_mut("type").filter(|it| it.is_string() && *it != "null") {
            *name = json!([name, "null"]);
        }
        schema
            .get_mut("enum")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|values| values.push(Value::Null));
    }
}

fn in_words(error: &ValidationError, name: &str) -> String {
    let path = error.instance_path().as_str().replace('/', ".");
    // The value is left out, since it may be large.
    format!("{name}{path}: {}", clip(&error.masked().to_string(), 500))
}
