//! The schemas of tools' arguments and of structured answers, and parsing a value by one.

pub(crate) mod answer;
#[cfg_attr(not(feature = "json-schema"), path = "no_constraints.rs")]
mod constraints;
pub(crate) mod declare;
pub(crate) mod meanings;
pub(crate) mod numbers;
mod typed;

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::constraints::Constraints;
use crate::{
    host::{Host, in_time},
    util::{json, sync::Callback},
};

/// A JSON Schema, and all that a value has to pass besides.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    json: Arc<Value>,
    /// A JavaScript library's parser. It stands in for the JSON Schema, and may change the value.
    pub parser: Option<Callback<Value, Value>>,
    /// Makes a value what the Rust type that the schema comes from will make of it.
    shape: Option<Shape>,
    pub validator: Option<Callback<Value, ()>>,
    constraints: Arc<OnceLock<Result<Constraints, String>>>,
}

type Shape = fn(&Value, Value) -> Result<Value, String>;

impl Schema {
    pub fn new(json: Value) -> Self {
        let (parser, shape, validator, constraints) = Default::default();
        Self { json: Arc::new(json), parser, shape, validator, constraints }
    }

    pub fn of<T: JsonSchema>() -> Self {
        Self::new(typed::schema_of::<T>())
    }

    /// The schema of `T`, for values that will be read as one.
    pub fn parsing<T: JsonSchema + DeserializeOwned>() -> Self {
        Self { shape: Some(typed::shape::<T>), ..Self::of::<T>() }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    /// Says why its constraints cannot be enforced.
    pub fn check(&self) -> Result<(), String> {
        match self.parser {
            _ if json::is_deeper_than(&self.json, json::MAX_DEPTH) => {
                Err("it is nested over 100 levels".into())
            }
            Some(_) => Ok(()),
            None => self.constraints().map(drop),
        }
    }

    /// What `value` comes to after defaults and transforms, or what is wrong with it. The error
    /// calls the value `name`.
    pub async fn parse(&self, host: &Host, value: &Value, name: &str) -> Result<Value, String> {
        let check_depth = |value| match json::is_deeper_than(value, json::MAX_DEPTH) {
            true => Err("nested too deeply".to_owned()),
            false => Ok(()),
        };
        check_depth(value)?;
        numbers::check(value, self.parser.is_some())?;
        let parsed = match (&self.parser, self.shape) {
            (Some(parser), _) => in_time(host, parser, value.clone()).await?,
            (None, shape) => {
                self.constraints()?.check(value, name)?;
                shape.map_or(Ok(value.clone()), |shape| shape(&self.json, value.clone()))?
            }
        };
        check_depth(&parsed)?;
        if let Some(validator) = &self.validator {
            in_time(host, validator, parsed.clone()).await?;
        }
        Ok(parsed)
    }

    fn constraints(&self) -> Result<&Constraints, String> {
        self.constraints.get_or_init(|| Constraints::of(&self.json)).as_ref().map_err(Clone::clone)
    }
}

/// What a `$ref` within `root` points at.
fn referred<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}
