//! Spells the settings, and a reply with its results.

use serde_json::Value;

use super::{CALL, OUTPUT, SIGNATURE, THOUGHT, TYPE, block, type_of};
use crate::{
    BuiltinTool, ToolCall,
    history::{
        entry::{Change, Piece},
        item::media_placeholder,
    },
    model::{
        request::{CallResult, Replay, Request, wire_id},
        wire::{fields, present, text},
    },
    util::json::{self, Object, object},
};

/// Google's stand-in for a signature that is lost, foreign or rejected. It goes as
/// the base64 of `skip_thought_signature_validator`.
const DUMMY_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub(crate) fn head(request: &Request<'_>) -> Object {
    let generation = request.generation;
    let mut tools = Vec::new();
    for tool in request.tools {
        tools.push(present(&mut [
            (TYPE, Some("function".into())),
            ("name", Some(tool.name().into())),
            ("description", Some(tool.description().into())),
            ("parameters", Some(tool.parameters().clone())),
        ]));
    }
    for tool in &generation.builtin_tools {
        let kind = match tool {
            BuiltinTool::Search => "google_search",
            BuiltinTool::UrlContext => "url_context",
            BuiltinTool::CodeExecution => "code_execution",
        };
        tools.push(object([(TYPE, kind.into())]));
    }
    let config = fields(&mut [
        ("max_output_tokens", generation.max_output_tokens.map(Value::from)),
        ("thinking_level", request.thinking.map(|level| level.name().into())),
        ("thinking_summaries", request.includes_thoughts().then(|| "auto".into())),
    ]);
    let format = generation.response_schema.clone().map(|schema| {
        object([
            (TYPE, "text".into()),
            ("mime_type", "application/json".into()),
            ("schema", schema),
        ])
    });
    present(&mut [
        ("model", Some(request.model.into())),
        ("stream", Some(true.into())),
        // Without this, Google would keep the conversation.
        ("store", Some(false.into())),
        ("system_instruction", generation.system.as_deref().map(Value::from)),
        ("tools", (!tools.is_empty()).then(|| tools.into())),
        ("generation_config", config),
        ("response_format", format.map(Value::from)),
        ("continuation_token", request.continuation.map(Value::from)),
    ])
}

pub(crate) fn round(replay: Replay<'_>) -> Vec<Object> {
    let no_data = Object::new();
    let own = |provider| if replay.is_plain { &no_data } else { provider };
    let is_foreign = !matches!(replay.origin, None | Some("generateContent" | "interactions"));
    // This API pairs a result with its call by id, so a call that it did not name goes by ours.
    let call_id = |call: &ToolCall, provider| match own(provider).get("id").and_then(text) {
        None if is_foreign => wire_id(call, provider, true),
        id => id.unwrap_or_else(|| call.id.clone()),
    };
    let mut steps: Vec<Object> = Vec::new();
    for part in replay.parts {
        let Some(mut step) = encode(part.piece.as_ref(), own(&part.provider), replay.changes)
        else {
            continue;
        };
        if let Some(Piece::Call(call)) = &part.piece {
            step.insert("id".into(), call_id(call, &part.provider).into());
        }
        match steps.last_mut() {
            Some(last) if is_bare(last) && type_of(last) == type_of(&step) => {
                json::merge(last, &step);
            }
            _ => steps.push(step),
        }
    }
    // A thought goes back for the sake of its signature, and an output for that of its content.
    steps.retain(|step| match type_of(step) {
        THOUGHT => !is_bare(step),
        OUTPUT => step.contains_key(block::field(OUTPUT)),
        _ => true,
    });
    if let Some(first_call) = steps.iter().position(|step| type_of(step) == CALL)
        && !steps[..=first_call].iter().any(|step| step.contains_key(SIGNATURE))
    {
        steps[first_call].insert(SIGNATURE.into(), DUMMY_SIGNATURE.into());
    }
    for told in replay.results {
        let id = call_id(told.call, told.provider);
        steps.push(result(id, told));
    }
    steps
}

/// The step, or the share of one, that a part of a reply stands for.
fn encode(piece: Option<&Piece>, provider: &Object, changes: &[Change]) -> Option<Object> {
    let (kind, mut block) = match piece {
        Some(Piece::Call(call)) => {
            let mut step = object([
                (TYPE, CALL.into()),
                ("name", call.name.as_str().into()),
                ("arguments", call.args.clone()),
            ]);
            json::merge(&mut step, provider);
            return Some(step);
        }
        _ if provider.contains_key(TYPE) => return Some(provider.clone()),
        None => return None,
        Some(Piece::Text(text)) if text.trim().is_empty() => return None,
        Some(Piece::Text(text)) => (OUTPUT, block::encode_text(text)),
        Some(Piece::Thought(text)) => (THOUGHT, block::encode_text(text)),
        Some(Piece::Media(media)) => match media_placeholder(changes, media) {
            Some(_) if media.is_thought() => return None,
            Some(text) => return Some(block::step(OUTPUT, vec![block::encode_text(text)])),
            None => (if media.is_thought() { THOUGHT } else { OUTPUT }, block::encode_media(media)),
        },
    };
    json::merge(&mut block, provider);
    Some(block::step(kind, vec![block]))
}

/// Whether `step` holds only blocks so far, so that the next part may be more of it.
fn is_bare(step: &Object) -> bool {
    let kind = type_of(step);
    matches!(kind, OUTPUT | THOUGHT) && step.len() == 2 && step.contains_key(block::field(kind))
}

fn result(call_id: String, told: CallResult<'_>) -> Object {
    let mut blocks: Vec<_> = told.media.into_iter().map(block::encode_media).collect();
    blocks.extend(told.note.as_deref().map(block::encode_text));
    // A result is a string, an object or a list of blocks. Any other JSON goes inside an object.
    let result = match told.output {
        output @ (Value::String(_) | Value::Object(_)) if blocks.is_empty() => output,
        output if blocks.is_empty() => object([("output", output)]).into(),
        output => {
            let words = output.as_str().filter(|text| !text.trim().is_empty());
            blocks.insert(
                0,
                block::encode_text(&words.map_or_else(|| json::text(&output), Into::into)),
            );
            blocks.into()
        }
    };
    present(&mut [
        (TYPE, Some("function_result".into())),
        ("call_id", Some(call_id.into())),
        ("name", Some(told.call.name.as_str().into())),
        ("result", Some(result)),
        ("is_error", told.is_error.then_some(true.into())),
    ])
}
