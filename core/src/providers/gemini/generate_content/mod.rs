//! The `streamGenerateContent` codec: the history is contents of parts, and so is each event.

mod grounding;
mod part;
mod partial_args;
mod request;
mod response;

pub(super) use self::{
    part::{encode_media as media, encode_text as text},
    request::{content, frame, head, round, without_ids},
    response::Candidates,
};
