//! Where requests go, and with what credentials.

use std::{fmt, time::Duration};

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::{
    exchange::{Exchange, Listener},
    fault::Fault,
};
use crate::{
    Error, ErrorKind, Result,
    host::{Host, HttpRequest, HttpResponse},
    types::{
        content::MAX_REQUEST_BYTES,
        secrets::{Hide, Secrets},
    },
    util::sync::Callback,
};

const GOOGLE: &str = "https://generativelanguage.googleapis.com";
pub(crate) const WHERE_TO_GET_A_KEY: &str = "get a key at https://aistudio.google.com/apikey";

/// What proves who is asking.
#[derive(Clone)]
#[non_exhaustive]
pub enum Credential {
    /// Sent as `x-goog-api-key`.
    ApiKey(String),
    /// Sent as `authorization: Bearer …`.
    Bearer(String),
}

impl Credential {
    fn secret(&self) -> &str {
        let (Self::ApiKey(secret) | Self::Bearer(secret)) = self;
        trim_pasted(secret)
    }

    fn header(&self) -> Result<(String, String)> {
        let secret = self.secret();
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ErrorKind::Auth.because(
                "the key or token is empty, or holds a space or a character that none has; copy it again",
            ));
        }
        Ok(match self {
            Self::ApiKey(_) => ("x-goog-api-key".into(), secret.into()),
            Self::Bearer(_) => ("authorization".into(), format!("Bearer {secret}")),
        })
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    /// Without `/v1beta`.
    pub base_url: String,
    key: Option<Credential>,
    /// The environment variable that the key is from, or would be.
    pub key_variable: Option<&'static str>,
    pub provider: Option<Callback<(), Credential>>,
    /// Is told what the provider gives.
    pub tokens: Option<Secrets>,
    pub headers: Vec<(String, String)>,
    pub stall_timeout: Duration,
}

impl Default for Endpoint {
    fn default() -> Self {
        let stall_timeout = Duration::from_secs(300);
        Self {
            base_url: GOOGLE.into(),
            key: None,
            key_variable: None,
            provider: None,
            tokens: None,
            headers: Vec::new(),
            stall_timeout,
        }
    }
}

impl Endpoint {
    pub fn set_key(&mut self, key: &str) {
        self.key = Some(Credential::ApiKey(key.into())).filter(|key| !key.secret().is_empty());
        self.key_variable = None;
    }

    pub fn set_base_url(&mut self, url: &str) {
        let url = trim_pasted(url).trim_end_matches('/');
        self.base_url = url.strip_suffix("/v1beta").unwrap_or(url).into();
    }

    pub fn fixed_secrets(&self) -> Secrets {
        let secrets = Secrets::default();
        self.key.iter().for_each(|key| _ = secrets.add(key.secret()));
        self.headers.iter().for_each(|(name, value)| secrets.add_named(name, value));
        secrets
    }

