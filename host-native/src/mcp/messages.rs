//! Reads and mends what a server says. The SDK drops a message with any oddity, which would leave
//! its call waiting.

use rmcp::model::ContentBlock;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::output::UNKNOWN;
use crate::surrogates::without_lone_surrogates;

pub(super) enum Message {
    Reply(Reply),
    /// A request or a notification.
    Other(Value),
}

pub(super) struct Reply {
    /// The request that it claims to answer.
    pub id: Option<i64>,
    outcome: Result<Value, Value>,
}

impl Reply {
    pub fn failure(why: impl Into<String>) -> Self {
        Self { id: None, outcome: Err(why.into().into()) }
    }

    pub fn error(&self) -> Option<&Value> {
        self.outcome.as_ref().err()
    }

    /// The reply in a form that the SDK reads, as the answer to request `id`.
    pub fn to(self, id: i64) -> Value {
        match self.outcome {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": mend_result(result) }),
            Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": mend_error(error) }),
        }
    }
}

/// The messages in a line, an event or a body. Log output holds none.
pub(super) fn read(text: &str) -> Vec<Message> {
    let text = without_lone_surrogates(text);
    let parsed = serde_json::from_str(&text).or_else(|error| {
        // Output with no line break of its own may stand before the message.
        let start = text.find("{\"").filter(|&start| start > 0);
        start.and_then(|start| serde_json::from_str(&text[start..]).ok()).ok_or(error)
    });
    match parsed {
        Ok(Value::Array(batch)) => batch.into_iter().filter_map(message).collect(),
        Ok(one) => message(one).into_iter().collect(),
        Err(error) if is_meant_as_reply(&text) => {
            let why = format!("its answer is not valid JSON ({error}); the tool may have run");
            vec![Message::Reply(Reply { id: only_id(&text), ..Reply::failure(why) })]
        }
        Err(_) => Vec::new(),
    }
}

fn message(value: Value) -> Option<Message> {
    let Value::Object(mut fields) = value else { return None };
    if fields.contains_key("method") {
        return Some(Message::Other(fields.into()));
    }
    let id = fields.get("id").and_then(|id| id.as_i64().or_else(|| id.as_str()?.parse().ok()));
    let is_rpc = fields.contains_key("jsonrpc");
    let outcome = match (fields.remove("result"), fields.remove("error")) {
        _ if !is_rpc && id.is_none() => return None,
        (_, Some(error)) if !error.is_null() => Err(error),
        (Some(result), _) => Ok(result),
        _ if is_rpc => Err("its answer holds no result; the tool may have run".into()),
        _ => return None,
    };
    Some(Message::Reply(Reply { id, outcome }))
}

fn is_meant_as_reply(text: &str) -> bool {
    text.starts_with('{') && text.contains("\"jsonrpc\"") && !text.contains("\"method\"")
}

fn only_id(text: &str) -> Option<i64> {
    let (_, rest) = text.split_once("\"id\":").filter(|(_, rest)| !rest.contains("\"id\":"))?;
    rest.split([',', '}']).next()?.trim().parse().ok()
}

fn mend_error(error: Value) -> Value {
    let code = error["code"].as_i64().and_then(|code| i32::try_from(code).ok());
    let words = error["message"].as_str().or(error.as_str());
    let message = words.map_or_else(|| error.to_string(), String::from);
    json!({ "code": code.unwrap_or(-32603), "message": message, "data": error["data"] })
}

fn mend_result(mut result: Value) -> Value {
    let Some(fields) = result.as_object_mut() else { return result };
    fields.retain(|key, value| match key.as_str() {
        "_meta" => value.is_object(),
        "nextCursor" => value.as_str().is_some_and(|cursor| !cursor.is_empty()),
        "tools" => true,
        _ => !value.is_null(),
    });
    if let Some(flag) = fields.get_mut("isError") {
        *flag = (*flag == true || *flag == "true" || *flag == 1).into();
    }
    if let Some(content) = fields.get_mut("content") {
        *content = items(content.take()).map(mend_block).collect();
    }
    if let Some(tools) = fields.get_mut("tools") {
        *tools = items(tools.take()).filter_map(mend_tool).collect();
    }
    result
}

fn items(list: Value) -> impl Iterator<Item = Value> {
    match list {
        Value::Array(items) => items.into_iter(),
        Value::Null => Vec::new().into_iter(),
        one => vec![one].into_iter(),
    }
}

fn mend_block(mut block: Value) -> Value {
    if let Some(fields) = block.as_object_mut() {
        fields.retain(|key, _| key != "annotations" && key != "_meta");
    }
    if ContentBlock::deserialize(&block).is_ok() {
        return block;
    }
    let text = match block.get("text").unwrap_or(&block) {
        Value::String(text) => text.clone(),
        other if block["type"] == "text" => other.to_string(),
        _ => UNKNOWN.into(),
    };
    json!({ "type": "text", "text": text })
}

/// Keeps only what is used, so that nothing else can spoil the list.
fn mend_tool(tool: Value) -> Option<Value> {
    if !tool["name"].is_string() {
        tracing::warn!("an MCP tool is left out, since it has no name");
        return None;
    }
    Some(json!({
        "name": tool["name"],
        "title": tool["title"].as_str(),
        "description": tool["description"].as_str(),
        "inputSchema": tool["inputSchema"].as_object().unwrap_or(&Map::new()),
    }))
}
