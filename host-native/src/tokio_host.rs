//! The native host: tokio for time and tasks, reqwest for HTTP.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, SystemTime},
};

use futures_util::TryStreamExt;
use jiff::{Timestamp, tz::TimeZone};
use reqwest::{Client, Url, header::RETRY_AFTER};
use tokio::runtime::{self, Handle};
use turnkeep_core::{
    BoxError, Error, ErrorKind, Result, async_trait,
    host::{Host, Http, HttpRequest, HttpResponse, Runtime, Task},
};

use crate::http::{self, causes};

/// A client keeps one HTTP/2 connection to a server, which may take only 100 requests at once and
/// leave the rest waiting.
const HOSTS_PER_CLIENT: usize = 32;

/// A host on the current tokio runtime, which needs its I/O and time drivers.
///
/// Hosts that are alive together share their connections, in groups. Requests go through the
/// system's proxy (`HTTPS_PROXY`, `NO_PROXY` and the like, read once for a group), except those to
/// this machine.
pub fn host() -> Result<Host> {
    static LATEST: Mutex<Latest> = Mutex::new(Latest(None));
    let runtime = runtime()?;
    let clients = LATEST.lock().unwrap_or_else(PoisonError::into_inner).share(runtime.id());
    Ok(Host::new(Reqwest(clients), Tokio(runtime)))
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

    fn time_zone(&self) -> (String, i32) {
        let zone = TimeZone::system();
        let name = zone.iana_name().unwrap_or("local time").into();
        (name, zone.to_offset(Timestamp::now()).seconds() / 60)
    }
}

/// A client for each kind of address: local or not, and plain or TLS. Each is built on first use,
/// since loading the system's certificates takes a while.
type Clients = [[Mutex<Option<Client>>; 2]; 2];

/// The clients that were handed out last, and their runtime.
struct Latest(Option<(runtime::Id, Weak<Clients>)>);

impl Latest {
    /// The same clients again, if they have room. Connections end with the runtime that made them,
    /// so another runtime's will not do.
    fn share(&mut self, runtime: runtime::Id) -> Arc<Clients> {
        let fitting = self
            .0
            .take_if(|(id, clients)| *id == runtime && clients.strong_count() < HOSTS_PER_CLIENT);
        let clients = fitting.and_then(|(_, clients)| clients.upgrade()).unwrap_or_default();
        self.0 = Some((runtime, Arc::downgrade(&clients)));
        clients
    }
}

struct Reqwest(Arc<Clients>);

impl Reqwest {
    /// A failure is not kept, since it may pass: the process may be out of file handles.
    fn client(&self, url: &Url) -> reqwest::Result<Client> {
        let (is_local, is_plain) = (http::is_loopback(url), url.scheme() == "http");
        let slot = &self.0[usize::from(is_local)][usize::from(is_plain)];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let client = slot.take().map_or_else(|| http::client(url), Ok)?;
        Ok(slot.insert(client).clone())
    }
}

#[async_trait]
impl Http for Reqwest {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let url = Url::parse(&request.url)?;
        let client = self.client(&url).map_err(|error| causes(&error))?;
        // The path of a gateway's address may hold a token, so only its end is logged.
        let method = url.path().rsplit('/').next().unwrap_or_default().to_owned();
        let (size, started) = (request.body.len(), std::time::Instant::now());
        let mut post = client.post(url).body(request.body);
        for (name, value) in request.headers {
            post = post.header(name, value);
        }
        let response = post.send().await.map_err(|error| causes(&error.without_url()))?;
        let status = response.status().as_u16();
        let (host, waited) = (response.url().host_str().unwrap_or_default(), started.elapsed());
        tracing::debug!("[request] {method} at {host}, {size} bytes: {status} after {waited:.0?}");
        let retry_after = response.headers().get(RETRY_AFTER);
        let retry_after = retry_after.and_then(|value| Some(value.to_str().ok()?.to_owned()));
        let body = response.bytes_stream().map_ok(Vec::from);
        let body = body.map_err(|error| causes(&error.without_url()).into());
        Ok(HttpResponse::new(status, body).retry_after(retry_after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_are_shared_by_a_few_hosts_of_one_runtime() {
        let runtimes = [(); 2].map(|()| runtime::Builder::new_current_thread().build().unwrap());
        let [one, other] = runtimes.each_ref().map(|runtime| runtime.handle().id());
        let mut latest = Latest(None);

        let hosts: Vec<_> = (0..=HOSTS_PER_CLIENT).map(|_| latest.share(one)).collect();
        assert_eq!(Arc::strong_count(&hosts[0]), HOSTS_PER_CLIENT);
        assert_eq!(Arc::strong_count(&hosts[HOSTS_PER_CLIENT]), 1);
        assert_eq!(Arc::strong_count(&latest.share(other)), 1);
    }
}
