//! Why a model call failed, and what might help.

use std::time::Duration;

use serde_json::Value;

use super::endpoint::WHERE_TO_GET_A_KEY;
use crate::{Error, ErrorKind, host::in_words, json::clip};

#[derive(Clone, Debug)]
pub(super) struct Fault {
    /// What the turn ends with if nothing helps.
    pub error: Error,
    pub cause: Cause,
    /// Whether the server stated it, rather than us inferring it.
    pub is_from_server: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    /// It may pass, after the delay if the server named one.
    Passing(Option<Duration>),
    /// Neither waiting nor changing the history helps.
    Final,
    ThinkingLevel,
    Signature,
    FileGone,
    TooManyBytes,
    TooManyTokens,
    /// Something in the contents is invalid; the API does not say what.
    Content,
    /// Something in the contents set off a filter.
    Filter,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, cause: Cause::Final, is_from_server: false }
    }
}

impl Fault {
    pub fn new(kind: ErrorKind, cause: Cause, message: impl Into<String>) -> Self {
        Self { error: kind.because(message), cause, is_from_server: false }
    }

    pub fn network(message: String) -> Self {
        Self::new(ErrorKind::Network, Cause::Passing(None), message)
    }

    pub fn bad_reply(message: String) -> Self {
        Self::new(ErrorKind::BadReply, Cause::Passing(None), message)
    }

    pub fn unreadable(why: &str) -> Self {
        Self::bad_reply(format!("the API sent an event that cannot be read ({why}); try again"))
    }

    pub fn cut_short() -> Self {
        Self::network("the reply was cut off before its end; try again".into())
    }

    pub fn stall(timeout: Duration) -> Self {
        let message = format!("the API sent nothing for {}; try again", in_words(timeout));
        Self::new(ErrorKind::Timeout, Cause::Passing(None), message)
    }

    pub fn payload_too_large() -> Self {
        let message = "the request is over the API's limit of 100 MB; attach large files by URI";
        Self::new(ErrorKind::ContextTooLarge, Cause::TooManyBytes, message)
    }

    /// A 200 that is a web page, as a captive portal or a wrong base URL gives.
    pub fn web_page(body: &[u8]) -> Self {
        let message =
            format!("a web page came instead of a reply ({}); check the base URL", page_text(body));
        Self { is_from_server: true, ..Self::new(ErrorKind::BadReply, Cause::Final, message) }
    }

    /// Reads a failed response: Google's JSON, alone or in an array, or a page from a proxy.
    pub fn from_response(status: u16, body: &[u8]) -> Self {
        let text = body.trim_ascii().strip_prefix(b"data:").unwrap_or(body);
        let json: Value = serde_json::from_slice(text).unwrap_or_default();
        match &json.get(0).unwrap_or(&json)["error"] {
            Value::Null => Self::classify(status, &page_text(body), &Value::Null),
            error => Self::from_error(Some(status), error),
        }
    }

    /// Reads the `error` object of a response or of an event.
    pub fn from_error(status: Option<u16>, error: &Value) -> Self {
        // A number below 100 is gRPC's, not HTTP's.
        let code = error["code"].as_u64().filter(|code| (100..600).contains(code));
        let code = code.map(|code| code as u16);
        let name = error["status"].as_str().or(error["code"].as_str()).unwrap_or_default();
        let message = error["message"].as_str().or(error.as_str()).unwrap_or(name);
        Self::from_stop_code(name, error["message"].as_str(), false).unwrap_or_else(|| {
            Self::classify(status.or(code).unwrap_or_else(|| status_of(name)), message, error)
        })
    }

    /// Takes `secret` out of the message. A very short one would match ordinary words.
    pub fn without(mut self, secret: &str) -> Self {
        if secret.len() >= 6 {
            self.error =
                self.error.kind().because(self.error.message().replace(secret, "[hidden]"));
        }
        self
    }

    fn classify(status: u16, said: &str, error: &Value) -> Self {
        use {Cause::*, ErrorKind as Kind};

        let details = || error["details"].as_array().into_iter().flatten();
        let delay = details().find_map(|detail| parse_delay(detail["retryDelay"].as_str()?));
        // An Interactions error has no details, so only its words can name a delay.
        let delay = delay.or_else(|| {
            parse_delay(said.split_once("retry in ")?.1.split(' ').next()?.trim_end_matches('.'))
        });
        let violations =
            || details().filter_map(|detail| detail["violations"].as_array()).flatten();
        let has_no_quota = violations().any(|violation| violation["quotaValue"] == "0");
        let is_daily = error["code"] == "quota_exceeded"
            || violations().any(|v| v["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")));
        let is_bad_key = details()
            .any(|detail| detail["reason"].as_str().is_some_and(|r| r.starts_with("API_KEY")));

