//! The native host: tokio for time and tasks, reqwest for HTTP.

use std::{
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use futures_util::TryStreamExt;
use reqwest::{Client, Url};
use tokio::runtime::Handle;
use turnkeep_core::{
    BoxError, Error, ErrorKind, Result, async_trait,
    host::{Host, Http, HttpRequest, HttpResponse, Runtime, Task},
};

use crate::http::{self, causes};

/// A host on the current tokio runtime, which needs its I/O and time drivers.
///
/// Conversations that share a host share its connections. Requests go through the system's proxy
/// (`HTTPS_PROXY`, `NO_PROXY` and the like), except those to this machine.
pub fn host() -> Result<Host> {
    Ok(Host::new(Reqwest::default(), Tokio(runtime()?)))
}

pub(crate) fn runtime() -> Result<Handle> {
    Handle::try_current().map_err(|_| {
        Error::new(ErrorKind::Config, "no tokio runtime is running; call turnkeep from inside one")
    })
}

struct Tokio(Handle);

impl Runtime for Tokio {
    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn sleep(&self, duration: Duration) -> Task {
        let _entered = self.0.enter();
        Box::pin(tokio::time::sleep(duration))
    }

    fn spawn(&self, task: Task) {
        self.0.spawn(task);
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        getrandom::fill(bytes).expect("every system that tokio runs on has a source of randomness");
    }
}

/// A client for each kind of address: local or not, and plain or TLS. Each is built on first use,
/// since loading the system's certificates takes a while.
#[derive(Default)]
struct Reqwest([[OnceLock<reqwest::Result<Client>>; 2]; 2]);

impl Reqwest {
    fn client(&self, url: &Url) -> &reqwest::Result<Client> {
        let (is_local, is_plain) = (http::is_loopback(url), url.scheme() == "http");
        self.0[usize::from(is_local)][usize::from(is_plain)].get_or_init(|| http::client(url))
    }
}

#[async_trait]
impl Http for Reqwest {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let url = Url::parse(&request.url)?;
        let client = self.client(&url).as_ref().map_err(|error| causes(error))?;
        let mut post = client.post(url).body(request.body);
        for (name, value) in request.headers {
            post = post.header(name, value);
        }
        let response = post.send().await.map_err(|error| causes(&error.without_url()))?;
        let status = response.status().as_u16();
        let body = response.bytes_stream().map_ok(Vec::from);
        Ok(HttpResponse::new(status, body.map_err(|error| causes(&error.without_url()).into())))
    }
}
