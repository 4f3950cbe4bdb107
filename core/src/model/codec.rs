//! All that differs between Google's two APIs: how a request is spelt, and how events are read.

use super::{
    fault::Fault,
    request::{Replay, Request},
    response::Response,
};
use crate::{
    Api, Media, StepKind,
    providers::gemini::{generate_content::GenerateContent, interactions::Interactions},
    util::json::{Object, Tree},
};

pub(crate) trait Codec: Sync {
    /// Marks the replies whose provider data is this API's. It is saved, so it must never change.
    fn tag(&self) -> &'static str;

    fn path(&self, model: &str) -> String;

    /// The field of a request that lists the history.
    fn history_field(&self) -> &'static str;

    /// Every other field.
    fn head(&self, request: &Request<'_>) -> Object;

    fn text(&self, text: &str) -> Object;

    fn media(&self, media: &Media) -> Object;

    /// The history's element for a message of these [texts](Self::text) and [media](Self::media).
    fn message(&self, parts: Vec<Object>) -> Object;

    /// The history's elements for a reply and the results of its calls.
    fn round(&self, replay: Replay<'_>) -> Vec<Object>;

    /// A reader for one response.
    fn reader(&self) -> Box<dyn Reader>;
}

pub(crate) trait Reader: Send {
    /// Adds one event to `response`, and hands the steps in it to `emit`.
    fn read(&mut self, event: Tree, response: &mut Response, emit: Emit<'_>) -> Result<(), Fault>;
}

pub(crate) type Emit<'a> = &'a mut dyn FnMut(StepKind);

impl Api {
    pub(crate) fn codec(self) -> &'static dyn Codec {
        match self {
            Self::GenerateContent => &GenerateContent,
            Self::Interactions => &Interactions,
        }
    }
}
