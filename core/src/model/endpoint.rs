//! Where requests go, and with what credentials.

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::{
    exchange::{Exchange, Listener},
    fault::Fault,
    provider::Provider,
    request::Request,
    response::{Decoder, Ending, Response},
    window,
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

/// What proves who is asking.
#[derive(Clone)]
#[non_exhaustive]
pub enum Credential {
    /// Sent in the header that the provider reads keys from.
    ApiKey(String),
    /// Sent as `authorization: Bearer …`.
    Bearer(String),
}

impl Credential {
    pub(crate) fn secret(&self) -> &str {
        let (Self::ApiKey(secret) | Self::Bearer(secret)) = self;
        trim_pasted(secret)
    }

    /// Its header, for a provider that takes keys in `key_header`, or else as bearer tokens.
    pub(crate) fn header(&self, key_header: Option<&str>) -> (String, String) {
        match (self, key_header) {
            (Self::ApiKey(_), Some(name)) => (name.into(), self.secret().into()),
            _ => ("authorization".into(), format!("Bearer {}", self.secret())),
        }
    }

    fn check(&self) -> Result<()> {
        let secret = self.secret();
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ErrorKind::Auth.because(
                "the key or token is empty, or holds a space or a character that none has; copy it again",
            ));
        }
        Ok(())
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credential(..)")
    }
}

/// How requests are made, whoever they go to.
#[derive(Clone)]
pub(crate) struct Access {
    pub key: Option<Credential>,
    /// The environment variable that the key is from, or would be.
    pub key_variable: Option<&'static str>,
    /// Gives a credential for each request, in place of the key.
    pub source: Option<Callback<(), Credential>>,
    /// Each credential that `source` gives is added to these secrets.
    pub tokens: Option<Secrets>,
    pub headers: Vec<(String, String)>,
    pub stall_timeout: Duration,
}

impl Access {
    pub fn fixed_secrets(&self) -> Secrets {
        let secrets = Secrets::default();
        self.key.iter().for_each(|key| _ = secrets.add(key.secret()));
        self.headers.iter().for_each(|(name, value)| secrets.add_named(name, value));
        secrets
    }
}

impl Default for Access {
    fn default() -> Self {
        let (key, key_variable, source, tokens, headers) = Default::default();
        Self { key, key_variable, source, tokens, headers, stall_timeout: Duration::from_secs(300) }
    }
}

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub provider: Arc<dyn Provider>,
    pub base_url: String,
    pub access: Access,
    /// Where to get a key, if this server is known to need one.
    pub key_advice: Option<&'static str>,
    /// The size of the context, if the server drops what is over it without a word.
    pub silent_window: Option<u64>,
}

impl Endpoint {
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
        if self.access.stall_timeout.is_zero() {
            return config("the stall timeout must be above zero");
        }
        for (name, value) in &self.access.headers {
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
        let is_credential = |name: &str| name == "authorization" || name.ends_with("api-key");
        let has_header = self.access.headers.iter().any(|(name, _)| is_credential(name));
        let checked = match (&self.access.key, self.key_advice) {
            _ if self.access.source.is_some() => Ok(()),
            (Some(key), _) => key.check(),
            (None, Some(advice)) if !has_header => {
                Err(ErrorKind::Auth.because(format!("no API key is set; {advice}")))
            }
            (None, _) => Ok(()),
        };
        checked.map_err(|error| self.naming_key(error))
    }

    /// The first of the models that `list` names, parted by commas, and those to fall back on.
    pub fn models(&self, list: &str) -> Result<(String, Vec<String>)> {
        let names = list
            .split(',')
            .map(|name| self.provider.model_name(trim_pasted(name)).map(String::from));
        let mut names = names.collect::<Result<Vec<_>>>()?;
        Ok((names.remove(0), names))
    }

    /// Asks for one reply that nobody watches, and gives what came of it.
    pub async fn ask(
        &self,
        host: &Host,
        request: &Request<'_>,
        body: Bytes,
    ) -> (Response, Result<(), Fault>) {
        let mut decoder = Decoder::new(&*self.provider);
        let sent = self.post(host, &request.path(), body, &mut decoder).await;
        let ending = sent.and_then(|()| match decoder.response.ending(false)? {
            Ending::Whole => Ok(()),
            Ending::Paused => Err(ErrorKind::BadReply.because("the reply is unfinished").into()),
        });
        (decoder.response, ending)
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
            (Exchange::new(host, self.access.stall_timeout, listener), None);
        let result = match self.send(host, path, body, &mut exchange, &mut credential).await {
            Ok(response) => exchange.read(&*self.provider, response).await,
            Err(fault) => Err(fault),
        };
        result.map_err(|fault| self.for_user(fault, credential.as_ref()))
    }

    /// Sends the request and waits for the response's headers. `credential` is set to the one that
    /// was used.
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
            self.silent_window.map_or(Ok(()), |tokens| window::check(&body, tokens))?;
            *credential = match &self.access.source {
                Some(source) => Some(exchange.wait(source.call(())).await?.map_err(|error| {
                    ErrorKind::Auth.because(format!("getting a key or token failed: {error}"))
                })?),
                None => self.access.key.clone(),
            };
            if let Some((tokens, credential)) = self.access.tokens.as_ref().zip(credential.as_ref())
            {
                tokens.add_rotating(credential.secret());
            }
            let request = self.request(path, body, credential.as_ref())?;
            exchange.wait(host.http.post(request)).await?.map_err(|error| {
                // A proxy's path may hold a token.
                let server = self.base_url.split('/').nth(2).unwrap_or_default();
                let message = format!(
                    "could not reach {server}: {error}; check the network and the base URL"
                );
                let fault = Fault::network(message);
                Fault { error: fault.error.with_source(error), ..fault }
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
        credential.map(Credential::check).transpose()?;
        headers.extend(self.provider.headers(credential));
        headers.retain(|(name, _)| self.access.headers.iter().all(|(own, _)| own != name));
        headers.extend_from_slice(&self.access.headers);
        Ok(HttpRequest { url: format!("{}{path}", self.base_url), headers, body })
    }

    #[inline(never)]
    fn for_user(&self, mut fault: Fault, credential: Option<&Credential>) -> Fault {
        fault.error = self.naming_key(fault.error);
        // Servers and proxies quote what they were sent.
        let values = self
            .access
            .headers
            .iter()
            .map(|(_, value)| value.strip_prefix("Bearer ").unwrap_or(value));
        let sent = Secrets::default();
        values.chain(credential.map(Credential::secret)).for_each(|value| _ = sent.add(value));
        fault.error.hide(&sent);
        fault
    }

    fn naming_key(&self, error: Error) -> Error {
        match self.access.key_variable {
            Some(name) if error.kind() == ErrorKind::Auth && self.access.source.is_none() => {
                error.reworded(ErrorKind::Auth, format!("{error} (the key is read from {name})"))
            }
            _ => error,
        }
    }
}

pub(crate) fn trim_pasted(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}
