//! Spells the settings, the messages, and a reply with its results.

use std::mem;

use serde_json::Value;

use crate::{
    Media, ThinkingLevel, Tool,
    history::entry::Piece,
    model::{
        request::{CallResult, Replay, Request, wire_id},
        wire::{fields, offset, present},
    },
    providers::shared::{PDF, map_schemas, text, tool_name},
    util::json::{self, Object, object},
};

/// The API needs a cap, and every model since Claude 4 allows this one.
const DEFAULT_MAX_TOKENS: u32 = 32_000;
const MIN_BUDGET: u32 = 1_024;
/// Marks the names of the models that think by a budget, and know no effort.
const OLDER_MODELS: [&str; 5] = ["claude-3", "-4-0", "-4-1", "-4-2025", "-4-5"];
/// What structured output refuses. The answer is checked against these all the same.
const UNSUPPORTED: [&str; 12] = [
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "uniqueItems",
];

pub(super) fn head(request: &Request<'_>) -> Object {
    let Request { generation, tools, model, .. } = *request;
    let max_tokens = generation.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let has_budget = OLDER_MODELS.iter().any(|mark| model.contains(mark));
    let level = request.thinking.or(request.includes_thoughts().then_some(ThinkingLevel::Medium));
    // Even the least budget has to stay under the cap.
    let level = level.filter(|_| !has_budget || max_tokens > MIN_BUDGET);
    let display = if request.includes_thoughts() { "summarized" } else { "omitted" };
    let thinking = level.and_then(|level| {
        fields(&mut [
            ("type", Some(if has_budget { "enabled" } else { "adaptive" }.into())),
            ("budget_tokens", has_budget.then(|| budget(level, max_tokens).into())),
            ("display", Some(display.into())),
        ])
    });
    let effort =
        request.thinking.filter(|_| !has_budget).map(|it| it.max(ThinkingLevel::Low).name().into());
    present(&mut [
        ("model", Some(model.into())),
        ("max_tokens", Some(max_tokens.into())),
        ("stream", Some(true.into())),
        // This marks the last block for caching, so each request reads what the one before it
        // cached.
        ("cache_control", Some(object([("type", "ephemeral".into())]).into())),
        ("thinking", thinking),
        (
            "output_config",
            fields(&mut [
                ("effort", effort),
                ("format", generation.response_schema.as_ref().map(format)),
            ]),
        ),
        ("system", generation.system.as_deref().map(Value::from)),
        ("tools", (!tools.is_empty()).then(|| tools.iter().map(declaration).collect())),
    ])
}

pub(super) fn message(role: &str, mut blocks: Vec<Object>) -> Object {
    blocks.retain(|block| !is_blank(block));
    object([("role", role.into()), ("content", blocks.into())])
}

pub(super) fn media(media: &Media) -> Object {
    if let Some(content) = media.text() {
        return text(if content.trim().is_empty() { "[The file is empty.]" } else { &content });
    }
    let source = match media.uri() {
        Some(url) => object([("type", "url".into()), ("url", url.into())]),
        None => object([
            ("type", "base64".into()),
            ("media_type", media.mime_type().into()),
            ("data", media.base64().into()),
        ]),
    };
    let kind = if media.mime_type() == PDF { "document" } else { "image" };
    object([("type", kind.into()), ("source", source.into())])
}

pub(super) fn round(replay: &Replay<'_>) -> Vec<Object> {
    let results = replay.results.iter().map(|it| result(it, replay.is_plain)).collect();
    let mut messages = vec![message("assistant", reply(replay)), message("user", results)];
    messages.retain(|message| message["content"].get(0).is_some());
    messages
}

