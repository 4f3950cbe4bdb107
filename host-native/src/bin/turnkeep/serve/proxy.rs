//! Passes the page's model and decision calls on to the API, and adds the key.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{State, rejection::BytesRejection},
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::any,
};
use reqwest::{Client, Url};
use turnkeep::{
    Error, ErrorKind, Result,
    internal::{self, causes},
};

use super::refusal::Refusal;
use crate::exit::usage;

pub struct Upstream {
    client: Client,
    headers: HeaderMap,
    /// Without `/v1beta`.
    base_url: String,
    /// All of the base URL that may be shown, since a gateway's path can hold a token.
    pub host: String,
    pub key: Option<Arc<str>>,
}

impl Upstream {
    /// Reads what `config_from_env` does. `None` where there is neither a key nor a base URL.
    pub fn from_env() -> Result<Option<Self>> {
        let (config, key) = (turnkeep::config_from_env(), internal::api_key());
        config.check()?;
        if key.is_none() && internal::base_url().is_none() {
            return Ok(None);
        }
        let base_url = turnkeep_core::backend::base_url(&config).to_owned();
        let url = Url::parse(&base_url)
            .map_err(|error| usage(format!("GOOGLE_GEMINI_BASE_URL is not a URL: {error}")))?;
        let client = internal::client(&url)
            .map_err(|error| usage(format!("could not set up HTTP: {}", causes(&error))))?;
        let (headers, host) = (headers(key.as_deref())?, url.authority().into());
        Ok(Some(Self { client, headers, base_url, host, key: key.map(Into::into) }))
    }

    /// Nothing of the browser's request goes along but its path and body. Dropping the future or
    /// the response aborts the call.
    async fn post(&self, uri: &Uri, body: Bytes) -> Result<Response, Refusal> {
        let query = uri.query().map_or(String::new(), |query| format!("?{query}"));
        let request = self.client.post(format!("{}{}{query}", self.base_url, uri.path()));
        let failure = |why| Refusal::new(StatusCode::BAD_GATEWAY, ErrorKind::Network, why);
        let response = request.headers(self.headers.clone()).body(body).send().await;
        let response = response.map_err(|error| {
            let why = causes(&error.without_url());
            failure(format!("turnkeep serve could not reach {}: {why}", self.host))
        })?;
        if response.status().is_redirection() {
            return Err(failure(format!(
                "{} redirects, and the key does not follow; correct GOOGLE_GEMINI_BASE_URL",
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
    Router::new().route("/v1beta/{*call}", any(forward)).with_state(Arc::new(upstream))
}

async fn forward(
    State(upstream): State<Arc<Option<Upstream>>>,
    method: Method,
    uri: Uri,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    if method != Method::POST || !is_forwarded(&uri) {
        let message = "turnkeep serve forwards only POSTs to models/ID:streamGenerateContent, \
                       interactions and decisions, with no query but alt=sse";
        return Err(Refusal::new(StatusCode::NOT_FOUND, ErrorKind::Unsupported, message));
    }
    let Some(upstream) = &*upstream else {
        let message = "turnkeep serve has no API key; set GEMINI_API_KEY and start it again";
        return Err(Refusal::new(StatusCode::FORBIDDEN, ErrorKind::Auth, message));
    };
    upstream.post(&uri, body?).await
}

/// It reads the path as it was sent, so an escape cannot mean one thing here and another there.
fn is_forwarded(uri: &Uri) -> bool {
    let is_name = |model: &str| {
        model.starts_with(|c: char| c.is_ascii_alphanumeric())
            && model.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    let is_call = match uri.path().strip_prefix("/v1beta/models/") {
        Some(call) => call.strip_suffix(":streamGenerateContent").is_some_and(is_name),
        None => matches!(uri.path(), "/v1beta/interactions" | "/v1beta/decisions"),
    };
    is_call && matches!(uri.query(), None | Some("alt=sse"))
}

fn headers(key: Option<&str>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if let Some(key) = key {
        let value = HeaderValue::from_str(key).ok();
        let value = value.filter(|_| key.bytes().all(|byte| byte.is_ascii_graphic()));
        let problem =
            "the key in the environment holds a space or a character that none has; copy it again";
        let mut value = value.ok_or_else(|| Error::new(ErrorKind::Auth, problem))?;
        value.set_sensitive(true);
        headers.insert("x-goog-api-key", value);
    }
    Ok(headers)
}
