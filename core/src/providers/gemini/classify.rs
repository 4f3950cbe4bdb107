//! Reads Google's errors. All that rests on their codes and wording is here and in `stop`.

use std::time::Duration;

use serde_json::Value;

use super::stop;
use crate::{
    BuiltinTool, ErrorKind,
    model::{
        failure::number_after,
        fault::{Cause, Clue, Fault},
        request::Request,
        wire::list,
    },
    util::json,
};

/// Reads the `error` object of a response or of an event.
pub(super) fn from_error(status: Option<u16>, error: &Value) -> Fault {
    // A number below 100 is gRPC's, not HTTP's.
    let code = error["code"].as_u64().filter(|code| (100..600).contains(code));
    let code = code.map(|code| code as u16);
    let name = error["status"].as_str().or(error["code"].as_str()).unwrap_or_default();
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(name);
    stop::from_code(name, error["message"].as_str(), false).unwrap_or_else(|| {
        classify(status.or(code).unwrap_or_else(|| status_of(name)), message, error)
    })
}

pub(super) fn from_response(status: u16, error: &Value, page: &str) -> Fault {
    if error.is_null() { classify(status, page, error) } else { from_error(Some(status), error) }
}

pub(super) fn review(fault: Fault, request: &Request<'_>) -> Fault {
    let has_search = request.generation.builtin_tools.contains(&BuiltinTool::Search);
    if fault.clue != Some(Clue::UnnamedQuota) || !has_search || fault.asked_delay().is_some() {
        return fault;
    }
    let advice = "the plan has no quota for Google Search, or none left; turn on billing, or leave \
        out the search tool";
    fault.advising(ErrorKind::Quota, advice).into()
}

fn classify(status: u16, said: &str, error: &Value) -> Fault {
    use {Cause::*, ErrorKind as Kind};

    // Most errors of one status differ only in their words.
    let words = said.to_ascii_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let details = list(&error["details"]);
    let delay = details.iter().find_map(|detail| parse_delay(detail["retryDelay"].as_str()?));
    // An Interactions error has no details, so only its words can name a delay.
    let delay = delay.or_else(|| {
        parse_delay(said.split_once("retry in ")?.1.split(' ').next()?.trim_end_matches('.'))
    });
    let quotas = Quotas { details, words: &words };
    let is_bad_key = details
        .iter()
        .any(|detail| detail["reason"].as_str().is_some_and(|r| r.starts_with("API_KEY")));

    let mut clue = None;
    let (kind, cause, advice) = match status {
        400..=403 if is_bad_key || says(&["api key"]) => (Kind::Auth, Final, CHECK_THE_KEY),
        400..=404 if says(FILE_GONE) => (Kind::Rejected, FileGone, "attach the file again"),
        401 | 403 => (Kind::Auth, Final, CHECK_THE_KEY),
        402 => (Kind::Quota, Final, "add credit to the account"),
        404 if error.is_null() => (Kind::Config, Final, "check the base URL"),
        404 => (Kind::Model, Final, "the model is unknown or retired; try gemini-flash-latest"),
        429 if says(&["spending cap", "spend cap"]) => {
            (Kind::Quota, Final, "raise the spending cap at https://ai.studio/spend")
        }
        429 if says(&["credits are depleted"]) => (Kind::Quota, Final, "add credit to the account"),
        429 if quotas.has_zero() => (
            Kind::Quota,
            Final,
            "this plan has no quota for the model; use another, or turn on billing",
        ),
        429 if error["code"] == "quota_exceeded" || quotas.has_daily() => {
            (Kind::Quota, Final, "the daily quota is used up; it resets at midnight Pacific time")
        }
        429 => {
            clue = quotas.clue();
            (Kind::RateLimit, Temporary(delay), "wait a little and try again")
        }
        499 => (Kind::Server, Final, "try again"),
        408 | 409 | 500.. => {
            clue = matches!(status, 500 | 502 | 504).then_some(Clue::Crash);
            (Kind::Server, Temporary(delay), "try again shortly")
        }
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
            clue = number_after(&words, "allowed (").map(Clue::Tokens);
            (Kind::ContextTooLarge, TooManyTokens, "send less, or compact or clear the history")
        }
        400 if says(&["thinking level"]) && says(&["not supported", "not a supported"]) => {
            (Kind::Config, ThinkingLevel, "choose another level, or none")
        }
        400 if says(&["thought signature"]) => {
            (Kind::Rejected, Signature, "rewind or clear the history")
        }
        400 if says(SETTINGS) && !says(&["contents", "input["]) => {
            let places = ["function declarations[", "functiondeclarations[", "tools["];
            let index = places.iter().find(|place| words.contains(*place));
            let index = index.and_then(|place| number_after(&words, place));
            clue = index.map(|index| Clue::Tool(index as usize));
            (Kind::Config, Final, "check the tools and settings")
        }
        400 if says(&["input modality", "mime type"]) => {
            (Kind::Rejected, Media, "attach the file in another format, or use another model")
        }
        400 | 422 => (Kind::Rejected, Unexplained, "try again"),
        _ => (Kind::Config, Final, "check the base URL and any proxy"),
    };
    Fault { clue, ..Fault::stated(status, said, kind, cause, advice) }
}

const CHECK_THE_KEY: &str = "check the key, or get a key at https://aistudio.google.com/apikey";

const FILE_GONE: &[&str] = &[
    "access the file",
    "cannot fetch content",
    "not in an active state",
    "file has expired",
    "file uri",
];

/// Words by which a 400 names a field of the settings. Anything vaguer is left to evidence.
const SETTINGS: &[&str] = &[
    "unknown name",
    "unknown parameter",
    "generation config",
    "generationconfig",
    "function declarations",
    "functiondeclarations",
    "tool config",
    "tool choice",
    "response format",
    "tools[",
    "safety settings",
    "system instruction",
    "developer instruction",
    "max output tokens",
    "maxoutputtokens",
];

/// The quotas that a 429 names: in its details or, on Interactions, only in its words.
struct Quotas<'a> {
    details: &'a [Value],
    words: &'a str,
}

impl Quotas<'_> {
    fn violations(&self) -> impl Iterator<Item = (&str, &Value)> {
        let violations = self.details.iter().flat_map(|detail| list(&detail["violations"]));
        violations.map(|it| (it["quotaId"].as_str().unwrap_or_default(), &it["quotaValue"]))
    }

    /// The details leave a zero out, so it is mostly the words that tell.
    fn has_zero(&self) -> bool {
        self.violations().any(|(_, value)| value == "0")
            || self.words.split("limit: ").skip(1).any(|rest| number_after(rest, "") == Some(0))
    }

    fn has_daily(&self) -> bool {
        self.violations().any(|(id, _)| id.contains("PerDay"))
    }

    fn clue(&self) -> Option<Clue> {
        let of_tokens = self.violations().find(|(id, _)| id.contains("InputTokens"));
        let limit = of_tokens.and_then(|(_, value)| number_after(value.as_str()?, ""));
        let limit = limit
            .or_else(|| number_after(self.words.split_once("input token count")?.1, "limit: "));
        let is_unnamed = self.violations().next().is_none()
            && self.words.contains("exceeded your current quota")
            && !self.words.contains("limit: ");
        let limit = limit.or(of_tokens.map(|_| u64::MAX));
        limit.map(Clue::Tokens).or(is_unnamed.then_some(Clue::UnnamedQuota))
    }
}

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
    let seconds = json::read(text.strip_suffix('s')?.as_bytes()).ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}
