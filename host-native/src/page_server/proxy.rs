//! Passes the page's model and decision calls on to the API, and adds the key.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{State, rejection::BytesRejection},
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::any,
};
use reqwest::{Client, Url};
use serde_json::{Value, json};
use turnkeep_core::backend;

use super::refusal::Refusal;
use crate::{
    Config, ErrorKind, ProviderKind, Result,
    http::{self, causes},
    mistake::usage,
    place::Place,
};

/// The settings of the chat that the page itself runs, through the proxy.
pub struct PageChat {
    /// The keys, and whatever else is needed to reach the provider.
    pub config: Config,
    /// Laid over `config`.
    pub place: Place,
    /// It counts only if `place` names a provider. Otherwise the page has its own choice.
    pub model: Option<String>,
}

pub struct Upstream {
    client: Client,
    headers: HeaderMap,
    base_url: String,
    /// The path of a model call, with `MODEL` where it names the model.
    path: String,
    pub provider: ProviderKind,
    /// All of the base URL that may be shown, since a gateway's path can hold a token.
    pub host: String,
    pub secrets: backend::Secrets,
    /// The options with which the page opens a chat through this proxy.
    pub page_options: Value,
}

impl Upstream {
    /// `None` where no provider is named and Gemini has no key.
    pub fn new(PageChat { config, place, model }: PageChat) -> Result<Option<Self>> {
        let model = model.filter(|_| place.provider.is_some());
        let config = model.iter().fold(place.apply(config), Config::model);
        let provider = place.provider.unwrap_or_default();
        config.check()?;
        let backend::Upstream { path, base_url, headers, secrets } =
            match backend::upstream(&config) {
                Err(error)
                    if place.provider.is_none() && error.message().starts_with("no API key") =>
                {
                    return Ok(None);
                }
                upstream => upstream?,
            };
        let url = Url::parse(&base_url)
            .map_err(|error| usage(format!("the base URL is not a URL: {error}")))?;
        let client = http::client(&url)
            .map_err(|error| usage(format!("could not set up HTTP: {}", causes(&error))))?;
        // The page cannot tell by the proxy's address that Ollama is behind it.
        let is_ollama =
            provider == ProviderKind::OpenaiCompatible && backend::silent_window(&config).is_some();
        let (named, context_window) =
            (if is_ollama { ProviderKind::Ollama } else { provider }, place.context_window);
        let page_options =
            json!({"provider": named, "model": model, "contextWindow": context_window});
        let (headers, host) = (header_map(headers), url.authority().into());
        Ok(Some(Self { client, headers, base_url, path, provider, host, secrets, page_options }))
    }

    /// The path and query to send a request for `uri` to, if it is a call of this provider. It
    /// reads the path as it was sent, so an escape cannot mean one thing here and another there.
    fn target(&self, uri: &Uri) -> Option<String> {
        let is_name = |model: &&str| {
            model.starts_with(|c: char| c.is_ascii_alphanumeric())
                && model.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        };
        let model = |start| {
            uri.path().strip_prefix(start)?.strip_suffix(":streamGenerateContent").filter(is_name)
        };
        let asked =
            uri.path_and_query().filter(|_| matches!(uri.query(), None | Some("alt=sse")))?;
        match (self.provider, uri.path()) {
            (ProviderKind::Gemini, "/v1beta/interactions" | "/v1beta/decisions") => {
                Some(asked.to_string())
            }
            (ProviderKind::Gemini, _) => model("/v1beta/models/").map(|_| asked.to_string()),
            (ProviderKind::Vertex, _) => {
                Some(self.path.replace(
                    "MODEL:",
                    &format!("{}:", model("/v1beta1/publishers/google/models/")?),
                ))
            }
            (ProviderKind::Anthropic, path) => (path == "/v1/messages").then(|| self.path.clone()),
            (_, path) => (path == "/v1/chat/completions").then(|| self.path.clone()),
        }
    }

    /// Nothing of the browser's request goes along but its path and body. Dropping the future or
    /// the response aborts the call.
    async fn post(&self, target: &str, body: Bytes) -> Result<Response, Refusal> {
        let request = self.client.post(format!("{}{target}", self.base_url));
        let failure = |why| Refusal::new(StatusCode::BAD_GATEWAY, ErrorKind::Network, why);
        let response = request.headers(self.headers.clone()).body(body).send().await;
        let response = response.map_err(|error| {
            let why = causes(&error.without_url());
            failure(format!("turnkeep serve could not reach {}: {why}", self.host))
        })?;
        if response.status().is_redirection() {
            return Err(failure(format!(
                "{} redirects, and the key does not follow; correct the base URL",
                self.host
            )));
        }
        let passed_on = [header::CONTENT_TYPE, header::RETRY_AFTER].into_iter();
        let headers: HeaderMap = passed_on
            .filter_map(|name| response.headers().get(&name).cloned().map(|value| (name, value)))
            .collect();
        Ok((response.status(), headers, Body::from_stream(response.bytes_stream())).into_response())
    }
}

pub fn routes(upstream: Option<Upstream>) -> Router {
    let calls = ["/v1/{*call}", "/v1beta/{*call}", "/v1beta1/{*call}"].into_iter();
    calls
        .fold(Router::new(), |router, path| router.route(path, any(forward)))
        .with_state(Arc::new(upstream))
}

async fn forward(
    State(upstream): State<Arc<Option<Upstream>>>,
    method: Method,
    uri: Uri,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    let Some(upstream) = &*upstream else {
        let message = "turnkeep serve has no API key; set GEMINI_API_KEY and start it again";
        return Err(Refusal::new(StatusCode::FORBIDDEN, ErrorKind::Auth, message));
    };
    let Some(target) = upstream.target(&uri).filter(|_| method == Method::POST) else {
        let message = format!(
            "turnkeep serve forwards only POSTs that call a model of `{}`",
            upstream.provider
        );
        return Err(Refusal::new(StatusCode::NOT_FOUND, ErrorKind::Unsupported, message));
    };
    upstream.post(&target, body?).await
}

fn header_map(headers: Vec<(String, String)>) -> HeaderMap {
    let mut map = HeaderMap::from_iter([(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    )]);
    for (name, value) in headers {
        let mut value = HeaderValue::from_str(&value).expect("core has checked it");
        value.set_sensitive(true);
        map.insert(HeaderName::from_bytes(name.as_bytes()).expect("core has checked it"), value);
    }
    map
}
