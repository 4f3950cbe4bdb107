//! What OpenAI refuses, with room for the fields that other servers document.

use std::collections::HashSet;

use serde_json::Value;

use super::shape::{self, is_among, only};
use crate::json::{Proto, entries, find};
use crate::ledger::{self, Ledger};
use crate::refusal::{Verdict, require};
use crate::{Protocol, Settings};

const FIELDS: &str = "model messages stream stream_options tools tool_choice parallel_tool_calls \
    max_tokens max_completion_tokens reasoning_effort reasoning thinking response_format logprobs \
    top_logprobs temperature top_p seed stop n user store metadata service_tier cache_control \
    provider include_reasoning";
const ASSISTANT: &str =
    "role name content refusal tool_calls reasoning reasoning_content reasoning_details prefix";
const MAX_ID: usize = 40;

pub(super) fn check(body: &Value, ledger: &Ledger, settings: &Settings) -> Verdict {
    only(body, "", FIELDS)?;
    only(&body["stream_options"], "stream_options", "include_usage")?;
    require!(
        !body.has("top_logprobs") || body["logprobs"] == true,
        "top_logprobs: logprobs must be true"
    );
    check_tools(body)?;
    check_format(&body["response_format"])?;

    let messages = body.list("messages");
    require!(!messages.is_empty(), "messages: at least one message is required");
    let (mut open, mut ids) = (Vec::new(), HashSet::new());
    for (index, message) in messages.iter().enumerate() {
        let at = format!("messages[{index}]");
        check_message(message, &at)?;
        if message["role"] == "tool" {
            let id = message.text("tool_call_id");
            require!(
                open.contains(&id),
                "{at}: messages with role 'tool' must be a response to a preceding message with \
                 'tool_calls'."
            );
            open.retain(|waiting| *waiting != id);
            continue;
        }
        check_answered(&open)?;
        for call in message.list("tool_calls") {
            let id = call.text("id");
            check_call(call, &at)?;
            require!(ids.insert(id), "{at}: Duplicate tool call id {id}");
            shape::own_id(id, Protocol::ChatCompletions, ledger, settings)?;
            open.push(id);
        }
        for signature in ledger::chat_signatures(message) {
            require!(
                settings.trust_foreign
                    || ledger.thought(signature, Protocol::ChatCompletions).is_some(),
                "{at}: {}",
                super::other_limits::UNVERIFIED
            );
        }
    }
    check_answered(&open)
}

fn check_answered(open: &[&str]) -> Verdict {
    require!(
        open.is_empty(),
        "An assistant message with 'tool_calls' must be followed by tool messages responding to \
         each 'tool_call_id'. The following tool_call_ids did not have response messages: {}",
        open.join(", ")
    );
    Ok(())
}

fn check_message(message: &Value, at: &str) -> Verdict {
    let (role, content) = (message.text("role"), &message["content"]);
    require!(is_among(role, "system developer user assistant tool"), "{at}.role: Invalid value");
    let (fields, kinds) = match role {
        "assistant" => (ASSISTANT, "text"),
        "tool" => ("role name content tool_call_id", "text"),
        "user" => ("role name content", "text image_url file input_audio document_url"),
        _ => ("role name content", "text"),
    };
    only(message, at, fields)?;
    require!(message["tool_calls"] != Value::Array(Vec::new()), "{at}.tool_calls: empty array");
    let is_empty = message.list("content").is_empty() || role == "assistant" && content == "";
    require!(!is_empty || message.has("tool_calls"), "{at}.content: expected a string or parts");
    for part in message.list("content").iter().filter(|_| !content.is_string()) {
        let kind = part.text("type");
        require!(is_among(kind, kinds), "{at}.content: a {role} message cannot hold '{kind}'");
        require!(part.has(kind), "{at}.content: Missing required parameter '{kind}'");
        only(part, at, &format!("type cache_control document_name {kind}"))?;
    }
    Ok(())
}

fn check_call(call: &Value, at: &str) -> Verdict {
    let (at, function) = (format!("{at}.tool_calls"), &call["function"]);
    only(call, &at, "id type index function extra_content")?;
    require!(call["type"] == "function", "{at}.type: expected 'function'");
    require!(
        (1..=MAX_ID).contains(&call.text("id").len()),
        "{at}.id: expected a string of 1 to {MAX_ID} characters"
    );
    shape::name(function.text("name"), &at)?;
    let arguments = serde_json::from_str::<Value>(function.text("arguments"));
    require!(arguments.is_ok(), "{at}.function.arguments: expected a string of JSON");
    Ok(())
}

fn check_tools(body: &Value) -> Verdict {
    require!(body["tools"] != Value::Array(Vec::new()), "tools: empty array");
    for (index, tool) in body.list("tools").iter().enumerate() {
        let (at, function) = (format!("tools[{index}]"), &tool["function"]);
        only(tool, &at, "type function")?;
        only(function, &at, "name description parameters strict")?;
        require!(tool["type"] == "function", "{at}.type: expected 'function'");
        shape::name(function.text("name"), &at)?;
        let schema = &function["parameters"];
        require!(
            schema.is_null() || schema["type"] == "object" && schema.has("properties"),
            "{at}: object schema missing properties"
        );
    }
    Ok(())
}

fn check_format(format: &Value) -> Verdict {
    only(format, "response_format", "type json_schema")?;
    let Some(named) = format.field("json_schema") else { return Ok(()) };
    shape::name(named.text("name"), "response_format.json_schema.name")?;
    let has_optional = |it: &Value| {
        it["type"] == "object" && entries(&it["properties"]).count() != it.list("required").len()
    };
    let schema = &named["schema"];
    require!(
        named["strict"] != true
            || shape::open_object(schema).or(find(schema, &has_optional)).is_none(),
        "response_format: in strict mode, every object must be closed and require all its properties"
    );
    Ok(())
}
