//! The `streamGenerateContent` codec: the history is contents of parts, and so is each event.

mod grounding;
mod part;
mod partial_args;
mod request;
mod response;

use crate::{
    Media,
    model::{
        codec::{Codec, Reader},
        request::{Replay, Request},
    },
    util::json::Object,
};

pub(crate) struct GenerateContent;

impl Codec for GenerateContent {
    fn tag(&self) -> &'static str {
        "generateContent"
    }

    fn path(&self, model: &str) -> String {
        format!("models/{model}:streamGenerateContent?alt=sse")
    }

    fn history_field(&self) -> &'static str {
        "contents"
    }

    fn head(&self, request: &Request<'_>) -> Object {
        request::head(request)
    }

    fn text(&self, text: &str) -> Object {
        part::encode_text(text)
    }

    fn media(&self, media: &Media) -> Object {
        part::encode_media(media)
    }

    fn message(&self, parts: Vec<Object>) -> Object {
        request::content("user", parts)
    }

    fn round(&self, replay: Replay<'_>) -> Vec<Object> {
        request::round(replay)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<response::Candidates>::default()
    }
}