        // Most 400s differ only in their words.
        let words = said.to_ascii_lowercase().replace('_', " ");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let key_advice = format!("check the key, or {WHERE_TO_GET_A_KEY}");
        let (kind, cause, advice) = match status {
            400..=403 if is_bad_key || says(&["api key"]) => {
                (Kind::Auth, Final, key_advice.as_str())
            }
            400..=404 if says(FILE_GONE) => (Kind::Rejected, FileGone, "attach the file again"),
            401 | 403 => (Kind::Auth, Final, key_advice.as_str()),
            402 => (Kind::Quota, Final, "add credit to the account"),
            404 if error.is_null() => (Kind::Config, Final, "check the base URL"),
            404 => (Kind::Model, Final, "the model is unknown or retired; try gemini-flash-latest"),
            429 if has_no_quota => (
                Kind::Quota,
                Final,
                "this plan has no quota for the model; use another, or turn on billing",
            ),
            429 if is_daily => (
                Kind::Quota,
                Final,
                "the daily quota is used up; it resets at midnight Pacific time",
            ),
            429 => (Kind::RateLimit, Passing(delay), "wait a little and try again"),
            499 => (Kind::Server, Final, "try again"),
            408 | 409 | 500.. => (Kind::Server, Passing(delay), "try again shortly"),
            413 => (Kind::ContextTooLarge, TooManyBytes, "send less media, or attach it by URI"),
            400 if error["status"] == "FAILED_PRECONDITION"
                || error["code"] == "failed_precondition" =>
            {
                (Kind::Auth, Final, "check the project's region and billing")
            }
            400 if says(&["payload size"]) => {
                (Kind::ContextTooLarge, TooManyBytes, "send less media, or attach it by URI")
            }
            400 if says(&["token count"]) && says(&["exceeds"]) => {
                (Kind::ContextTooLarge, TooManyTokens, "send less, or compact or clear the history")
            }
            400 if says(&["thinking level"]) && says(&["not supported", "not a supported"]) => {
                (Kind::Config, ThinkingLevel, "choose another level, or none")
            }
            400 if says(&["thought signature"]) => {
                (Kind::Rejected, Signature, "rewind or clear the history")
            }
            400 if !error.is_null()
                && (says(&["contents", "input[", "input modality", "mime type"])
                    || !says(SETTINGS)) =>
            {
                (Kind::Rejected, Content, "change the message or its attachments")
            }
            400 if !error.is_null() => (Kind::Config, Final, "check the tools and settings"),
            _ => (Kind::Config, Final, "check the base URL and any proxy"),
        };
        let said = clip(said.trim().trim_end_matches('.'), 2_000);
        let said = if said.is_empty() { "no reason given" } else { &said };
        let message = format!("the API answered {status}: {said}; {advice}");
        Self { error: kind.because(message), cause, is_from_server: true }
    }
}

const FILE_GONE: &[&str] = &[
    "access the file",
    "cannot fetch content",
    "not in an active state",
    "file has expired",
    "file uri",
];

/// Words by which a 400 points at the configuration, for which no message is to blame.
const SETTINGS: &[&str] = &[
    "unknown name",
    "unknown parameter",
    "generation config",
    "generationconfig",
    "function declarations",
    "function calling",
    "tool config",
    "tool choice",
    "response format",
    "tools[",
    "safety settings",
    "system instruction",
    "developer instruction",
    "schema",
    "thinking",
    "max output tokens",
    "maxoutputtokens",
    "model name",
    "this model",
    "not enabled for",
];

/// The HTTP status behind an error that came inside a 200 without a number.
fn status_of(name: &str) -> u16 {
    match name.to_ascii_lowercase().as_str() {
        "invalid_argument" | "invalid_request" | "parameter_unknown" | "failed_precondition" => 400,
        "unauthenticated" | "authentication" => 401,
        "payment_required" => 402,
        "permission_denied" => 403,
        "not_found" | "model_not_found" => 404,
        "resource_exhausted" | "rate_limit_exceeded" | "too_many_requests" | "quota_exceeded" => {
            429
        }
        "cancelled" => 499,
        "unavailable" | "service_unavailable" => 503,
        "deadline_exceeded" => 504,
        _ => 500,
    }
}

/// Decimal seconds, such as `2.5s`.
fn parse_delay(text: &str) -> Option<Duration> {
    let seconds = serde_json::from_str(text.strip_suffix('s')?).ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// The gist of a body that is not an API error: a page's title, or its first words.
fn page_text(body: &[u8]) -> String {
    let page = String::from_utf8_lossy(body);
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once('<'));
    let text = title.map_or(&*page, |(title, _)| title).split('<');
    let outside_tags = text.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    // Whole words only, so that a quoted key is never cut to a piece that escapes redaction.
    outside_tags.flat_map(str::split_whitespace).take(40).collect::<Vec<_>>().join(" ")
}
