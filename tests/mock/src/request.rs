use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::{self, Proto};
use crate::{Protocol, chat_completions, interactions, messages};

/// What the service charges for a small image. The mock charges it for any media but text.
const MEDIA_TOKENS: usize = 258;

/// A request as the mock received it.
#[derive(Clone, Debug)]
pub struct Request {
    /// The model named in the path or in the body.
    pub model: String,
    /// The path and query.
    pub path: String,
    /// The headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// The body, byte for byte.
    pub body: Vec<u8>,
    /// The parsed body, or `null` if it is not JSON.
    pub json: Value,
    /// The wire format, by the path.
    pub protocol: Protocol,
    pub(crate) endpoint: Endpoint,
    /// For another protocol, the same request in generateContent's form.
    translation: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Endpoint {
    /// A model request on any protocol, with a streamed reply.
    Stream,
    /// A model request on any protocol, with its reply in one body.
    Unary,
    CountTokens,
    Decisions,
    Unknown,
}

impl Request {
    pub(crate) fn new(
        path: &str,
        headers: &[(impl AsRef<str>, impl AsRef<str>)],
        body: Vec<u8>,
    ) -> Self {
        let json = serde_json::from_slice(&body).unwrap_or(Value::Null);
        let (endpoint, model) = route(path, &json).unwrap_or((Endpoint::Unknown, ""));
        let headers = headers
            .iter()
            .map(|(name, value)| (name.as_ref().to_ascii_lowercase(), value.as_ref().to_owned()))
            .collect();
        let protocol = Protocol::of(path);
        let translation = match protocol {
            Protocol::GenerateContent => None,
            Protocol::Interactions => Some(interactions::translate(&json)),
            Protocol::ChatCompletions => Some(chat_completions::translate(&json)),
            Protocol::Messages => Some(messages::translate(&json)),
        };
        let (model, path) = (model.to_owned(), path.to_owned());
        Self { model, path, headers, body, json, protocol, endpoint, translation }
    }

    /// The parsed body as generateContent would have it, whichever API it was sent to.
    pub fn generate_content(&self) -> &Value {
        self.translation.as_ref().unwrap_or(&self.json)
    }

    pub(crate) fn is_interaction(&self) -> bool {
        self.protocol == Protocol::Interactions
    }

    pub(crate) fn is_for_vertex(&self) -> bool {
        self.path.contains("/publishers/google/")
    }

    /// The key from `x-goog-api-key`, `x-api-key` or a bearer token.
    pub fn key(&self) -> Option<&str> {
        let header = |name| self.headers.get(name).map(String::as_str);
        let key = header("x-goog-api-key").or(header("x-api-key")).filter(|key| !key.is_empty());
        key.or_else(|| header("authorization")?.strip_prefix("Bearer "))
    }

    /// The last text that a `user` content holds, or `""`.
    pub fn last_user_text(&self) -> &str {
        let contents = self.generate_content().list("contents").iter();
        let parts = contents.filter(|c| c.text("role") != "model").flat_map(|c| c.list("parts"));
        parts.rev().find_map(|part| part.at("text").as_str()).unwrap_or_default()
    }

    /// The size of the input: a token for every four bytes of keys and values, and 258 for each
    /// piece of inline media other than text.
    pub fn tokens(&self) -> usize {
        const INPUT: &str =
            "contents systemInstruction tools generateContentRequest input questions";
        let input =
            json::entries(self.generate_content()).filter(|(key, _)| json::is_one_of(key, INPUT));
        input.map(|(_, value)| weigh(value)).sum::<usize>().div_ceil(4)
    }
}

/// What follows `models/` in a path of the Gemini API or of Vertex AI.
fn model_and_method(path: &str) -> Option<&str> {
    match Vec::from_iter(path.split('/'))[..] {
        ["", "v1beta", "models", rest] => Some(rest),
        ["", "v1" | "v1beta1", ref place @ .., "publishers", "google", "models", rest] => {
            matches!(place, [] | ["projects", _, "locations", _]).then_some(rest)
        }
        _ => None,
    }
}

fn route<'a>(path: &'a str, body: &'a Value) -> Option<(Endpoint, &'a str)> {
    if Protocol::of(path) != Protocol::GenerateContent {
        let endpoint = if body["stream"] == true { Endpoint::Stream } else { Endpoint::Unary };
        return Some((endpoint, body.text("model")));
    }
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    if path == "/v1beta/decisions" {
        return Some((Endpoint::Decisions, body.text("model")));
    }
    let (model, method) = model_and_method(path)?.split_once(':')?;
    let endpoint = match method {
        "streamGenerateContent" if query.split('&').any(|pair| pair == "alt=sse") => {
            Endpoint::Stream
        }
        "generateContent" => Endpoint::Unary,
        "countTokens" => Endpoint::CountTokens,
        _ => return None,
    };
    (!model.is_empty()).then_some((endpoint, model))
}

/// The bytes that count towards a value's tokens.
pub(crate) fn weigh(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(weigh).sum(),
        Value::Object(_) if value.text("mimeType").starts_with("text/") && value.has("data") => {
            value.text("data").len() / 4 * 3
        }
        Value::Object(_) if value.has("mimeType") && value.has("data") => MEDIA_TOKENS * 4,
        Value::Object(fields) => fields.iter().map(|(key, value)| key.len() + weigh(value)).sum(),
        _ => 4,
    }
}
