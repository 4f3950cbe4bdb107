//! What core needs from the place where it runs.
//!
//! The `turnkeep` crate and the npm package each bring a [`Host`]. Write your own to run on another
//! runtime, or to script the network and the clock in a test.

use std::{fmt, pin::Pin, sync::Arc, time::Duration};

use async_trait::async_trait;
pub use bytes::Bytes;
use futures_channel::{mpsc, oneshot};
use futures_util::{FutureExt, Stream, StreamExt};

use crate::{
    BoxError,
    util::sync::{Callback, before},
};

/// A boxed future that can be spawned.
pub type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Streaming HTTP.
#[async_trait]
pub trait Http: Send + Sync {
    /// Posts the request and resolves once the status is known, whatever it is.
    ///
    /// Dropping the future or the response must abort the request. Redirects must not be followed,
    /// since they would carry the key to another server.
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError>;
}

/// The clock, timers, tasks and randomness.
pub trait Runtime: Send + Sync {
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;

    /// A timer that counts from this call. Dropping it must cancel it.
    fn sleep(&self, duration: Duration) -> Task;

    /// Runs `task` to its end in the background. It must not be polled inside this call.
    ///
    /// Where there is such a thing as an async context, the task gets that of its spawner. Core
    /// spawns all that a call causes from that call, or from one of its tasks.
    fn spawn(&self, task: Task);

    /// Fills `bytes` with random values.
    fn fill_random(&self, bytes: &mut [u8]);

    /// The name of the local time zone, and how many minutes it is ahead of UTC now.
    fn time_zone(&self) -> (String, i32) {
        ("UTC".into(), 0)
    }
}

/// An [`Http`] client and a [`Runtime`]. Cheap to clone, and meant to be shared by conversations.
#[derive(Clone)]
pub struct Host {
    pub(crate) http: Arc<dyn Http>,
    pub(crate) runtime: Arc<dyn Runtime>,
}

impl Host {
    /// Puts the two together.
    pub fn new(http: impl Http + 'static, runtime: impl Runtime + 'static) -> Self {
        Self { http: Arc::new(http), runtime: Arc::new(runtime) }
    }

    /// The same runtime with another HTTP client.
    #[must_use]
    pub fn with_http(self, http: impl Http + 'static) -> Self {
        Self { http: Arc::new(http), ..self }
    }

    /// Runs `work` in a task of its own, so that a caller who stops waiting cannot leave it half
    /// done. The receiver fails only if the runtime drops the task.
    pub(crate) fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, receiver) = oneshot::channel();
        self.runtime.spawn(Box::pin(work.map(|value| drop(sender.send(value)))));
        receiver
    }

    /// Remembers whose call this is, for work of theirs that has to wait.
    pub(crate) fn caller(&self) -> Caller {
        let (sender, mut tasks) = mpsc::unbounded();
        let runtime = self.runtime.clone();
        self.runtime.spawn(Box::pin(async move {
            while let Some(task) = tasks.next().await {
                runtime.spawn(task);
            }
        }));
        Caller(sender)
    }

    /// Spawns `task` as `caller` would have, or else as part of the present call.
    pub(crate) fn spawn_for(&self, caller: Option<Caller>, task: Task) {
        match caller {
            // It fails only if the runtime has stopped.
            Some(caller) => drop(caller.0.unbounded_send(task)),
            None => self.runtime.spawn(task),
        }
    }

    pub(crate) fn now_ms(&self) -> u64 {
        millis(self.runtime.now())
    }

    /// The time `ms` after the Unix epoch, for a model to read.
    pub(crate) fn local_time(&self, ms: u64) -> String {
        let (zone, offset) = self.runtime.time_zone();
        crate::util::calendar::in_words(ms, &zone, offset)
    }

    pub(crate) fn random(&self) -> u64 {
        let mut bytes = [0; 8];
        self.runtime.fill_random(&mut bytes);
        u64::from_le_bytes(bytes)
    }

    /// An id for a call that came without a usable one.
    pub(crate) fn call_id(&self) -> String {
        format!("call_{:016x}", self.random())
    }

    /// A version 4 UUID.
    pub(crate) fn uuid(&self) -> String {
        let (high, low) = (self.random(), self.random());
        format!(
            "{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}",
            high >> 32,
            (high >> 16) & 0xffff,
            high & 0xfff,
            0x8000 | (low >> 50),
            low & 0xffff_ffff_ffff
        )
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

/// A way to spawn tasks in the async context of an earlier call.
#[derive(Clone)]
pub(crate) struct Caller(mpsc::UnboundedSender<Task>);

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// A duration for a person to read, rounded up.
pub(crate) fn in_words(duration: Duration) -> String {
    match millis(duration) {
        ms @ ..1_000 => format!("{ms} ms"),
        ms @ ..=600_000 => format!("{} s", ms.div_ceil(1_000)),
        ms => format!("{} min", ms.div_ceil(60_000)),
    }
}

/// A POST request.
#[non_exhaustive]
pub struct HttpRequest {
    /// The whole URL.
    pub url: String,
    /// Names in lower case, and values. They hold the credentials.
    pub headers: Vec<(String, String)>,
    /// JSON. Drop it once it is sent, so that the next request can extend it without a copy.
    pub body: Bytes,
}

impl fmt::Debug for HttpRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpRequest").field("url", &self.url).finish_non_exhaustive()
    }
}

/// A response whose body is still arriving.
pub struct HttpResponse {
    pub(crate) status: u16,
    pub(crate) retry_after: Option<String>,
    pub(crate) body: Pin<Box<dyn Stream<Item = Result<Vec<u8>, BoxError>> + Send>>,
}

impl HttpResponse {
    /// A response with this status. The body may be split anywhere; an error in it is a broken
    /// connection.
    pub fn new(
        status: u16,
        body: impl Stream<Item = Result<Vec<u8>, BoxError>> + Send + 'static,
    ) -> Self {
        Self { status, retry_after: None, body: Box::pin(body) }
    }

    /// Passes on the `Retry-After` header as it came, if there was one.
    #[must_use]
    pub fn retry_after(self, header: Option<String>) -> Self {
        Self { retry_after: header, ..self }
    }
}

impl fmt::Debug for HttpResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpResponse").field("status", &self.status).finish_non_exhaustive()
    }
}

/// How long the application's own checks, hooks and router may take.
pub(crate) const CALLBACK_TIMEOUT: Duration = Duration::from_secs(30);

/// Calls a check or the router, which must not hold the turn up for ever.
pub(crate) async fn in_time<A, R>(
    host: &Host,
    callback: &Callback<A, R>,
    argument: A,
) -> Result<R, String> {
    within(host, CALLBACK_TIMEOUT, callback, argument).await
}

pub(crate) async fn within<A, R>(
    host: &Host,
    timeout: Duration,
    callback: &Callback<A, R>,
    argument: A,
) -> Result<R, String> {
    let answer = before(host.runtime.sleep(timeout), callback.call(argument)).await;
    answer.unwrap_or_else(|| Err(format!("it did not answer in {}", in_words(timeout))))
}
