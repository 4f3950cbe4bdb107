//! The native host: tokio for time and tasks, reqwest for HTTP.

use std::{
    error::Error as StdError,
    iter,
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use futures_util::TryStreamExt;
use reqwest::{Client, redirect::Policy};
use tokio::runtime::Handle;
use turnkeep_core::{
    BoxError, Error, ErrorKind, Result, async_trait,
    host::{Host, Http, HttpRequest, HttpResponse, Runtime, Task},
};

/// A host on the current tokio runtime, which needs its I/O and time drivers.
///
/// Conversations that share a host share its connections.
pub fn host() -> Result<Host> {
    let runtime = Handle::try_current().map_err(|_| {
        Error::new(ErrorKind::Config, "no tokio runtime is running; call turnkeep from inside one")
    })?;
    Ok(Host::new(Reqwest::default(), Tokio(runtime)))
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

/// Built on first use, since loading the system's certificates takes a while.
#[derive(Default)]
struct Reqwest(OnceLock<reqwest::Result<Client>>);

#[async_trait]
impl Http for Reqwest {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let client = self.0.get_or_init(|| Client::builder().redirect(Policy::none()).build());
        let mut post = client.as_ref().map_err(causes)?.post(request.url).body(request.body);
        for (name, value) in request.headers {
            post = post.header(name, value);
        }
        let response = post.send().await.map_err(|error| causes(&error.without_url()))?;
        let status = response.status().as_u16();
        let body = response.bytes_stream().map_ok(Vec::from);
        Ok(HttpResponse::new(status, body.map_err(|error| causes(&error.without_url()))))
    }
}

/// reqwest's own message says only that a request failed. Why is further down.
fn causes(error: &reqwest::Error) -> BoxError {
    let chain = iter::successors(Some(error as &dyn StdError), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ").into()
}
