//! Which provider is asked, where, and with whose key.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    anthropic::{self, Anthropic},
    chat_completions::ChatCompletions,
    gemini::{self, Api, Gemini},
    shared,
};
use crate::{
    Credential, Error, ErrorKind, Result, Tool,
    model::{
        endpoint::{Access, Endpoint},
        provider::Provider,
        settings::Generation,
    },
    util::build::{IS_FULL, LACKING},
    util::json,
};

const OLLAMA_URL: &str = "http://127.0.0.1:11434/v1";
/// What Ollama gives a model on a small machine. Its compatible APIs neither tell nor set the size.
const OLLAMA_WINDOW: u64 = 4_096;

/// Who serves the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProviderKind {
    /// Google's Gemini API.
    #[default]
    Gemini,
    /// Gemini on Google Cloud's Vertex AI.
    Vertex,
    /// Anthropic's Messages API.
    Anthropic,
    /// Any server of OpenAI's chat completions. It needs a base URL.
    OpenaiCompatible,
    /// Ollama, by default on this machine.
    Ollama,
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(json::text(self).trim_matches('"'))
    }
}

impl FromStr for ProviderKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        json::from_value(&name.into()).map_err(|error| ErrorKind::Config.because(error.cause()))
    }
}

/// What the environment offers one provider. Settings that are given win over it.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Whom it is for.
    pub provider: ProviderKind,
    /// The key or token.
    pub key: Option<Credential>,
    /// The variable that this is from, or would be.
    pub key_variable: Option<&'static str>,
    /// The base URL.
    pub base_url: Option<String>,
    /// The Google Cloud project.
    pub project: Option<String>,
    /// Its location.
    pub location: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Choice {
    pub kind: ProviderKind,
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub project: Option<String>,
    pub location: Option<String>,
    pub context_window: Option<u64>,
    pub access: Access,
    pub environments: Vec<Environment>,
}

impl Choice {
    /// Another provider, which is given nothing that was meant for this one.
    pub fn switched_to(&self, kind: ProviderKind) -> Self {
        let Access { tokens, stall_timeout, .. } = self.access.clone();
        let access = Access { tokens, stall_timeout, ..Access::default() };
        Self { kind, access, environments: self.environments.clone(), ..Self::default() }
    }

    /// The endpoint, and `generation` with its model named and its compaction fitted to the window.
    pub fn resolve(&self, mut generation: Generation) -> Result<(Endpoint, Generation)> {
        self.refuse_what_it_lacks(&generation)?;
        if generation.model.is_empty() {
            if self.kind != ProviderKind::Gemini {
                return Err(invalid(format!(
                    "the provider `{}` has no default model; name one",
                    self.kind
                )));
            }
            generation.model = gemini::DEFAULT_MODEL.into();
        }
        let endpoint = self.endpoint(&generation.model)?;
        endpoint.models(&generation.model)?;
        // A server that overflows silently gets more slack, since a request's size is only a guess.
        let room =
            endpoint.silent_window.map(|it| it / 2).or(self.context_window.map(|it| it / 4 * 3));
        generation.compaction = generation.compaction.within(room.unwrap_or(u64::MAX));
        Ok((endpoint, generation))
    }

    pub fn endpoint(&self, model: &str) -> Result<Endpoint> {
        let environment = self.environments.iter().find(|it| it.provider == self.kind);
        let environment = environment.cloned().unwrap_or_default();
        let given = self.base_url.as_deref().or(environment.base_url.as_deref());
        let is_interactions = self.api == Some(Api::Interactions);
        let (provider, base_url, key_advice): (Arc<dyn Provider>, _, _) = match self.kind {
            _ if !IS_FULL && (self.kind != ProviderKind::Gemini || is_interactions) => {
                return Err(invalid(LACKING));
            }
            ProviderKind::Gemini => {
                let url = without(given.unwrap_or(gemini::BASE_URL), "/v1beta");
                let api =
                    if is_interactions { Gemini::Interactions } else { Gemini::GenerateContent };
                (Arc::new(api), url.into(), (url == gemini::BASE_URL).then_some(gemini::KEY_ADVICE))
            }
            ProviderKind::Vertex => {
                let (place, url) = self.vertex(given, &environment)?;
                let advice = "give an express key, or a bearer token with a project";
                (Arc::new(Gemini::Vertex(place)), url, given.is_none().then_some(advice))
            }
            ProviderKind::Anthropic => {
                let url =
                    without(without(given.unwrap_or(anthropic::BASE_URL), "/messages"), "/v1");
                (
                    Arc::new(Anthropic::at(url)),
                    url.into(),
                    (url == anthropic::BASE_URL).then_some(anthropic::KEY_ADVICE),
                )
            }
            ProviderKind::OpenaiCompatible => {
                let missing = "the provider `openai-compatible` needs a base URL, such as https://api.openai.com/v1";
                let url = without(given.ok_or_else(|| invalid(missing))?, "/chat/completions");
                (Arc::new(ChatCompletions::at(url, model, is_ollamas(url))), url.into(), None)
            }
            ProviderKind::Ollama => {
                let url = format!("{}/v1", without(given.unwrap_or(OLLAMA_URL), "/v1"));
                (Arc::new(ChatCompletions::at(&url, model, true)), url, None)
            }
        };
        let mut access = self.access.clone();
        if access.key.is_none() {
            (access.key, access.key_variable) = (environment.key, environment.key_variable);
        }
        let is_ollama = self.kind == ProviderKind::Ollama || is_ollamas(&base_url);
        let silent_window = is_ollama.then(|| self.context_window.unwrap_or(OLLAMA_WINDOW));
        let endpoint = Endpoint { provider, base_url, access, key_advice, silent_window };
        endpoint.check_settings().map(|()| endpoint)
    }

