//! The `streamGenerateContent` codec: the history into a request, and events into a reply.

mod grounding;
mod part;
mod partial_args;
pub(super) mod request;
mod response;

pub(super) use self::response::Decoder;

/// Marks the replies whose provider data is this API's.
pub(super) const API: &str = "generateContent";
