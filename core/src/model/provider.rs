//! All that a vendor decides: where a request goes, how it is spelt, and how the answer is read.

use serde_json::Value;

use super::{
    fault::Fault,
    request::{Replay, Request},
    response::Response,
};
use crate::{
    Credential, Media, Result,
    util::json::{Object, Tree},
};

pub(crate) trait Provider: Send + Sync {
    /// Marks the replies whose provider data came from this provider. The tag is saved, so it must
    /// never change.
    fn tag(&self) -> &str;

    /// `model` as the API names it, if it could be a name at all.
    fn model_name<'a>(&self, model: &'a str) -> Result<&'a str>;

    /// What follows the base URL.
    fn path(&self, model: &str) -> String;

    /// The header of the `credential`, and any that every request needs.
    fn headers(&self, credential: Option<&Credential>) -> Vec<(String, String)>;

    /// The field of a request that lists the history.
    fn history_field(&self) -> &'static str;

    /// Every other field.
    fn head(&self, request: &Request<'_>) -> Object;

    /// The system instruction, where that is the history's first element.
    fn preamble(&self, _request: &Request<'_>) -> Option<Object> {
        None
    }

    /// An element that has to stand between two of these roles.
    fn between(&self, _before: &str, _after: &str) -> Option<Object> {
        None
    }

    fn text(&self, text: &str) -> Object;

    /// Whether there is a way to send `media` at all.
    fn takes(&self, _media: &Media) -> bool {
        true
    }

    /// Whether `media` can go inside a tool's result, and need not follow as a message.
    fn fits_a_result(&self, media: &Media) -> bool;

    fn media(&self, media: &Media) -> Object;

    /// The history's element for a message of these [texts](Self::text) and [media](Self::media).
    fn message(&self, parts: Vec<Object>) -> Object;

    /// The history's elements for a reply and the results of its calls.
    fn round(&self, replay: Replay<'_>) -> Vec<Object>;

    /// The fixed JSON around a bare text of the user's or the model's, if there is such a form. It
    /// spares a long history the building of values.
    fn frame(&self, _is_user: bool) -> Option<Frame> {
        None
    }

    /// A reader for one response.
    fn reader(&self) -> Box<dyn Reader>;

    /// Reads the `error` object of a failed response. Without one, `page` is the gist of its body.
    fn classify(&self, status: u16, error: &Value, page: &str) -> Fault;

    /// The same fault, read beside the `request` that drew it.
    fn review(&self, fault: Fault, _request: &Request<'_>) -> Fault {
        fault
    }

    /// Whether it can be asked how likely each token of a reply was.
    fn has_logprobs(&self) -> bool {
        false
    }
}

/// An element's role, and its JSON on either side of a string.
pub(crate) struct Frame {
    pub role: &'static str,
    pub before: &'static str,
    pub after: &'static str,
}

pub(crate) trait Reader: Send {
    /// Adds one event to `response`.
    fn read(&mut self, event: Tree, response: &mut Response) -> Result<(), Fault>;
}
