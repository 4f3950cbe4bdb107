//! One block of content, from the wire to the log and back without loss.

use serde_json::Value;

use super::{THOUGHT, TYPE, type_of};
use crate::{
    Media,
    history::entry::{Piece, ReplyPart},
    model::wire::{into_text, remove},
    util::json::{Object, object},
};

/// The field that lists the blocks in a step of this `kind`.
pub(super) fn field(kind: &str) -> &'static str {
    if kind == THOUGHT { "summary" } else { "content" }
}

pub(crate) fn step(kind: &str, blocks: Vec<Object>) -> Object {
    object([(TYPE, kind.into()), (field(kind), blocks.into())])
}

/// Lifts what has a neutral form out of a block in a step of this `kind`.
pub(super) fn decode(kind: &str, mut block: Object) -> ReplyPart {
    let Some(piece) = take_piece(kind, &mut block) else {
        return ReplyPart { piece: None, provider: step(kind, vec![block]) };
    };
    remove(&mut block, TYPE);
    ReplyPart { piece: Some(piece), provider: block }
}

fn take_piece(kind: &str, block: &mut Object) -> Option<Piece> {
    let string = |key| block.get(key).and_then(Value::as_str);
    if type_of(block) == "text" {
        let text = into_text(remove(block, "text"));
        return Some(if kind == THOUGHT { Piece::Thought(text) } else { Piece::Text(text) });
    }
    if type_of(block) != media_type(string("mime_type")?) {
        return None;
    }
    let source = ["data", "uri"].into_iter().find(|key| string(key).is_some())?;
    let new = if source == "uri" { Media::file } else { Media::from_base64 };
    let mime_type = into_text(remove(block, "mime_type"));
    let media = new(mime_type, into_text(remove(block, source)));
    Some(Piece::Media(media.in_thought(kind == THOUGHT)))
}

pub(crate) fn encode_text(text: &str) -> Object {
    object([(TYPE, "text".into()), ("text", text.into())])
}

pub(crate) fn encode_media(media: &Media) -> Object {
    // Plain text is not among this API's types of document.
    if media.mime_type() != "text/csv"
        && let Some(text) = media.text()
    {
        return encode_text(&format!("<file>\n{text}\n</file>"));
    }
    let source = match media.uri() {
        Some(uri) => ("uri", uri.into()),
        None => ("data", media.base64().into()),
    };
    let mime_type = media.mime_type();
    object([(TYPE, media_type(mime_type).into()), ("mime_type", mime_type.into()), source])
}

fn media_type(mime_type: &str) -> &'static str {
    let family = mime_type.split('/').next().unwrap_or_default();
    let mut kinds = ["image", "audio", "video"].into_iter();
    kinds.find(|kind| family.eq_ignore_ascii_case(kind)).unwrap_or("document")
}
