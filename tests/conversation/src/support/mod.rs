//! The fixture: a [`Chat`] owns the mock, the store and the conversation.
//!
//! A scenario only scripts replies and asserts its own result. When it returns, the fixture checks
//! what must hold after anything at all: see [`Chat::check`].
//!
//! Mark it `#[scenario]` to run it on all four protocols, or `#[scenario(gemini)]` for Gemini's two.
//! A plain `#[test]` runs once, on generateContent unless its config names another.

mod chat;
mod clock;
mod outline;
mod protocol;
mod store;
mod tools;

use std::{panic, sync::mpsc, thread, time::Duration};

pub use conversation_macros::scenario;
use futures_util::TryStreamExt;
pub use mock_gemini::{AUTO, Mock, Protocol, Reply};
pub use serde_json::{Value, json};
pub use tokio::time::Instant;
use turnkeep::host::{Http, HttpRequest, HttpResponse};
pub use turnkeep::*;

pub use self::{
    chat::{Chat, Played, error_of, play, until},
    clock::virtual_host,
    outline::{context, outline},
    protocol::{base_url, config, config_for, on, protocol, with_spec},
    store::{Failure, TestStore},
    tools::{Log, echo, patient, sleeper, tool},
};

pub const KEY: &str = "AIza-test-secret";

/// The name is reserved, so nothing could answer even if a request left the process.
pub const BASE_URL: &str = "http://mock.invalid";

/// [`config`] for a scenario that scripts or checks what only generateContent has.
pub fn generate_content() -> Config {
    config_for(Protocol::GenerateContent)
}

/// [`config`] for a scenario in which the first fault ends the turn.
pub fn no_retries() -> Config {
    config().retry(Retry::new().attempts(1))
}

/// The reply with which the API blocks a prompt for `reason`.
pub fn blocked_prompt(reason: &str) -> Reply {
    Reply::stream().event(json!({"promptFeedback": {"blockReason": reason}})).end()
}

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub const fn millis(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub trait Scenario: AsyncFnOnce(&mut Chat) + Send + 'static {}

impl<F: AsyncFnOnce(&mut Chat) + Send + 'static> Scenario for F {}

/// Runs `scenario` with the default [`config`].
pub fn run(scenario: impl Scenario) {
    run_with(config(), scenario);
}

/// Runs `scenario` in process, on a clock that jumps to the next deadline.
pub fn run_with(config: Config, scenario: impl Scenario) {
    bounded(true, async || {
        let mock = Mock::new();
        let host = host().unwrap().with_http(InProcess(mock.clone()));
        let mut chat = Chat::new(mock, host, config).await;
        scenario(&mut chat).await;
        chat.check().await;
    });
}

/// As [`run_with`], but the mock stands in for whatever server `config` names, and no request
/// leaves the process. The scenario also gets a log of their URLs.
pub fn run_anywhere(config: Config, scenario: impl AsyncFnOnce(&mut Chat, Log) + Send + 'static) {
    bounded(true, async || {
        let (mock, urls) = (Mock::new(), Log::default());
        let host = host().unwrap().with_http(Anywhere(InProcess(mock.clone()), urls.clone()));
        let mut chat = Chat::new(mock, host, config).await;
        scenario(&mut chat, urls).await;
        chat.check().await;
    });
}

/// Runs `scenario` over a loopback socket, on the real clock.
pub fn run_over_socket(config: Config, scenario: impl Scenario) {
    bounded(false, async || {
        let mock = Mock::new();
        let server = mock.serve().await;
        let config = config.base_url(base_url(protocol(), server.url()));
        let mut chat = Chat::new(mock, host().unwrap(), config).await;
        scenario(&mut chat).await;
        chat.check().await;
    });
}

/// Turns a hang into a failure. The paused clock catches a lost wake-up at once; only another
/// thread can catch a deadlock or a busy loop.
pub fn bounded(is_paused: bool, test: impl AsyncFnOnce() + Send + 'static) {
    let (running, finished) = mpsc::channel::<()>();
    let protocol = protocol();
    let worker = thread::spawn(move || {
        let _running = running;
        let mut runtime = match is_paused {
            true => tokio::runtime::Builder::new_current_thread(),
            false => tokio::runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.enable_all().start_paused(is_paused).build().unwrap();
        let in_time = on(protocol, || {
            runtime.block_on(async { tokio::time::timeout(secs(86_400), test()).await })
        });
        in_time.expect("the scenario waits for something that never happens");
    });
    let is_stuck = finished.recv_timeout(secs(120)) == Err(mpsc::RecvTimeoutError::Timeout);
    assert!(!is_stuck, "the scenario hangs");
    worker.join().unwrap_or_else(|failure| panic::resume_unwind(failure));
}

/// Reaches the mock at [`BASE_URL`] without a socket.
pub struct InProcess(pub Mock);

#[async_trait]
impl Http for InProcess {
    async fn post(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let path = request.url.strip_prefix(BASE_URL).ok_or("not the mock's address")?;
        let (status, chunks) = self.0.respond(path, &request.headers, request.body).await;
        Ok(HttpResponse::new(status, chunks.err_into()))
    }
}

/// Logs the URL of each request, and hands the request to the mock whatever host it names.
struct Anywhere(InProcess, Log);

#[async_trait]
impl Http for Anywhere {
    async fn post(&self, mut request: HttpRequest) -> Result<HttpResponse, BoxError> {
        self.1.push(&request.url);
        request.url = format!("{BASE_URL}/{}", request.url.splitn(4, '/').last().unwrap());
        self.0.post(request).await
    }
}
