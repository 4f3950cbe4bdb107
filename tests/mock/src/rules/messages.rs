//! What Anthropic's Messages API refuses.

use std::collections::HashSet;

use serde_json::Value;

use super::other_limits::INVALID_SIGNATURE;
use super::shape::{self, is_among, only};
use crate::json::{Proto, find};
use crate::ledger::{self, Ledger};
use crate::refusal::{Verdict, require};
use crate::{Protocol, Request, Settings};

const FIELDS: &str = "model max_tokens messages stream system tools tool_choice thinking \
    output_config cache_control stop_sequences metadata service_tier temperature top_p top_k";
const MEDIA_TYPES: &str = "image/png image/jpeg image/webp image/gif application/pdf text/plain";

pub(super) fn check(request: &Request, ledger: &Ledger, settings: &Settings) -> Verdict {
    let version = request.headers.get("anthropic-version").map_or("", String::as_str);
    require!(is_among(version, "2023-06-01 2026-10-21"), "anthropic-version: header is required");
    check_settings(&request.json)?;

    let messages = request.json.list("messages");
    require!(!messages.is_empty(), "messages: at least one message is required");
    require!(
        ledger.has_paused || messages.last().is_some_and(|last| last["role"] == "user"),
        "This model does not support assistant message prefill."
    );
    let (mut open, mut ids) = (Vec::new(), HashSet::new());
    for (index, message) in messages.iter().enumerate() {
        let (at, blocks) = (format!("messages.{index}"), message.list("content"));
        only(message, &at, "role content")?;
        require!(!blocks.is_empty(), "{at}: all messages must have non-empty content");
        let kinds = match message.text("role") {
            "assistant" => "text thinking redacted_thinking tool_use",
            role => {
                require!(role == "user", "{at}.role: Input should be 'user' or 'assistant'");
                "text image document tool_result"
            }
        };
        require!(
            blocks.last().and_then(ledger::block_signature).is_none(),
            "{at}: The final block in an assistant message cannot be `thinking`."
        );
        check_results(blocks, &mut open, &at)?;
        for block in blocks {
            check_block(block, kinds, &at)?;
            if block["type"] == "tool_use" {
                let id = block.text("id");
                require!(ids.insert(id), "{at}: `tool_use` ids must be unique");
                shape::own_id(id, Protocol::Messages, ledger, settings)?;
                open.push(id);
            } else if let Some(signature) = ledger::block_signature(block) {
                let issued = ledger.thought(signature, Protocol::Messages);
                require!(
                    settings.trust_foreign
                        || issued.is_some_and(|it| it.text == block.text("thinking")),
                    "{at}: {INVALID_SIGNATURE}"
                );
            }
        }
    }
    check_results(&[], &mut open, "messages")
}

/// The `blocks` of a message must start with a result for each `open` call, and hold no other.
fn check_results(blocks: &[Value], open: &mut Vec<&str>, at: &str) -> Verdict {
    let is_result = |block: &&Value| block["type"] == "tool_result";
    let first = blocks.iter().take_while(is_result).map(|block| block.text("tool_use_id"));
    let first = Vec::from_iter(first);
    require!(
        open.iter().all(|id| first.contains(id)),
        "{at}: `tool_use` ids were found without `tool_result` blocks immediately after"
    );
    require!(
        blocks.iter().filter(is_result).count() == open.len(),
        "{at}: unexpected `tool_use_id` found in `tool_result` blocks"
    );
    open.clear();
    Ok(())
}

fn check_block(block: &Value, kinds: &str, at: &str) -> Verdict {
    let kind = if block.is_string() { "text" } else { block.text("type") };
    require!(is_among(kind, kinds), "{at}: a `{kind}` block is not permitted here");
    let fields = match kind {
        "text" => {
            let text = block.as_str().unwrap_or(block.text("text"));
            require!(
                !text.trim().is_empty(),
                "{at}: text content blocks must contain non-whitespace text"
            );
            "text citations"
        }
        "thinking" => {
            require!(block["thinking"].is_string(), "{at}.thinking: Field required");
            "thinking signature"
        }
        "redacted_thinking" => "data",
        "tool_use" => {
            shape::name(block.text("id"), &format!("{at}.tool_use.id"))?;
            shape::name(block.text("name"), &format!("{at}.tool_use.name"))?;
            require!(block["input"].is_object(), "{at}.tool_use.input: Input should be an object");
            "id name input caller"
        }
        "tool_result" => {
            let (content, is_error) = (block.list("content"), block["is_error"] == true);
            require!(!is_error || !content.is_empty(), "{at}: an error's content cannot be empty");
            let kinds = if is_error { "text" } else { "text image document" };
            content.iter().try_for_each(|inner| check_block(inner, kinds, at))?;
            "tool_use_id content is_error"
        }
        _ => {
            let source = &block["source"];
            require!(
                !source.has("data") || is_among(source.text("media_type"), MEDIA_TYPES),
                "{at}.{kind}.source.media_type: Input should be one of {MEDIA_TYPES}"
            );
            "source title context citations"
        }
    };
    if block.is_string() {
        Ok(())
    } else {
        only(block, at, &format!("type cache_control {fields}"))
    }
}

fn check_settings(body: &Value) -> Verdict {
    only(body, "", FIELDS)?;
    let cap = body["max_tokens"].as_u64().unwrap_or(0);
    require!(cap > 0, "max_tokens: Field required");
    let (thinking, output) = (&body["thinking"], &body["output_config"]);
    only(thinking, "thinking", "type budget_tokens display")?;
    require!(
        thinking["type"] != "enabled"
            || (1_024..cap).contains(&thinking["budget_tokens"].as_u64().unwrap_or(0)),
        "thinking.budget_tokens: must be at least 1024, and less than `max_tokens`"
    );
    only(output, "output_config", "effort format")?;
    require!(
        !output.has("effort") || is_among(output.text("effort"), "low medium high xhigh max"),
        "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
    );
    let schema = &output["format"]["schema"];
    let has_bound =
        |it: &Value| ["minimum", "maximum", "maxLength"].iter().any(|key| it[key].is_number());
    require!(
        shape::open_object(schema).or(find(schema, &has_bound)).is_none(),
        "output_config.format.schema: objects must be closed, and bounds are not supported"
    );
    for (index, tool) in body.list("tools").iter().enumerate() {
        let at = format!("tools.{index}");
        only(tool, &at, "name description input_schema strict cache_control")?;
        shape::name(tool.text("name"), &at)?;
        require!(
            tool["input_schema"]["type"] == "object",
            "{at}.input_schema.type: Field required"
        );
    }
    Ok(())
}
