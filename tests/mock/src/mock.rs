use std::sync::Arc;

use tokio::sync::watch;

use crate::playback::Playback;
use crate::render::render;
use crate::request::Endpoint;
use crate::state::{Source, State};
use crate::{Chunks, Reply, Request, Server, Settings, models};

/// A mock Gemini service. Clones share one script and one record.
///
/// Model requests and decision requests are scripted and recorded apart. A request that passes the
/// rules takes the next reply in its queue, or else asks the fallback. With neither, it is a
/// violation. `:countTokens` needs no script.
#[derive(Clone, Default)]
pub struct Mock {
    state: watch::Sender<State>,
}

pub(crate) struct Response {
    pub status: u16,
    pub content_type: String,
    pub chunks: Chunks,
}

impl Mock {
    /// A mock with nothing scripted and the default [`Settings`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Listens on a free port of 127.0.0.1 until the handle is dropped.
    pub async fn serve(&self) -> Server {
        Server::start(self.clone()).await.expect("a test machine has a free loopback port")
    }

    /// Answers a POST without a socket: the status, and exactly the scripted chunks.
    ///
    /// Dropping the future or the chunks before the reply's end counts as a disconnect.
    pub async fn respond(
        &self,
        path_and_query: &str,
        headers: &[(impl AsRef<str>, impl AsRef<str>)],
        body: impl Into<Vec<u8>>,
    ) -> (u16, Chunks) {
        let response = self.answer(Request::new(path_and_query, headers, body.into())).await;
        (response.status, response.chunks)
    }

    /// Queues a reply to a model request.
    pub fn push(&self, reply: impl Into<Reply>) {
        self.write(|state| state.model.queue.push_back(reply.into()));
    }

    /// Queues a reply to a decision request.
    pub fn push_decision(&self, reply: impl Into<Reply>) {
        self.write(|state| state.decisions.queue.push_back(reply.into()));
    }

    /// Sets the fallback for model requests.
    pub fn respond_with<R: Into<Reply>>(&self, f: impl Fn(&Request) -> R + Send + Sync + 'static) {
        self.write(|state| state.model.fallback = Some(Arc::new(move |r| f(r).into())));
    }

    /// Sets the fallback for decision requests.
    pub fn decide_with<R: Into<Reply>>(&self, f: impl Fn(&Request) -> R + Send + Sync + 'static) {
        self.write(|state| state.decisions.fallback = Some(Arc::new(move |r| f(r).into())));
    }

    /// Lets the replies that are held at `gate` go on. Later ones do not stop there.
    pub fn release(&self, gate: &str) {
        self.write(|state| state.open_gates.insert(gate.into()));
    }

    /// Changes the settings. The closure must not use the mock.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        self.write(|state| change(&mut state.settings));
    }

    /// Refuses, from now on, every signature issued so far. Sending one is not a violation.
    pub fn reject_signatures(&self) {
        self.write(|state| state.ledger.reject_signatures());
    }

    /// Forgets the script, the record and the settings.
    pub fn reset(&self) {
        let epoch = self.read(|state| state.epoch) + 1;
        // The old state is dropped outside the lock, since a fallback may own anything.
        drop(self.state.send_replace(State { epoch, ..State::default() }));
    }

    /// Every request so far but the decisions, refused ones included.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.read(|state| state.model.requests.clone())
    }

    /// Every decision request so far, refused ones included.
    pub fn decision_requests(&self) -> Vec<Arc<Request>> {
        self.read(|state| state.decisions.requests.clone())
    }

    /// The error message of every request that broke a rule.
    pub fn violations(&self) -> Vec<String> {
        self.read(|state| state.violations.clone())
    }

    /// How many times a client left before the end of its reply.
    pub fn disconnects(&self) -> usize {
        self.read(|state| state.disconnects)
    }

    /// How many replies, of both kinds, are still queued.
    pub fn unused_replies(&self) -> usize {
        self.read(|state| state.model.queue.len() + state.decisions.queue.len())
    }

    /// Waits until [`requests`](Self::requests) holds at least `n`.
    pub async fn wait_for_requests(&self, n: usize) {
        self.until(|state| state.model.requests.len() >= n).await;
    }

    /// Waits until [`decision_requests`](Self::decision_requests) holds at least `n`.
    pub async fn wait_for_decisions(&self, n: usize) {
        self.until(|state| state.decisions.requests.len() >= n).await;
    }

    /// Waits until [`disconnects`](Self::disconnects) is at least `n`.
    pub async fn wait_for_disconnects(&self, n: usize) {
        self.until(|state| state.disconnects >= n).await;
    }

    pub(crate) async fn answer(&self, request: Request) -> Response {
        let request = Arc::new(request);
        let reply = match self.write(|state| state.receive(&request)) {
            Source::Ready(reply) => reply,
            Source::Fallback(responder) => responder(&request),
        };
        let actions = self.write(|state| {
            let version = models::resolve(&request.model, &state.settings);
            render(reply.steps, &request, version, &mut state.ledger)
        });
        let mut playback = Playback::new(self, actions);
        for pause in reply.before_headers {
            playback.pause(pause).await;
        }
        let content_type = reply.content_type.unwrap_or_else(|| match request.endpoint {
            Endpoint::Stream => "text/event-stream".into(),
            _ => "application/json; charset=UTF-8".into(),
        });
        Response { status: reply.status, content_type, chunks: playback.into_chunks() }
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.state.borrow())
    }

    /// Changes the state and wakes everything that waits on it.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(change(state)));
        result.expect("send_modify always calls its closure")
    }

    pub(crate) async fn until(&self, ready: impl FnMut(&State) -> bool) {
        self.state.subscribe().wait_for(ready).await.expect("self keeps the channel open");
    }
}
