//! Google's APIs: generateContent, on the Gemini API or Vertex AI, and Interactions.

mod classify;
pub(crate) mod decisions_api;
mod generate_content;
mod interactions;
mod stop;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Credential, ErrorKind, Media, Result,
    model::{
        fault::Fault,
        provider::{Frame, Provider, Reader},
        request::{Replay, Request},
    },
    util::build::IS_FULL,
    util::json::Object,
};

/// The model when none is set. It is an alias, because numbered models get retired.
pub const DEFAULT_MODEL: &str = "gemini-flash-latest";
pub(super) const BASE_URL: &str = "https://generativelanguage.googleapis.com";
pub(super) const KEY_ADVICE: &str = "get a key at https://aistudio.google.com/apikey";
/// The types that every model takes inside a tool's result.
const RESULT_TYPES: [&str; 5] =
    ["image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain"];

/// Which of Google's APIs carries the conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Api {
    /// `streamGenerateContent`.
    #[default]
    #[serde(alias = "generateContent")]
    GenerateContent,
    /// The Interactions API, with `store: false`: the history stays with you.
    Interactions,
}

pub(super) enum Gemini {
    GenerateContent,
    Interactions,
    /// With what comes between the base URL and `/publishers`.
    Vertex(String),
}

impl Gemini {
    #[inline(always)]
    fn is_interactions(&self) -> bool {
        IS_FULL && matches!(self, Self::Interactions)
    }
}

impl Provider for Gemini {
    fn tag(&self) -> &str {
        match self {
            Self::GenerateContent => "generateContent",
            Self::Interactions => "interactions",
            Self::Vertex(_) => "vertex",
        }
    }

    fn model_name<'a>(&self, model: &'a str) -> Result<&'a str> {
        model_name(model)
    }

    fn path(&self, model: &str) -> String {
        let method = format!("models/{model}:streamGenerateContent?alt=sse");
        match self {
            Self::GenerateContent => format!("/v1beta/{method}"),
            Self::Interactions => "/v1beta/interactions".into(),
            Self::Vertex(place) => format!("{place}/publishers/google/{method}"),
        }
    }

    fn headers(&self, credential: Option<&Credential>) -> Vec<(String, String)> {
        credential.map(|it| it.header(Some("x-goog-api-key"))).into_iter().collect()
    }

    fn history_field(&self) -> &'static str {
        if self.is_interactions() { "input" } else { "contents" }
    }

    fn head(&self, request: &Request<'_>) -> Object {
        match self {
            _ if self.is_interactions() => interactions::head(request),
            Self::Vertex(_) => {
                let mut head = generate_content::head(request);
                head.shift_remove("toolConfig");
                head
            }
            _ => generate_content::head(request),
        }
    }

    fn text(&self, text: &str) -> Object {
        if self.is_interactions() { interactions::text(text) } else { generate_content::text(text) }
    }

    /// Vertex AI cannot read a file that was uploaded to the Gemini API.
    fn takes(&self, media: &Media) -> bool {
        !matches!(self, Self::Vertex(_))
            || !media.uri().is_some_and(|uri| uri.starts_with(BASE_URL))
    }

    fn fits_a_result(&self, media: &Media) -> bool {
        media.uri().is_none() && RESULT_TYPES.contains(&media.mime_type())
    }

    fn media(&self, media: &Media) -> Object {
        if self.is_interactions() {
            interactions::media(media)
        } else {
            generate_content::media(media)
        }
    }

    fn message(&self, parts: Vec<Object>) -> Object {
        match self {
            _ if self.is_interactions() => interactions::step("user_input", parts),
            _ => generate_content::content("user", parts),
        }
    }

    fn round(&self, replay: Replay<'_>) -> Vec<Object> {
        match self {
            _ if self.is_interactions() => interactions::round(replay),
            Self::Vertex(_) => generate_content::without_ids(generate_content::round(replay)),
            _ => generate_content::round(replay),
        }
    }

    fn frame(&self, is_user: bool) -> Option<Frame> {
        (!self.is_interactions()).then(|| generate_content::frame(is_user))
    }

    fn reader(&self) -> Box<dyn Reader> {
        match self {
            _ if self.is_interactions() => Box::<interactions::Steps>::default(),
            _ => Box::<generate_content::Candidates>::default(),
        }
    }

    fn classify(&self, status: u16, error: &Value, page: &str) -> Fault {
        let fault = classify::from_response(status, error, page);
        match (self, fault.error.kind()) {
            (Self::Vertex(_), ErrorKind::Auth) => {
                let advice = "check the key or the token, which lasts an hour, and its rights in the project";
                fault.advising(ErrorKind::Auth, advice).into()
            }
            _ => fault,
        }
    }

    fn review(&self, fault: Fault, request: &Request<'_>) -> Fault {
        classify::review(fault, request)
    }
}

/// The server of Vertex AI for a `location`.
pub(super) fn vertex_url(location: &str) -> String {
    match location {
        "global" => "https://aiplatform.googleapis.com".into(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        region => format!("https://{region}-aiplatform.googleapis.com"),
    }
}

/// A plain model name. It becomes part of a URL, so nothing else may pass.
fn model_name(model: &str) -> Result<&str> {
    let name = model.strip_prefix("models/").unwrap_or(model);
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_plain.then_some(name).ok_or_else(|| {
        ErrorKind::Model
            .because(format!("`{model}` is not a model name; use one such as gemini-flash-latest"))
    })
}
