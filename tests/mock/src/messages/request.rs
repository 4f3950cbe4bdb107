//! The generateContent request that asks the same as a Messages request.

use serde_json::{Value, json};

use crate::contents::{self, Head};
use crate::json::Proto;

pub(crate) fn translate(body: &Value) -> Value {
    let tools = body.list("tools").iter();
    let head = Head {
        system: contents::text(&body["system"]),
        tools: tools.map(|it| [&it["name"], &it["description"], &it["input_schema"]]).collect(),
        cap: &body["max_tokens"],
        effort: &body["output_config"]["effort"],
        schema: &body["output_config"]["format"]["schema"],
    };
    let content = |message: &Value| {
        let role = if message["role"] == "assistant" { "model" } else { "user" };
        json!({"role": role, "parts": Vec::from_iter(message.list("content").iter().map(part))})
    };
    contents::request(head, body.list("messages").iter().map(content).collect())
}

fn part(block: &Value) -> Value {
    let source = &block["source"];
    match block.text("type") {
        "thinking" | "redacted_thinking" => {
            json!({"text": block.text("thinking"), "thought": true})
        }
        "tool_use" => {
            json!({"functionCall": {"id": block["id"], "name": block["name"], "args": block["input"]}})
        }
        "tool_result" => {
            let media = block.list("content").iter().filter(|it| it.has("source")).map(part);
            let text = contents::text(&block["content"]);
            contents::result(
                &block["tool_use_id"],
                &text,
                block["is_error"] == true,
                media.collect(),
            )
        }
        _ if source.has("data") => {
            json!({"inlineData": {"mimeType": source["media_type"], "data": source["data"]}})
        }
        _ if source.has("url") => json!({"fileData": {"fileUri": source["url"]}}),
        _ => json!({"text": block.as_str().unwrap_or(block.text("text"))}),
    }
}
