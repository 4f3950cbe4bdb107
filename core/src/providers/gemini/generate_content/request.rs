//! Spells the settings, and a reply with its results.

use serde_json::Value;

use super::part::{self, CALL, SIGNATURE};
use crate::{
    BuiltinTool, Tool,
    history::{entry::Piece, item::media_placeholder},
    model::{
        provider::Frame,
        request::{CallResult, Replay, Request},
        wire::{fields, present},
    },
    util::json::{Object, object},
};

/// Google's stand-in for a signature that is lost, foreign or rejected.
const DUMMY_SIGNATURE: &str = "skip_thought_signature_validator";

pub(crate) fn head(request: &Request<'_>) -> Object {
    let Request { generation, tools, .. } = request;
    let mut all_tools = Vec::new();
    if !tools.is_empty() {
        all_tools.push(object([("functionDeclarations", tools.iter().map(declaration).collect())]));
    }
    for tool in &generation.builtin_tools {
        let name = match tool {
            BuiltinTool::Search => "googleSearch",
            BuiltinTool::UrlContext => "urlContext",
            BuiltinTool::CodeExecution => "codeExecution",
        };
        all_tools.push(object([(name, Object::new().into())]));
    }
    let is_mixed = !tools.is_empty() && !generation.builtin_tools.is_empty();

    let thinking = fields(&mut [
        ("thinkingLevel", request.thinking.map(|level| level.name().into())),
        ("includeThoughts", request.includes_thoughts().then_some(true.into())),
    ]);
    let config = fields(&mut [
        ("maxOutputTokens", generation.max_output_tokens.map(Value::from)),
        ("thinkingConfig", thinking),
        (
            "responseMimeType",
            generation.response_schema.as_ref().map(|_| "application/json".into()),
        ),
        ("responseJsonSchema", generation.response_schema.clone()),
    ]);
    present(&mut [
        ("systemInstruction", generation.system.as_deref().map(instruction)),
        ("tools", (!all_tools.is_empty()).then(|| all_tools.into())),
        (
            "toolConfig",
            fields(&mut [("includeServerSideToolInvocations", is_mixed.then_some(true.into()))]),
        ),
        ("generationConfig", config),
        ("continuationToken", request.continuation.map(Value::from)),
    ])
}

pub(crate) fn round(replay: Replay<'_>) -> Vec<Object> {
    let reply = reply(&replay);
    let results = replay.results.into_iter().map(result).collect();
    let mut contents = Vec::new();
    for (role, parts) in [("model", reply), ("user", results)] {
        if !parts.is_empty() {
            contents.push(content(role, parts));
        }
    }
    contents
}

/// Vertex AI has rejected the ids of calls and results.
pub(crate) fn without_ids(mut contents: Vec<Object>) -> Vec<Object> {
    let parts = contents.iter_mut().filter_map(|it| it.get_mut("parts")?.as_array_mut()).flatten();
    for (key, value) in parts.filter_map(Value::as_object_mut).flatten() {
        if let Some(fields) =
            value.as_object_mut().filter(|_| key == CALL || key == "functionResponse")
        {
            fields.shift_remove("id");
        }
    }
    contents
}

pub(crate) fn content(role: &str, parts: Vec<Object>) -> Object {
    object([("role", role.into()), ("parts", parts.into())])
}

pub(crate) fn frame(is_user: bool) -> Frame {
    let (role, before) = match is_user {
        true => ("user", r#"{"role":"user","parts":[{"text":"#),
        false => ("model", r#"{"role":"model","parts":[{"text":"#),
    };
    Frame { role, before, after: "}]}" }
}

fn reply(&Replay { parts: stored, is_plain, changes, .. }: &Replay<'_>) -> Vec<Object> {
    let mut parts = Vec::new();
    for stored in stored {
        let is_unsigned = is_plain || !stored.provider.contains_key(SIGNATURE);
        let placeholder = match &stored.piece {
            Some(Piece::Media(media)) => media_placeholder(changes, media),
            _ => None,
        };
        parts.push(match (&stored.piece, placeholder) {
            (Some(Piece::Media(media)), _)
                if media.is_thought() && (is_plain || placeholder.is_some()) =>
            {
                continue;
            }
            (_, Some(placeholder)) => part::encode_text(placeholder),
            (Some(Piece::Text(text) | Piece::Thought(text)), _)
                if is_unsigned && text.trim().is_empty() =>
            {
                continue;
            }
            (None | Some(Piece::Thought(_)), _) if is_plain => continue,
            (piece, _) if is_plain => {
                let id = fields(&mut [("id", part::api_id(&stored.provider))]);
                part::encode(piece.as_ref(), &present(&mut [(CALL, id)]))
            }
            (piece, _) => part::encode(piece.as_ref(), &stored.provider),
        });
    }
    if let Some(first_call) = parts.iter_mut().find(|part| part.contains_key(CALL)) {
        first_call.entry(SIGNATURE).or_insert(DUMMY_SIGNATURE.into());
    }
    parts
}

fn result(told: CallResult<'_>) -> Object {
    let response = fields(&mut [
        (if told.is_error { "error" } else { "output" }, Some(told.output)),
        ("note", told.note.map(Value::from)),
    ]);
    let media: Vec<_> = told.media.into_iter().map(part::encode_media).collect();
    let result = present(&mut [
        ("id", part::api_id(told.provider)),
        ("name", Some(told.call.name.as_str().into())),
        ("response", response),
        ("parts", (!media.is_empty()).then(|| media.into())),
    ]);
    object([("functionResponse", result.into())])
}

/// `parametersJsonSchema` takes any JSON Schema; the older `parameters` rejects common keywords.
fn declaration(tool: &Tool) -> Object {
    object([
        ("name", tool.name().into()),
        ("description", tool.description().into()),
        ("parametersJsonSchema", tool.parameters().clone()),
    ])
}

fn instruction(text: &str) -> Value {
    object([("parts", vec![part::encode_text(text)].into())]).into()
}
