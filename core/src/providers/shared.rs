//! What chat completions and Anthropic's Messages have in common.

use serde_json::Value;

use crate::{
    ErrorKind, Media, Result,
    model::{
        failure::number_after,
        fault::{Cause, Clue, Fault},
        response::Response,
    },
    util::json::{self, Object, object},
};

pub(super) const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/webp", "image/gif"];
pub(super) const PDF: &str = "application/pdf";

pub(super) fn model_name(model: &str) -> Result<&str> {
    let is_name = !model.is_empty() && !model.contains(char::is_control);
    is_name.then_some(model).ok_or_else(|| {
        ErrorKind::Model.because(format!("{} is not a model name", json::text(model)))
    })
}

/// The name of a past call as these APIs allow it. A coding agent's are such as `acp:edit`.
pub(super) fn tool_name(name: &str) -> String {
    name.chars().take(64).map(|c| if is_name_character(c) { c } else { '_' }).collect()
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(super) fn text(text: &str) -> Object {
    object([("type", "text".into()), ("text", text.into())])
}

/// Whether anyone can fetch `media`, which is not so for a file that Google keeps.
pub(super) fn is_on_the_web(media: &Media) -> bool {
    media.uri().is_some_and(|uri| {
        uri.starts_with("http") && !uri.contains("generativelanguage.googleapis.com")
    })
}

/// A filter's stop. Before the first word it is the prompt that was blocked, and would be again.
pub(super) fn filtered(why: &str, response: &Response) -> Fault {
    if response.reply.parts.is_empty() { Fault::blocked_prompt(why) } else { Fault::filtered(why) }
}

/// A copy of `schema` in which `change` has seen every schema, the innermost first.
pub(super) fn map_schemas(schema: &Value, change: &mut dyn FnMut(&mut Object)) -> Value {
    let Some(mut keywords) = schema.as_object().cloned() else { return schema.clone() };
    for (keyword, value) in &mut keywords {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|inner| *inner = map_schemas(inner, change));
            }
            ("anyOf" | "allOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(|inner| *inner = map_schemas(inner, change));
            }
            ("items", inner) => *inner = map_schemas(inner, change),
            _ => {}
        }
    }
    change(&mut keywords);
    keywords.into()
}

/// The words of an error, which has the `status` of its response or else that of its kind.
pub(super) struct Complaint {
    pub status: u16,
    said: String,
    /// With its type and code, in lower case and with spaces for underscores.
    words: String,
    is_from_api: bool,
}