fn reply(replay: &Replay<'_>) -> Vec<Object> {
    // A signature can be bound to the messages that came before it.
    let keeps_thinking = !replay.is_plain && !replay.has_lost_its_past;
    let (mut blocks, mut thought) = (Vec::new(), String::new());
    for part in replay.parts {
        let kind = part.provider.get("type").and_then(Value::as_str);
        match (&part.piece, kind) {
            (Some(Piece::Thought(more)), None) => thought += more,
            (Some(Piece::Thought(_)), Some(_)) if keeps_thinking => {
                let (mut block, thought) = (part.provider.clone(), mem::take(&mut thought));
                if let Some(signed) = block.get_mut("thinking") {
                    // The signed thought may follow one that was cut off, and never got a
                    // signature.
                    let start = thought.len().saturating_sub(offset(signed));
                    *signed = thought.get(start..).unwrap_or(&thought).into();
                }
                blocks.push(block);
            }
            (Some(Piece::Text(said)), _) => blocks.push(text(said)),
            (Some(Piece::Media(media)), _) if !media.is_thought() => {
                blocks.push(text("[A file was generated here.]"))
            }
            (Some(Piece::Call(call)), _) => blocks.push(object([
                ("type", "tool_use".into()),
                ("id", wire_id(call, &part.provider, replay.is_plain).into()),
                ("name", tool_name(&call.name).into()),
                (
                    "input",
                    if call.args.is_object() {
                        call.args.clone()
                    } else {
                        object([("value", call.args.clone())]).into()
                    },
                ),
            ])),
            (None, _) if !replay.is_plain => blocks.push(part.provider.clone()),
            _ => {}
        }
    }
    // The API refuses a reply that ends in a thought, as one that was cut off can.
    let is_thought = |it: &Object| it.contains_key("signature") || it.contains_key("data");
    while blocks.pop_if(|last| is_thought(last) || is_blank(last)).is_some() {}
    blocks
}

fn result(result: &CallResult<'_>, is_plain: bool) -> Object {
    let files = result.media.iter().map(|file| media(file));
    let mut blocks = Vec::from_iter([text(&result.text())].into_iter().chain(files));
    // An error may hold only text, and may not be empty.
    blocks.retain(|block| !is_blank(block));
    let is_error =
        result.is_error && !blocks.is_empty() && blocks.iter().all(|it| it["type"] == "text");
    present(&mut [
        ("type", Some("tool_result".into())),
        ("tool_use_id", Some(wire_id(result.call, result.provider, is_plain).into())),
        ("content", (!blocks.is_empty()).then(|| blocks.into())),
        ("is_error", is_error.then_some(true.into())),
    ])
}

/// The API refuses a block of nothing but spaces.
fn is_blank(block: &Object) -> bool {
    block.get("text").and_then(Value::as_str).is_some_and(|text| text.trim().is_empty())
}

fn budget(level: ThinkingLevel, max_tokens: u32) -> u32 {
    let wanted = match level {
        ThinkingLevel::Minimal => MIN_BUDGET,
        ThinkingLevel::Low => 2_048,
        ThinkingLevel::Medium => 8_192,
        ThinkingLevel::High => 16_384,
        _ => 24_576,
    };
    wanted.min(max_tokens / 4 * 3).max(MIN_BUDGET)
}

fn declaration(tool: &Tool) -> Object {
    object([
        ("name", tool.name().into()),
        ("description", tool.description().into()),
        ("input_schema", tool.parameters().clone()),
    ])
}

fn format(schema: &Value) -> Value {
    let schema = map_schemas(schema, &mut |keywords| {
        let moved = Object::from_iter(
            UNSUPPORTED.iter().filter_map(|&key| keywords.shift_remove_entry(key)),
        );
        if !moved.is_empty() {
            let description =
                keywords.get("description").and_then(Value::as_str).unwrap_or_default();
            let description = format!("{description} {}", json::text(&moved));
            keywords.insert("description".into(), description.trim_start().into());
        }
        if let Some(options) = keywords.shift_remove("oneOf") {
            keywords.insert("anyOf".into(), options);
        }
        if keywords.get("type").is_some_and(|it| it == "object")
            || keywords.contains_key("properties")
        {
            keywords.insert("additionalProperties".into(), false.into());
        }
    });
    object([("type", "json_schema".into()), ("schema", schema)]).into()
}