    pub fn check_settings(&self) -> Result<()> {
        let config = |problem: &str| Err(ErrorKind::Config.because(problem));
        let (scheme, rest) = self.base_url.split_once("://").unwrap_or_default();
        let authority = rest.split('/').next().unwrap_or_default();
        // The URL is left out of these messages, since a wrong one may hold a key.
        if !["http", "https"].contains(&scheme) || authority.is_empty() {
            return config("the base URL must start with https:// or http://, followed by a host");
        }
        if authority.contains('@') || rest.contains(['?', '#', ' ']) {
            return config("the base URL cannot hold a login, a query or a space; use headers");
        }
        if self.stall_timeout.is_zero() {
            return config("the stall timeout must be above zero");
        }
        for (name, value) in &self.headers {
            let is_name = !name.is_empty()
                && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
            if !is_name || !value.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
                return config(&format!(
                    "header `{name}` has a character that HTTP does not allow"
                ));
            }
        }
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        self.check_settings()?;
        let has_header = self
            .headers
            .iter()
            .any(|(name, _)| name == "authorization" || name == "x-goog-api-key");
        let checked = match &self.key {
            _ if self.provider.is_some() => Ok(()),
            Some(key) => key.header().map(drop),
            None if has_header || self.base_url != GOOGLE => Ok(()),
            None => {
                Err(ErrorKind::Auth.because(format!("no API key is set; {WHERE_TO_GET_A_KEY}")))
            }
        };
        checked.map_err(|error| self.naming_key(error))
    }

    /// Posts `body` to `path` and hands the response to `listener`. Dropping this aborts it.
    pub(crate) async fn post(
        &self,
        host: &Host,
        path: &str,
        body: Bytes,
        listener: &mut dyn Listener,
    ) -> Result<(), Fault> {
        let (mut exchange, mut credential) =
            (Exchange::new(host, self.stall_timeout, listener), None);
        let result = match self.send(host, path, body, &mut exchange, &mut credential).await {
            Ok(response) => exchange.read(response).await,
            Err(fault) => Err(fault),
        };
        result.map_err(|fault| self.for_user(fault, credential.as_ref()))
    }

    /// Gets as far as the response's headers, and leaves what it used in `credential`.
    #[inline(never)]
    fn send<'a>(
        &'a self,
        host: &'a Host,
        path: &'a str,
        body: Bytes,
        exchange: &'a mut Exchange<'_>,
        credential: &'a mut Option<Credential>,
    ) -> BoxFuture<'a, Result<HttpResponse, Fault>> {
        Box::pin(async move {
            if body.len() > MAX_REQUEST_BYTES {
                return Err(Fault::payload_too_large());
            }
            *credential = match &self.provider {
                Some(provider) => {
                    Some(exchange.wait(provider.call(())).await?.map_err(|error| {
                        ErrorKind::Auth.because(format!("getting a key or token failed: {error}"))
                    })?)
                }
                None => self.key.clone(),
            };
            if let Some((tokens, credential)) = self.tokens.as_ref().zip(credential.as_ref()) {
                tokens.add_rotating(credential.secret());
            }
            let request = self.request(path, body, credential.as_ref())?;
            exchange.wait(host.http.post(request)).await?.map_err(|error| {
                Fault::network(format!(
                    "could not reach {}: {error}; check the network and the base URL",
                    // A proxy's path may hold a token.
                    self.base_url.split('/').nth(2).unwrap_or_default()
                ))
            })
        })
    }

    fn request(
        &self,
        path: &str,
        body: Bytes,
        credential: Option<&Credential>,
    ) -> Result<HttpRequest> {
        let mut headers = vec![("content-type".into(), "application/json".into())];
        headers.extend(credential.map(Credential::header).transpose()?);
        headers.retain(|(name, _)| self.headers.iter().all(|(own, _)| own != name));
        headers.extend_from_slice(&self.headers);
        Ok(HttpRequest { url: format!("{}/v1beta/{path}", self.base_url), headers, body })
    }

    #[inline(never)]
    fn for_user(&self, mut fault: Fault, credential: Option<&Credential>) -> Fault {
        fault.error = self.naming_key(fault.error);
        // Servers and proxies quote what they were sent.
        let values =
            self.headers.iter().map(|(_, value)| value.strip_prefix("Bearer ").unwrap_or(value));
        let sent = Secrets::default();
        values.chain(credential.map(Credential::secret)).for_each(|value| _ = sent.add(value));
        fault.error.hide(&sent);
        fault
    }

    fn naming_key(&self, error: Error) -> Error {
        match self.key_variable {
            Some(name) if error.kind() == ErrorKind::Auth && self.provider.is_none() => {
                ErrorKind::Auth.because(format!("{error} (the key is read from {name})"))
            }
            _ => error,
        }
    }
}

/// A plain model name. It becomes part of a URL, so nothing else may pass.
pub(crate) fn model_name(model: &str) -> Result<&str> {
    let model = trim_pasted(model);
    let name = model.strip_prefix("models/").unwrap_or(model);
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_plain.then_some(name).ok_or_else(|| {
        ErrorKind::Model
            .because(format!("`{model}` is not a model name; use one such as gemini-flash-latest"))
    })
}

fn trim_pasted(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}
