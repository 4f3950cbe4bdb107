//! Where requests go, and how one is made: credentials, stalls, and events out of the body.

use std::{fmt, pin::pin, time::Duration};

use futures_util::{
    StreamExt,
    future::{Either, select},
};

use super::{fault::Fault, sse::Framer};
use crate::{
    ErrorKind, Result,
    content::MAX_REQUEST_BYTES,
    host::{Host, HttpRequest, HttpResponse, Task},
    sync::Callback,
};

const GOOGLE: &str = "https://generativelanguage.googleapis.com";
pub(super) const WHERE_TO_GET_A_KEY: &str = "get a key at https://aistudio.google.com/apikey";

/// One slow timer serves both stalls and checkpoints, so that an event costs no timer of its own.
const TICK: Duration = Duration::from_millis(500);
const MAX_ERROR_BYTES: usize = 1 << 20;
const MAX_RESPONSE_BYTES: usize = 512 << 20;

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

/// Reads a response as it arrives.
pub(super) trait Listener: Send {
    /// Takes the JSON of one event.
    fn event(&mut self, json: &[u8]) -> Result<(), Fault>;

    /// Called twice a second while the request lasts.
    fn tick(&mut self) {}
}

#[derive(Clone)]
pub(super) struct Endpoint {
    base_url: String,
    key: Option<Credential>,
    pub provider: Option<Callback<(), Credential>>,
    pub headers: Vec<(String, String)>,
    pub stall_timeout: Duration,
}

impl Default for Endpoint {
    fn default() -> Self {
        let stall_timeout = Duration::from_secs(300);
        Self {
            base_url: GOOGLE.into(),
            key: None,
            provider: None,
            headers: Vec::new(),
            stall_timeout,
        }
    }
}

impl Endpoint {
    pub fn set_key(&mut self, key: &str) {
        self.key = Some(Credential::ApiKey(key.into())).filter(|key| !key.secret().is_empty());
    }

    pub fn set_base_url(&mut self, url: &str) {
        let url = trim_pasted(url).trim_end_matches('/');
        self.base_url = url.strip_suffix("/v1beta").unwrap_or(url).into();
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
        match &self.key {
            _ if self.provider.is_some() => Ok(()),
            Some(key) => key.header().map(drop),
            None if has_header || self.base_url != GOOGLE => Ok(()),
            None => {
                Err(ErrorKind::Auth.because(format!("no API key is set; {WHERE_TO_GET_A_KEY}")))
            }
        }
    }

    /// Posts `body` to `path` and hands the response to `listener`. Dropping this aborts it.
    pub async fn post(
        &self,
        host: &Host,
        path: &str,
        body: Vec<u8>,
        listener: &mut dyn Listener,
    ) -> Result<(), Fault> {
        if body.len() > MAX_REQUEST_BYTES {
            return Err(Fault::payload_too_large());
        }
        let mut exchange = Exchange::new(host, self.stall_timeout, listener);
        let credential = match &self.provider {
            Some(provider) => Some(exchange.wait(provider.call(())).await?.map_err(|error| {
                ErrorKind::Auth.because(format!("getting a key or token failed: {error}"))
            })?),
            None => self.key.clone(),
        };

        let mut headers = vec![("content-type".into(), "application/json".into())];
        headers.extend(credential.as_ref().map(Credential::header).transpose()?);
        headers.retain(|(name, _)| self.headers.iter().all(|(own, _)| own != name));
        headers.extend_from_slice(&self.headers);
        let request =
            HttpRequest { url: format!("{}/v1beta/{path}", self.base_url), headers, body };

        let result = match exchange.wait(host.http.post(request)).await? {
            Ok(response) if (200..300).contains(&response.status) => {
                exchange.read_events(response).await
            }
            Ok(response) => Err(exchange.read_error(response).await),
            Err(error) => Err(Fault::network(format!(
                "could not reach {}: {error}; check the network and the base URL",
                // A proxy's path may hold a token.
                self.base_url.split('/').nth(2).unwrap_or_default()
            ))),
        };
        // Servers and proxies quote what they were sent.
        let secrets =
            self.headers.iter().map(|(_, value)| value.strip_prefix("Bearer ").unwrap_or(value));
        result.map_err(|fault| {
            secrets.chain(credential.as_ref().map(Credential::secret)).fold(fault, Fault::without)
        })
    }
}

/// One request under the watch of the ticker.
struct Exchange<'a> {
    host: &'a Host,
    listener: &'a mut dyn Listener,
    stall_timeout: Duration,
    interval: Duration,
    tick: Task,
}

impl<'a> Exchange<'a> {
    fn new(host: &'a Host, stall_timeout: Duration, listener: &'a mut dyn Listener) -> Self {
        let interval = TICK.min(stall_timeout);
        Self { host, listener, stall_timeout, interval, tick: host.runtime.sleep(interval) }
    }

    /// Waits for `next`, unless that takes as long as a stall.
    async fn wait<T>(&mut self, next: impl Future<Output = T>) -> Result<T, Fault> {
        let mut next = pin!(next);
        // The first tick was already under way, so it does not count.
        let mut silence = Duration::ZERO;
        loop {
            match select(&mut self.tick, &mut next).await {
                Either::Right((value, _)) => return Ok(value),
                Either::Left(_) if silence >= self.stall_timeout => {
                    return Err(Fault::stall(self.stall_timeout));
                }
                Either::Left(_) => silence += self.interval,
            }
            self.tick = self.host.runtime.sleep(self.interval);
            self.listener.tick();
        }
    }

    async fn read_events(&mut self, mut response: HttpResponse) -> Result<(), Fault> {
        let (mut framer, mut received) = (Framer::default(), 0);
        let broken = loop {
            let chunk = match self.wait(response.body.next()).await {
                Ok(Some(Ok(chunk))) => chunk,
                Ok(None) => return framer.finish(self.listener),
                Ok(Some(Err(error))) => {
                    break Fault::network(format!("the connection broke: {error}; try again"));
                }
                Err(stall) => break stall,
            };
            received += chunk.len();
            if received > MAX_RESPONSE_BYTES {
                return Err(ErrorKind::Limit
                    .because("the reply is over 512 MiB, and was cut off")
                    .into());
            }
            framer.feed(&chunk, self.listener)?;
        };
        // The server may have said why just before it went.
        Err(framer
            .finish(self.listener)
            .err()
            .filter(|fault| fault.is_from_server)
            .unwrap_or(broken))
    }

    async fn read_error(&mut self, mut response: HttpResponse) -> Fault {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(Ok(chunk))) = self.wait(response.body.next()).await
        {
            body.extend_from_slice(&chunk[..chunk.len().min(MAX_ERROR_BYTES)]);
        }
        Fault::from_response(response.status, &body)
    }
}

/// A plain model name. It becomes part of a URL, so nothing else may pass.
pub(super) fn model_name(model: &str) -> Result<&str> {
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
