//! Spells the settings, the messages, and a reply with its results.

use serde_json::Value;

use super::{DETAILS, EXTRA, FIELD, Server};
use crate::{
    Media, ThinkingLevel, Tool,
    history::entry::{Piece, ReplyPart},
    model::{
        request::{CallResult, Replay, Request, wire_id},
        wire::{fields, list, present},
    },
    providers::shared::{self, PDF, map_schemas},
    util::json::{self, Object, object},
};

const TOP_LOGPROBS: u8 = 10;

pub(super) fn head(request: &Request<'_>, server: Server) -> Object {
    let Request { generation, tools, wants_logprobs, .. } = *request;
    let cap = if server == Server::OpenAi { "max_completion_tokens" } else { "max_tokens" };
    let effort = match request.thinking {
        _ if request.forbids_thinking => Some("none"),
        Some(ThinkingLevel::Minimal) if server == Server::Ollama => Some("low"),
        level => level.map(ThinkingLevel::name),
    };
    let effort = effort.map(Value::from);
    let is_router = server == Server::OpenRouter;
    let caches_on_request = is_router && request.model.starts_with("anthropic/");
    present(&mut [
        ("model", Some(request.model.into())),
        ("stream", Some(true.into())),
        // Mistral refuses the field, and counts anyway.
        (
            "stream_options",
            fields(&mut [("include_usage", (server != Server::Mistral).then_some(true.into()))]),
        ),
        (cap, generation.max_output_tokens.map(Value::from)),
        if is_router {
            ("reasoning", fields(&mut [("effort", effort)]))
        } else {
            ("reasoning_effort", effort)
        },
        ("cache_control", fields(&mut [("type", caches_on_request.then(|| "ephemeral".into()))])),
        ("logprobs", wants_logprobs.then_some(true.into())),
        ("top_logprobs", wants_logprobs.then_some(TOP_LOGPROBS.into())),
        (
            "response_format",
            generation.response_schema.as_ref().map(|it| response_format(it, server)),
        ),
        ("tools", (!tools.is_empty()).then(|| tools.iter().map(declaration).collect())),
    ])
}

pub(super) fn system(request: &Request<'_>, server: Server) -> Option<Object> {
    // These two never show the schema to the model.
    let schema = request.generation.response_schema.as_ref();
    let schema = schema.filter(|_| matches!(server, Server::DeepSeek | Server::Ollama));
    let schema =
        schema.map(|it| format!("Answer in JSON that fits this schema: {}", json::text(it)));
    let texts = Vec::from_iter(request.generation.system.clone().into_iter().chain(schema));
    (!texts.is_empty()).then(|| said("system", texts.join("\n\n").into()))
}

/// Text alone goes as a string, which is all that some servers take.
pub(super) fn message(parts: Vec<Object>) -> Object {
    let texts: Option<Vec<_>> = parts.iter().map(|part| part.get("text")?.as_str()).collect();
    let text = texts.map(|texts| texts.join("\n\n"));
    said("user", text.map_or_else(|| parts.into(), Value::from))
}

pub(super) fn media(media: &Media, server: Server) -> Object {
    if let Some(text) = media.text() {
        return shared::text(&text);
    }
    let (kind, data) = (media.mime_type(), media.base64().unwrap_or_default());
    let url = || {
        Value::from(media.uri().map_or_else(|| format!("data:{kind};base64,{data}"), String::from))
    };
    let (name, value) = match audio_format(kind) {
        Some(format) => {
            ("input_audio", object([("data", data.into()), ("format", format.into())]).into())
        }
        None if kind == PDF && server == Server::Mistral => ("document_url", url()),
        None if kind == PDF => {
            let name = media.name().unwrap_or("document.pdf");
            ("file", object([("filename", name.into()), ("file_data", url())]).into())
        }
        None => ("image_url", object([("url", url())]).into()),
    };
    object([("type", name.into()), (name, value)])
}

pub(super) fn audio_format(mime_type: &str) -> Option<&'static str> {
    match mime_type {
        "audio/wav" | "audio/x-wav" => Some("wav"),
        "audio/mpeg" | "audio/mp3" => Some("mp3"),
        _ => None,
    }
}

