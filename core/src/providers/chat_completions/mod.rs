//! OpenAI's chat completions, and the many servers that speak it in their own way.

mod calls;
mod classify;
mod request;
mod response;

use serde_json::Value;

use super::shared::{self, IMAGE_TYPES, PDF};
use crate::{
    Credential, ErrorKind, Media, Result,
    model::{
        fault::{Cause, Fault},
        provider::{Provider, Reader},
        request::{Replay, Request},
    },
    util::json::{self, Object, object},
};

/// The key of a thought's provider data that names the field in which the thought came.
const FIELD: &str = "field";
const DETAILS: &str = "reasoning_details";
/// Where Gemini's compatible endpoint puts a call's signature.
const EXTRA: &str = "extra_content";

pub(super) struct ChatCompletions {
    tag: String,
    server: Server,
}

/// The servers that need something of their own.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    DeepSeek,
    Mistral,
    Ollama,
    OpenAi,
    OpenRouter,
    Other,
}

impl ChatCompletions {
    /// Behind a proxy only the `model` tells whose server it is, by the name that its maker uses.
    pub fn at(base_url: &str, model: &str, is_ollama: bool) -> Self {
        let authority = base_url.split('/').nth(2).unwrap_or_default();
        let is = |domains: &[&str], models: &[&str]| {
            domains.iter().any(|it| authority.ends_with(it))
                || models.iter().any(|it| model.starts_with(it))
        };
        let server = match () {
            () if is_ollama => Server::Ollama,
            () if is(&["openrouter.ai"], &[]) => Server::OpenRouter,
            () if is(&["deepseek.com"], &["deepseek-v", "deepseek-chat", "deepseek-reasoner"]) => {
                Server::DeepSeek
            }
            () if is(&["mistral.ai"], &["mistral-", "ministral-", "magistral-"]) => Server::Mistral,
            () if is(&["openai.com", "azure.com"], &["gpt-5", "gpt-6", "o1", "o3", "o4"]) => {
                Server::OpenAi
            }
            () => Server::Other,
        };
        // Each server's signatures are its own. A digest keeps its address out of the history.
        Self { tag: format!("chatCompletions:{}", json::digest(base_url)), server }
    }
}

impl Provider for ChatCompletions {
    fn tag(&self) -> &str {
        &self.tag
    }

    fn model_name<'a>(&self, model: &'a str) -> Result<&'a str> {
        shared::model_name(model)
    }

    fn path(&self, _model: &str) -> String {
        "/chat/completions".into()
    }

    fn headers(&self, credential: Option<&Credential>) -> Vec<(String, String)> {
        credential.map(|it| it.header(None)).into_iter().collect()
    }

    fn history_field(&self) -> &'static str {
        "messages"
    }

    fn head(&self, request: &Request<'_>) -> Object {
        request::head(request, self.server)
    }

    fn preamble(&self, request: &Request<'_>) -> Option<Object> {
        request::system(request, self.server)
    }

    /// Mistral refuses a message straight after a result, which is what a cancel leaves.
    fn between(&self, before: &str, after: &str) -> Option<Object> {
        let is_due = self.server == Server::Mistral && (before, after) == ("tool", "user");
        is_due.then(|| object([("role", "assistant".into()), ("content", "…".into())]))
    }

    fn text(&self, text: &str) -> Object {
        shared::text(text)
    }

    fn takes(&self, media: &Media) -> bool {
        let (kind, is_inline) = (media.mime_type(), media.uri().is_none());
        let is_hosted = self.server != Server::Ollama;
        match self.server {
            _ if media.is_text() => is_inline,
            Server::DeepSeek => false,
            _ if IMAGE_TYPES.contains(&kind) => {
                is_inline || is_hosted && shared::is_on_the_web(media)
            }
            _ => is_inline && is_hosted && (kind == PDF || request::audio_format(kind).is_some()),
        }
    }

    fn fits_a_result(&self, _: &Media) -> bool {
        false
    }

    fn media(&self, media: &Media) -> Object {
        request::media(media, self.server)
    }

    fn message(&self, parts: Vec<Object>) -> Object {
        request::message(parts)
    }

    fn round(&self, replay: Replay<'_>) -> Vec<Object> {
        request::round(&replay, self.server)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<response::Chunks>::default()
    }

    fn classify(&self, status: u16, error: &Value, page: &str) -> Fault {
        classify::classify(Some(status), error, page)
    }

    /// A model that cannot stop thinking has no way left to call tools here.
    fn review(&self, fault: Fault, request: &Request<'_>) -> Fault {
        if request.forbids_thinking && fault.cause == Cause::ThinkingLevel {
            return fault.advising(ErrorKind::Config, classify::NEEDS_RESPONSES).into();
        }
        fault
    }

    fn has_logprobs(&self) -> bool {
        true
    }
}
