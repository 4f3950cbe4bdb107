//! The request: settings that stay byte-identical, then contents that only grow.
//!
//! Gemini's implicit cache matches a prefix, so that shape is what keeps it hitting.

use serde_json::Value;

use super::{
    API,
    part::{self, CALL, SIGNATURE},
};
use crate::{
    Api, BuiltinTool, Media, Part, ThinkingLevel, Tool, ToolStatus,
    gemini::config::Generation,
    history::{
        entry::{Change, Edit, Outcome, Piece, ReplyPart},
        item::{Item, ItemKind, Round, media_placeholder, result_placeholder},
    },
    json::{self, Object, object},
};

/// Google's stand-in for a signature that is lost, foreign or rejected.
const DUMMY_SIGNATURE: &str = "skip_thought_signature_validator";

pub(crate) fn path(model: &str) -> String {
    format!("models/{model}:streamGenerateContent?alt=sse")
}

/// Every field but `contents`.
pub(in crate::gemini) fn head(
    generation: &Generation,
    tools: &[Tool],
    thinking: Option<ThinkingLevel>,
    continuation: Option<&str>,
) -> Object {
    let Api::GenerateContent = generation.api;
    let mut all_tools = Vec::new();
    if !tools.is_empty() {
        all_tools.push(fields([(
            "functionDeclarations",
            Some(tools.iter().map(declaration).collect()),
        )]));
    }
    all_tools.extend(generation.builtin_tools.iter().map(|tool| {
        let name = match tool {
            BuiltinTool::Search => "googleSearch",
            BuiltinTool::UrlContext => "urlContext",
            BuiltinTool::CodeExecution => "codeExecution",
        };
        Some(object([(name, Object::new().into())]).into())
    }));
    let is_mixed = !tools.is_empty() && !generation.builtin_tools.is_empty();

    let include_thoughts = generation.include_thoughts.unwrap_or(thinking.is_some());
    let thinking = fields([
        ("thinkingLevel", thinking.map(|level| level.name().into())),
        ("includeThoughts", include_thoughts.then_some(true.into())),
    ]);
    let config = fields([
        ("maxOutputTokens", generation.max_output_tokens.map(Value::from)),
        ("thinkingConfig", thinking),
        (
            "responseMimeType",
            generation.response_schema.as_ref().map(|_| "application/json".into()),
        ),
        ("responseJsonSchema", generation.response_schema.clone()),
    ]);
    let mut head = present([
        ("systemInstruction", generation.system.as_deref().map(instruction)),
        ("tools", (!all_tools.is_empty()).then(|| all_tools.into())),
        (
            "toolConfig",
            fields([("includeServerSideToolInvocations", is_mixed.then_some(true.into()))]),
        ),
        ("generationConfig", config),
        ("continuationToken", continuation.map(Value::from)),
    ]);
    json::merge(&mut head, &generation.extra_body);
    head
}

/// The whole request. `trial` holds edits that are not in the history yet.
pub(crate) fn body(head: &Object, context: &[&Item], trial: &[Edit]) -> Vec<u8> {
    let mut body = Vec::new();
    json::write(&mut body, head);
    body.pop();
    body.extend_from_slice(if head.is_empty() { b"\"contents\":[" } else { b",\"contents\":[" });
    for item in context {
        let mut edits = trial.iter().filter(|edit| edit.entry == item.entry).peekable();
        if edits.peek().is_none() {
            body.extend_from_slice(item.encoded.get_or_init(|| encode(item, &item.changes)));
        } else {
            let changes: Vec<_> =
                item.changes.iter().chain(edits.map(|edit| &edit.change)).cloned().collect();
            body.extend(encode(item, &changes));
        }
    }
    body.pop_if(|last| *last == b',');
    body.extend_from_slice(b"]}");
    body
}

/// A request that stands apart from any history.
pub(crate) fn single(mut head: Object, prompt: &str) -> Vec<u8> {
    head.insert("contents".into(), vec![content("user", vec![part::encode_text(prompt)])].into());
    json::to_bytes(&head)
}