pub(super) fn round(replay: &Replay<'_>, server: Server) -> Vec<Object> {
    let id = |result: &CallResult<'_>| {
        Value::from(wire_id(result.call, result.provider, replay.is_plain))
    };
    let call = |result: &CallResult<'_>| {
        let (name, arguments) =
            (shared::tool_name(&result.call.name), json::text(&result.call.args));
        Value::from(present(&mut [
            ("id", Some(id(result))),
            ("type", Some("function".into())),
            (
                "function",
                Some(object([("name", name.into()), ("arguments", arguments.into())]).into()),
            ),
            (EXTRA, result.provider.get(EXTRA).filter(|_| !replay.is_plain).cloned()),
        ]))
    };
    let (mut text, calls) = (String::new(), Vec::from_iter(replay.results.iter().map(call)));
    for part in replay.parts {
        match &part.piece {
            Some(Piece::Text(more)) => text += more,
            Some(Piece::Media(media)) if !media.is_thought() => {
                text += "[A file was generated here.]"
            }
            _ => {}
        }
    }
    if text.trim().is_empty() && calls.is_empty() {
        return Vec::new();
    }
    let is_silent = text.is_empty() && server != Server::DeepSeek;
    let mut reply = said("assistant", if is_silent { Value::Null } else { text.into() });
    reply.extend(reasoning(if replay.is_plain { &[] } else { replay.parts }, server));
    if !calls.is_empty() {
        reply.insert("tool_calls".into(), calls.into());
    }
    let results = replay.results.iter().map(|result| {
        let text =
            if result.is_error { format!("Error: {}", result.text()) } else { result.text() };
        object([("role", "tool".into()), ("tool_call_id", id(result)), ("content", text.into())])
    });
    [reply].into_iter().chain(results).collect()
}

/// A reply's thoughts, in the field in which they came.
fn reasoning(parts: &[ReplyPart], server: Server) -> Object {
    let thoughts = parts.iter().filter_map(|part| match &part.piece {
        Some(Piece::Thought(text)) => Some(text.as_str()),
        _ => None,
    });
    let details = parts.iter().filter_map(|part| part.provider.get(DETAILS)).flat_map(list);
    let details = Vec::from_iter(details.cloned());
    match parts.iter().find_map(|part| part.provider.get(FIELD)?.as_str()) {
        _ if !details.is_empty() => object([(DETAILS, details.into())]),
        // With tools, DeepSeek refuses a reply that lacks the field, even one that had no thoughts.
        _ if server == Server::DeepSeek => {
            object([("reasoning_content", String::from_iter(thoughts).into())])
        }
        Some(field) => object([(field, String::from_iter(thoughts).into())]),
        None => Object::new(),
    }
}

fn said(role: &str, content: Value) -> Object {
    object([("role", role.into()), ("content", content)])
}

fn declaration(tool: &Tool) -> Object {
    let mut parameters = tool.parameters().clone();
    // OpenAI refuses an object that lists none.
    if parameters.get("properties").is_none() {
        parameters["properties"] = Object::new().into();
    }
    let function = object([
        ("name", tool.name().into()),
        ("description", tool.description().into()),
        ("parameters", parameters),
    ]);
    object([("type", "function".into()), ("function", function.into())])
}

/// Strict mode takes only closed objects whose properties are all required. The answer is checked
/// against the whole schema either way.
fn response_format(schema: &Value, server: Server) -> Value {
    if server == Server::DeepSeek {
        return object([("type", "json_object".into())]).into();
    }
    let mut is_strict = schema["type"] == "object";
    let closed = map_schemas(schema, &mut |keywords| {
        is_strict &= !keywords.contains_key("oneOf") && !keywords.contains_key("allOf");
        if keywords.get("type").is_some_and(|it| it == "object")
            || keywords.contains_key("properties")
        {
            let count = keywords.get("properties").and_then(Value::as_object).map(Object::len);
            is_strict &= count == Some(keywords.get("required").map_or(0, |it| list(it).len()));
            is_strict &= *keywords.entry("additionalProperties").or_insert(false.into()) == false;
        }
    });
    let schema = if is_strict { closed } else { schema.clone() };
    let format =
        object([("name", "answer".into()), ("strict", is_strict.into()), ("schema", schema)]);
    object([("type", "json_schema".into()), ("json_schema", format.into())]).into()
}