    /// Google's APIs allow dots and colons in a tool's name, and the others do not.
    pub fn check_tools(&self, tools: &[Tool]) -> Result<()> {
        let is_google = matches!(self.kind, ProviderKind::Gemini | ProviderKind::Vertex);
        match tools
            .iter()
            .map(Tool::name)
            .find(|&name| !is_google && shared::tool_name(name) != name)
        {
            Some(name) => Err(invalid(format!(
                "tools.{name}: the provider `{}` takes names of up to 64 letters, digits, `_` and `-`",
                self.kind
            ))),
            None => Ok(()),
        }
    }

    /// The part of the path that names the project, and the base URL.
    fn vertex(&self, given: Option<&str>, environment: &Environment) -> Result<(String, String)> {
        // An express key belongs to no project.
        let has_key = matches!(
            self.access.key.as_ref().or(environment.key.as_ref()),
            Some(Credential::ApiKey(_))
        );
        let project = self.project.as_ref().or(environment.project.as_ref().filter(|_| !has_key));
        let location = self.location.as_deref().or(project.and(environment.location.as_deref()));
        let location = location.unwrap_or("global");
        // Both become part of a URL, and the location of its host.
        let is_plain = |name: &str, also: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
        };
        if !is_plain(location, "-") || project.is_some_and(|name| !is_plain(name, "-.:")) {
            return Err(invalid(
                "the project and the location are plain names, such as my-app and europe-west4",
            ));
        }
        let url = given.map_or_else(|| gemini::vertex_url(location), String::from);
        let place = match project {
            _ if url.contains("/projects/") => String::new(),
            Some(project) => format!("/projects/{project}/locations/{location}"),
            None if given.is_none()
                && !has_key
                && (environment.key.is_some() || self.location.is_some()) =>
            {
                return Err(invalid(
                    "the provider `vertex` needs a project, unless it has an express key",
                ));
            }
            None => String::new(),
        };
        let has_version = url.split('/').any(|part| part == "v1" || part == "v1beta1");
        Ok((if has_version { place } else { format!("/v1beta1{place}") }, url))
    }

    fn refuse_what_it_lacks(&self, generation: &Generation) -> Result<()> {
        use ProviderKind::{Gemini, Vertex};
        let (kind, is_google) = (self.kind, matches!(self.kind, Gemini | Vertex));
        let settings = [
            (
                self.api.is_some_and(|api| api == Api::Interactions || !is_google)
                    && kind != Gemini,
                "`api`",
            ),
            (!generation.builtin_tools.is_empty() && !is_google, "Google's built-in tools"),
            (self.project.is_some() && kind != Vertex, "`project`"),
            (self.location.is_some() && kind != Vertex, "`location`"),
        ];
        match settings.into_iter().find(|(is_lacking, _)| *is_lacking) {
            Some((_, name)) => {
                Err(invalid(format!("the provider `{kind}` does not take {name}; leave that out")))
            }
            None if self.context_window.is_some_and(|tokens| tokens < 1_024) => {
                Err(invalid("the context window is counted in tokens, and must be at least 1,024"))
            }
            None => Ok(()),
        }
    }
}

fn is_ollamas(url: &str) -> bool {
    url.split('/').nth(2).is_some_and(|server| server.ends_with(":11434"))
}

fn without<'a>(url: &'a str, ending: &str) -> &'a str {
    url.strip_suffix(ending).unwrap_or(url)
}

fn invalid(message: impl Into<String>) -> Error {
    ErrorKind::Config.because(message)
}
