//! One part of a reply, from the wire to the log and back without loss.

use serde_json::Value;

use crate::{
    Media, ToolCall,
    history::entry::{Piece, ReplyPart},
    model::wire::into_text,
    util::json::{self, Object, object},
};

pub(super) const SIGNATURE: &str = "thoughtSignature";
pub(super) const CALL: &str = "functionCall";

/// Lifts what has a neutral form out of `part`. What is left is the provider's data.
pub(super) fn decode(mut part: Object) -> ReplyPart {
    if part.get("thought") == Some(&Value::Bool(false)) {
        part.shift_remove("thought");
    }
    let piece = take_piece(&mut part);
    // A signature must sit on a part with data, or the API will not take it back.
    let is_bare = piece.is_none() && part.keys().all(|key| key == SIGNATURE || key == "thought");
    ReplyPart { piece: piece.or(is_bare.then(|| Piece::Text(String::new()))), provider: part }
}

fn take_piece(part: &mut Object) -> Option<Piece> {
    if part.get(CALL).is_some_and(|call| call["name"].as_str().is_some_and(|name| !name.is_empty()))
    {
        let [name, args] = take_fields(part, CALL, ["name", "args"]);
        let id = part.get(CALL).and_then(|call| call["id"].as_str()).unwrap_or_default().to_owned();
        let args = if args.is_null() { Object::new().into() } else { args };
        return Some(Piece::Call(ToolCall { id, name: into_text(name), args }));
    }
    for (key, source) in [("inlineData", "data"), ("fileData", "fileUri")] {
        if part
            .get(key)
            .is_some_and(|media| media["mimeType"].is_string() && media[source].is_string())
        {
            let [mime_type, source] = take_fields(part, key, ["mimeType", source]).map(into_text);
            let new = if key == "fileData" { Media::file } else { Media::from_base64 };
            let is_thought = part.get("thought") == Some(&Value::Bool(true));
            return Some(Piece::Media(new(mime_type, source).in_thought(is_thought)));
        }
    }
    part.get("text")?.as_str()?;
    let said = into_text(part.shift_remove("text")?);
    let is_thought = part.shift_remove("thought") == Some(Value::Bool(true));
    Some(if is_thought { Piece::Thought(said) } else { Piece::Text(said) })
}

/// Removes `names` from the object at `key`, and that object too if nothing is left in it.
fn take_fields<const N: usize>(part: &mut Object, key: &str, names: [&str; N]) -> [Value; N] {
    let mut fields = part.get_mut(key).and_then(Value::as_object_mut);
    let values =
        names.map(|name| fields.as_mut().and_then(|f| f.shift_remove(name)).unwrap_or_default());
    if fields.is_some_and(|fields| fields.is_empty()) {
        part.shift_remove(key);
    }
    values
}

pub(super) fn encode(piece: Option<&Piece>, provider: &Object) -> Object {
    let mut part = match piece {
        Some(Piece::Text(text)) => encode_text(text),
        Some(Piece::Thought(text)) => {
            object([("text", text.as_str().into()), ("thought", true.into())])
        }
        Some(Piece::Media(media)) => encode_media(media),
        Some(Piece::Call(call)) => {
            let call = object([("name", call.name.as_str().into()), ("args", call.args.clone())]);
            object([(CALL, call.into())])
        }
        None => Object::new(),
    };
    json::merge(&mut part, provider);
    part
}

pub(crate) fn encode_text(text: &str) -> Object {
    object([("text", text.into())])
}

pub(crate) fn encode_media(media: &Media) -> Object {
    let (key, source) = match media.uri() {
        Some(uri) => ("fileData", ("fileUri", uri.into())),
        None => ("inlineData", ("data", media.base64().into())),
    };
    object([(key, object([("mimeType", media.mime_type().into()), source]).into())])
}

/// The id that the API gave a call. Only this may go back to it, never one of ours.
pub(super) fn api_id(provider: &Object) -> Option<Value> {
    provider.get(CALL)?.get("id").cloned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parts_go_back_as_they_came() {
        for part in [
            json!({"text": "", "thoughtSignature": "c2ln"}),
            json!({"text": "Hm", "thought": true, "mood": [1, 2]}),
            json!({"functionCall": {"id": "c1", "name": "f", "args": {"a": [1]}, "hint": 1}}),
            json!({"inlineData": {"mimeType": "image/png", "data": "AA==", "dpi": 2}, "thought": true}),
            json!({"fileData": {"fileUri": "https://example.com/a"}}),
            json!({"hologram": {"depth": 0.1}}),
        ] {
            let decoded = decode(part.as_object().unwrap().clone());
            assert_eq!(Value::from(encode(decoded.piece.as_ref(), &decoded.provider)), part);
        }
    }
}
