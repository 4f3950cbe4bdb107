//! The generateContent request that asks the same as a chat completion.

use serde_json::{Value, json};

use crate::contents::{self, Head};
use crate::json::Proto;

pub(crate) fn translate(body: &Value) -> Value {
    let is_system = |message: &&Value| matches!(message.text("role"), "system" | "developer");
    let (system, messages): (Vec<_>, Vec<_>) = body.list("messages").iter().partition(is_system);
    let functions = body.list("tools").iter().map(|tool| &tool["function"]);
    let head = Head {
        system: system.iter().map(|message| contents::text(&message["content"])).collect(),
        tools: functions.map(|it| [&it["name"], &it["description"], &it["parameters"]]).collect(),
        cap: body.field("max_completion_tokens").unwrap_or(&body["max_tokens"]),
        effort: body.field("reasoning_effort").unwrap_or(&body["reasoning"]["effort"]),
        schema: &body["response_format"]["json_schema"]["schema"],
    };
    let content = |run: &[&Value]| {
        let role = if run[0]["role"] == "assistant" { "model" } else { "user" };
        json!({"role": role, "parts": Vec::from_iter(run.iter().copied().flat_map(parts))})
    };
    let runs = messages.chunk_by(|a, b| a["role"] == "tool" && b["role"] == "tool");
    contents::request(head, runs.map(content).collect())
}

fn parts(message: &Value) -> Vec<Value> {
    if message["role"] == "tool" {
        let text = contents::text(&message["content"]);
        let error = text.strip_prefix("Error: ");
        let (id, output) = (&message["tool_call_id"], error.unwrap_or(&text));
        return vec![contents::result(id, output, error.is_some(), Vec::new())];
    }
    let call = |call: &Value| {
        let function = &call["function"];
        let args: Value = serde_json::from_str(function.text("arguments")).unwrap_or_default();
        json!({"functionCall": {"id": call["id"], "name": function["name"], "args": args}})
    };
    let calls = message.list("tool_calls").iter().map(call);
    message.list("content").iter().filter(|it| *it != "").map(part).chain(calls).collect()
}

fn part(part: &Value) -> Value {
    let inner = &part[part.text("type")];
    let url = match part.text("type") {
        "image_url" => inner.text("url"),
        "file" => inner.text("file_data"),
        "document_url" => inner.as_str().unwrap_or_default(),
        "input_audio" => {
            let kind = format!("audio/{}", inner.text("format"));
            return json!({"inlineData": {"mimeType": kind, "data": inner["data"]}});
        }
        _ => return json!({"text": part.as_str().unwrap_or(part.text("text"))}),
    };
    match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((kind, data)) => json!({"inlineData": {"mimeType": kind, "data": data}}),
        None => json!({"fileData": {"fileUri": url}}),
    }
}
