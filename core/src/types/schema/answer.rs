//! Reads a structured answer.

use serde_json::Value;

use super::Schema;
use crate::{ErrorKind, Result, host::Host, util::json};

impl Schema {
    /// Refuses a response schema that is not one, or cannot be enforced.
    pub fn check_for_answers(&self) -> Result<(), String> {
        if !self.json.is_object() {
            return Err("the response schema must be a JSON Schema object".into());
        }
        self.check().map_err(|problem| format!("the response schema cannot be enforced: {problem}"))
    }

    /// The value that the model's `text` gives.
    pub async fn read_answer(&self, host: &Host, text: &str) -> Result<Value> {
        let mismatch = |problem: String| {
            ErrorKind::BadReply.because(format!(
                "the answer is not the JSON that the response schema asks for ({problem}): {}",
                json::clip(text, 80)
            ))
        };
        let value = read_json(text).map_err(|error| mismatch(error.to_string()))?;
        self.parse(host, &value, "answer").await.map_err(mismatch)
    }
}

/// Reads JSON that may be in a Markdown fence, with or without words around it. All from the first
/// fence to the last is read, so that two blocks are an error and not a guess.
pub(crate) fn read_json(text: &str) -> Result<Value, json::ReadError> {
    json::read(text.as_bytes()).or_else(|error| {
        let inside = |fence| text.split_once(fence)?.1.rsplit_once(fence);
        let inside = inside("```").or(inside("~~~")).ok_or(error)?.0.trim_matches(['`', '~']);
        let is_label = inside.get(..4).is_some_and(|label| label.eq_ignore_ascii_case("json"));
        json::read(&inside.as_bytes()[if is_label { 4 } else { 0 }..])
    })
}
