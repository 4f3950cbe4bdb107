//! Builds the generateContent form of a request to chat completions or Messages.

use serde_json::{Value, json};

use crate::json::{Proto, present};

/// The fields of a request other than its history.
pub(crate) struct Head<'a> {
    pub system: String,
    /// The name, the description and the schema of each.
    pub tools: Vec<[&'a Value; 3]>,
    /// The limit on output tokens.
    pub cap: &'a Value,
    pub effort: &'a Value,
    pub schema: &'a Value,
}

pub(crate) fn request(head: Head<'_>, mut contents: Vec<Value>) -> Value {
    name_results(&mut contents);
    let declaration = |[name, description, schema]: [&Value; 3]| {
        present(json!({"name": name, "description": description, "parametersJsonSchema": schema}))
    };
    let tools = Vec::from_iter(head.tools.into_iter().map(declaration));
    let config = present(json!({
        "maxOutputTokens": head.cap,
        "thinkingConfig": head.effort.as_str().map(|level| json!({"thinkingLevel": level})),
        "responseMimeType": head.schema.is_object().then_some("application/json"),
        "responseJsonSchema": head.schema,
    }));
    present(json!({
        "systemInstruction": (!head.system.is_empty()).then(|| json!({"parts": [{"text": head.system}]})),
        "tools": (!tools.is_empty()).then(|| json!([{"functionDeclarations": tools}])),
        "generationConfig": (config != json!({})).then_some(config),
        "contents": contents,
    }))
}

/// A result is text on these APIs. Text that is JSON is read as the value that it spells.
pub(crate) fn result(id: &Value, text: &str, is_error: bool, media: Vec<Value>) -> Value {
    let value = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let key = if is_error { "error" } else { "output" };
    let media = (!media.is_empty()).then_some(media);
    json!({"functionResponse": present(json!({"id": id, "response": {key: value}, "parts": media}))})
}

/// A string, or the text of a list of blocks.
pub(crate) fn text(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().map(|block| block.text("text")).collect(),
        _ => content.as_str().unwrap_or_default().into(),
    }
}

/// These APIs give a result only the id of its call, and generateContent wants the name too.
fn name_results(contents: &mut [Value]) {
    for at in 1..contents.len() {
        let (before, rest) = contents.split_at_mut(at);
        let parts = rest[0]["parts"].as_array_mut().into_iter().flatten();
        for result in parts.filter_map(|part| part.get_mut("functionResponse")) {
            let mut calls = before[at - 1].list("parts").iter().map(|part| &part["functionCall"]);
            if let Some(call) = calls.find(|call| call["id"] == result["id"]) {
                result["name"] = call["name"].clone();
            }
        }
    }
}