impl Complaint {
    pub fn new(status: u16, error: &Value, page: &str) -> Self {
        let message = error["message"].as_str().or(error.as_str()).unwrap_or(page);
        // A router passes on what its upstream said.
        let raw = error["metadata"]["raw"].as_str();
        let said = raw.map_or_else(|| message.to_owned(), |raw| format!("{message}: {raw}"));
        let label = |key| error[key].as_str().unwrap_or_default();
        let words = format!("{said} | {} | {} | {}", label("type"), label("code"), label("param"));
        Self {
            status,
            said,
            words: words.to_ascii_lowercase().replace('_', " "),
            is_from_api: !error.is_null(),
        }
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    pub fn fault(&self, kind: ErrorKind, cause: Cause, advice: &'static str) -> Fault {
        Fault::stated(self.status, &self.said, kind, cause, advice)
    }

    /// Whether no history is short enough for the cap on output. vLLM words that as an overflow.
    fn is_about_the_cap(&self) -> bool {
        let number = |start| number_after(&self.words, start);
        let cap = number("is too large: ").or(number("in the messages, "));
        cap.zip(number("context length is ")).is_some_and(|(cap, window)| cap >= window)
            || self.says(&["max tokens", "max completion tokens"])
                && !self.says(&["messages", "prompt", "input"])
    }

    /// The fault by what all these servers have in common.
    pub fn classify(&self) -> Fault {
        use {Cause::*, ErrorKind as Kind};

        let (says, mut clue) = (|phrases| self.says(phrases), None);
        let number = |starts: &[&str]| starts.iter().find_map(|it| number_after(&self.words, it));
        let (kind, cause, advice) = match self.status {
            402 => (Kind::Quota, Final, "add credit to the account"),
            400..500 if says(NO_CREDIT) => {
                (Kind::Quota, Final, "add credit to the account, or raise its limit")
            }
            403 if says(&["moderation", "flagged"]) => (Kind::Blocked, Filter, "rephrase it"),
            401 | 403 => (Kind::Auth, Final, "check the key"),
            400 if says(&["api key"]) => (Kind::Auth, Final, "check the key"),
            // Rate limits are matched before an overflow, whose wording is much the same.
            413 | 429 if says(&["per day"]) => (Kind::Quota, Final, "the daily quota is used up"),
            413 | 429 if self.status == 429 || says(&["rate limit", "per min"]) => {
                clue = number(&["(tpm): limit "]).map(Clue::Tokens);
                (Kind::RateLimit, Temporary(None), "wait a little and try again")
            }
            400 | 422 if self.is_about_the_cap() => {
                (Kind::Config, Final, "set a lower cap on output tokens")
            }
            _ if says(OVERFLOW) => {
                clue = number(&["context length is ", "tokens > ", "context size ("])
                    .map(Clue::Tokens);
                (Kind::ContextTooLarge, TooManyTokens, "send less, or compact or clear the history")
            }
            413 => (Kind::ContextTooLarge, TooManyBytes, "send less media"),
            _ if says(UNREAD_MEDIA) => {
                (Kind::Rejected, Media, "attach the file in another format, or use another model")
            }
            400 | 404 if says(NO_TOOLS) => (Kind::Config, Final, "use a model that can call tools"),
            404 if self.is_from_api && says(&["model", "endpoints"]) => {
                (Kind::Model, Final, "check the model's name")
            }
            400 if says(NO_MODEL) => (Kind::Model, Final, "check the model's name"),
            404 | 405 => (Kind::Config, Final, "check the base URL, which often ends in /v1"),
            408 | 409 | 498 | 500.. => {
                clue = matches!(self.status, 500 | 502 | 504).then_some(Clue::Crash);
                (Kind::Server, Temporary(None), "try again shortly")
            }
            400 if says(&["content filter", "content policy"]) => {
                (Kind::Blocked, Filter, "rephrase it")
            }
            400 | 422 if says(SETTINGS) && !says(&["messages"]) => {
                clue = number(&["tools[", "tools."]).map(|index| Clue::Tool(index as usize));
                (Kind::Config, Final, "check the tools and settings")
            }
            400 | 422 => (Kind::Rejected, Unexplained, "try again"),
            _ => (Kind::Config, Final, "check the base URL and any proxy"),
        };
        Fault { clue, ..self.fault(kind, cause, advice) }
    }
}

const NO_CREDIT: &[&str] = &[
    "insufficient quota",
    "credit balance",
    "insufficient balance",
    "usage limits",
    "spend limit",
];
const OVERFLOW: &[&str] = &[
    "context length exceeded",
    "context window",
    "context limit",
    "exceed context size",
    "maximum context length",
    "prompt is too long",
    "reduce the length",
    "too large for model",
];
const UNREAD_MEDIA: &[&str] = &[
    "image input",
    "image url",
    "invalid image",
    "media type",
    "mime type",
    "multimodal",
    "process image",
    "pdf specified",
    "unsupported image",
];
const NO_TOOLS: &[&str] =
    &["not support tools", "support tool use", "tool calling is not supported"];
const NO_MODEL: &[&str] =
    &["invalid model", "model not exist", "model not found", "not a valid model", "decommissioned"];
/// Words by which a 400 names a setting. Anything vaguer is left to evidence.
const SETTINGS: &[&str] = &[
    "logprobs",
    "output config",
    "response format",
    "tool choice",
    "tools.",
    "tools[",
    "unrecognized request argument",
    "unsupported parameter",
    "unsupported value",
];
