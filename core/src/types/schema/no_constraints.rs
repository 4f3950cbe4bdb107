//! Without the `json-schema` feature the host parses every value, so a bare schema is refused.

use serde_json::{Value, json};

#[derive(Debug)]
pub(super) struct Constraints;

impl Constraints {
    pub fn of(schema: &Value) -> Result<Self, String> {
        match *schema == json!({"type": "object"}) {
            true => Ok(Self),
            false => Err("turnkeep-core was built without its `json-schema` feature".into()),
        }
    }

    pub fn check(&self, value: &Value, name: &str) -> Result<(), String> {
        if value.is_object() { Ok(()) } else { Err(format!("{name}: not an object")) }
    }
}