/// The contents that `item` becomes, each followed by a comma.
fn encode(item: &Item, changes: &[Change]) -> Vec<u8> {
    let contents = match &item.kind {
        _ if changes.contains(&Change::Omit) => Vec::new(),
        ItemKind::User(message) => {
            let parts = message.parts().iter().map(|piece| match piece {
                Part::Text(text) => part::encode_text(text),
                Part::Media(media) => media_part(media, changes),
            });
            vec![content("user", parts.collect())]
        }
        ItemKind::Round(round) => vec![reply(round, changes), results(round, changes)],
        _ => item
            .asides()
            .iter()
            .map(|text| content("user", vec![part::encode_text(text)]))
            .collect(),
    };
    let mut bytes = Vec::new();
    for content in contents.iter().filter(|content| content["parts"].get(0).is_some()) {
        json::write(&mut bytes, content);
        bytes.push(b',');
    }
    bytes
}

fn reply(round: &Round, changes: &[Change]) -> Value {
    let is_plain = changes.contains(&Change::Plain) || round.reply.api.as_deref() != Some(API);
    let mut parts = Vec::new();
    for stored in &round.reply.parts {
        let is_unsigned = is_plain || !stored.provider.contains_key(SIGNATURE);
        parts.push(match &stored.piece {
            Some(Piece::Text(text) | Piece::Thought(text))
                if is_unsigned && text.trim().is_empty() =>
            {
                continue;
            }
            Some(Piece::Media(media)) if media_placeholder(changes, media).is_some() => {
                media_part(media, changes)
            }
            None | Some(Piece::Thought(_)) if is_plain => continue,
            piece if is_plain => {
                let id = fields([("id", part::api_id(stored).cloned())]);
                part::encode(piece.as_ref(), &present([(CALL, id)]))
            }
            piece => part::encode(piece.as_ref(), &stored.provider),
        });
    }
    if let Some(first_call) = parts.iter_mut().find(|part| part.contains_key(CALL)) {
        first_call.entry(SIGNATURE).or_insert(DUMMY_SIGNATURE.into());
    }
    content("model", parts)
}

fn results(round: &Round, changes: &[Change]) -> Value {
    let is_call = |part: &&ReplyPart| matches!(part.piece, Some(Piece::Call(_)));
    let parts = round.reply.parts.iter().filter(is_call).zip(round.told()).map(
        |(stored, (call, outcome))| {
            let replaced =
                result_placeholder(changes, call).map(|text| Outcome::new(outcome.status, text));
            let outcome = replaced.as_ref().unwrap_or(outcome);
            let (removed, media): (Vec<_>, Vec<_>) =
                outcome.media.iter().partition(|media| media_placeholder(changes, media).is_some());

            // The API reads a `$ref` key anywhere in a result as a reference to an attachment.
            let has_ref = json::has_key(&outcome.output, "$ref");
            let output =
                if has_ref { outcome.output.to_string().into() } else { outcome.output.clone() };
            let response = fields([
                (if outcome.status == ToolStatus::Ok { "output" } else { "error" }, Some(output)),
                (
                    "note",
                    removed
                        .first()
                        .and_then(|media| media_placeholder(changes, media))
                        .map(Value::from),
                ),
            ]);
            let result = fields([
                ("id", part::api_id(stored).cloned()),
                ("name", Some(call.name.as_str().into())),
                ("response", response),
                (
                    "parts",
                    (!media.is_empty())
                        .then(|| media.into_iter().map(part::encode_media).collect()),
                ),
            ]);
            present([("functionResponse", result)])
        },
    );
    content("user", parts.collect())
}

fn media_part(media: &Media, changes: &[Change]) -> Object {
    media_placeholder(changes, media).map_or_else(|| part::encode_media(media), part::encode_text)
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

fn content(role: &str, parts: Vec<Object>) -> Value {
    object([("role", role.into()), ("parts", parts.into())]).into()
}

/// An object of the fields that have a value.
fn present<const N: usize>(fields: [(&str, Option<Value>); N]) -> Object {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// As [`present`], but `None` rather than an empty object.
fn fields<const N: usize>(fields: [(&str, Option<Value>); N]) -> Option<Value> {
    Some(present(fields)).filter(|object| !object.is_empty()).map(Value::from)
}
