//! Anthropic's Messages API.
//!
//! A block of thinking is its thoughts, followed by an empty one whose provider data has the
//! signature, and under `thinking` the number of bytes that it signs. A block that has no neutral
//! form is provider data alone.

mod request;
mod response;

use serde_json::Value;

use super::shared::{self, Complaint, IMAGE_TYPES, PDF};
use crate::{
    Credential, ErrorKind, Media, Result,
    model::{
        fault::{Cause, Fault},
        provider::{Provider, Reader},
        request::{Replay, Request},
    },
    util::json::{self, Object},
};

pub(super) const BASE_URL: &str = "https://api.anthropic.com";
pub(super) const KEY_ADVICE: &str = "get a key at https://console.anthropic.com/settings/keys";

pub(super) struct Anthropic {
    tag: String,
}

impl Anthropic {
    /// Other servers speak this API too, and each one's signatures are its own.
    pub fn at(base_url: &str) -> Self {
        Self { tag: format!("anthropic:{}", json::digest(base_url)) }
    }
}

impl Provider for Anthropic {
    fn tag(&self) -> &str {
        &self.tag
    }

    fn model_name<'a>(&self, model: &'a str) -> Result<&'a str> {
        shared::model_name(model)
    }

    fn path(&self, _model: &str) -> String {
        "/v1/messages".into()
    }

    /// The API's version is 2023-06-01, since that is what compatible servers speak.
    fn headers(&self, credential: Option<&Credential>) -> Vec<(String, String)> {
        let fixed = [
            ("anthropic-version", "2023-06-01"),
            ("anthropic-dangerous-direct-browser-access", "true"),
        ];
        let fixed = fixed.map(|(name, value)| (name.into(), value.into()));
        credential.map(|it| it.header(Some("x-api-key"))).into_iter().chain(fixed).collect()
    }

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn head(&self, request: &Request<'_>) -> Object {
        request::head(request)
    }

    fn text(&self, text: &str) -> Object {
        shared::text(text)
    }

    fn takes(&self, media: &Media) -> bool {
        let is_read = IMAGE_TYPES.contains(&media.mime_type()) || media.mime_type() == PDF;
        match media.uri() {
            Some(_) => is_read && shared::is_on_the_web(media),
            None => is_read || media.is_text(),
        }
    }

    fn fits_a_result(&self, media: &Media) -> bool {
        self.takes(media)
    }

    fn media(&self, media: &Media) -> Object {
        request::media(media)
    }

    fn message(&self, blocks: Vec<Object>) -> Object {
        request::message("user", blocks)
    }

    fn round(&self, replay: Replay<'_>) -> Vec<Object> {
        request::round(&replay)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<response::Events>::default()
    }

    fn classify(&self, status: u16, error: &Value, page: &str) -> Fault {
        classify(Some(status), error, page)
    }
}

/// `status` is `None` for an error that came after a 200.
fn classify(status: Option<u16>, error: &Value, page: &str) -> Fault {
    let named = match error["type"].as_str().unwrap_or_default() {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        "timeout_error" => 504,
        "overloaded_error" => 529,
        _ => 500,
    };
    let complaint = Complaint::new(status.unwrap_or(named), error, page);
    let says = |phrases| complaint.says(phrases);
    let (kind, cause, advice) = match complaint.status {
        400 if says(&["signature", "`thinking`", "redacted thinking"]) && says(&["messages"]) => {
            (ErrorKind::Rejected, Cause::Signature, "rewind or clear the history")
        }
        400 if says(&["effort", "adaptive", "thinking.", "support thinking"]) => {
            (ErrorKind::Config, Cause::ThinkingLevel, "choose another thinking level, or none")
        }
        400 if says(&[".image.", ".document.", ".pdf."]) => {
            (ErrorKind::Rejected, Cause::Media, "attach the file in another format or size")
        }
        401 if says(&["cors"]) => {
            (ErrorKind::Auth, Cause::Final, "this organisation allows no browsers; use a proxy")
        }
        _ => return complaint.classify(),
    };
    complaint.fault(kind, cause, advice)
}
