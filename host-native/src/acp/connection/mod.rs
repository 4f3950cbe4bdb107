//! The client end of a connection: its start, its turns and its end.

mod drive;
mod sessions;
mod settings;

use std::{
    fmt, future,
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{
        mpsc::{UnboundedReceiver, unbounded_channel},
        oneshot,
    },
    time::timeout,
};

use self::drive::drive;
use super::{
    AgentInfo, Block, Capability, Error, Exit, PermissionRequest, Result, SessionId,
    SessionNotification,
    router::{Router, TurnEnding},
    rpc::Rpc,
};
use crate::process::Secrets;

pub(super) const TIMEOUT: Duration = Duration::from_secs(30);

type Spawned =
    (Arc<Connection>, UnboundedReceiver<SessionNotification>, UnboundedReceiver<PermissionRequest>);

/// The client end of an ACP connection. It carries any number of sessions, and no request waits
/// for another. Dropping it closes it.
///
/// Call [`initialize`](Self::initialize), open a session, then [`prompt`](Self::prompt) while you
/// read the receivers. Every request but a prompt and `authenticate` times out after 30 s.
pub struct Connection {
    router: Arc<Router>,
    agent: OnceLock<AgentInfo>,
    timeout: Duration,
}

impl Connection {
    /// Starts a task that owns the pipes, and sends nothing yet.
    ///
    /// The receivers give updates and permission requests in wire order;
    /// [`Events`](super::Events) joins them. Dropping the first discards updates, and dropping
    /// the second cancels requests. Reading never waits for them: a backlog of over 512 MiB, like
    /// a line of over 128 MiB, closes the connection with [`Error::Limit`].
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn spawn<R, W>(
        reader: R,
        writer: W,
    ) -> (Arc<Self>, UnboundedReceiver<SessionNotification>, UnboundedReceiver<PermissionRequest>)
    where
        R: AsyncRead + Unpin + Send + 'static,
        W: AsyncWrite + Unpin + Send + 'static,
    {
        Self::spawn_with(reader, writer, TIMEOUT, Secrets::default(), None::<future::Pending<Exit>>)
    }

    /// As [`spawn`](Self::spawn). If the pipes are those of a process, `exit` resolves when it
    /// ends.
    pub(super) fn spawn_with(
        reader: impl AsyncRead + Unpin + Send + 'static,
        writer: impl AsyncWrite + Unpin + Send + 'static,
        timeout: Duration,
        secrets: Secrets,
        exit: Option<impl Future<Output = Exit> + Send + 'static>,
    ) -> Spawned {
        let ((updates, updated), (requests, requested)) =
            (unbounded_channel(), unbounded_channel());
        let (rpc, driver) = Rpc::new(secrets);
        let router = Arc::new(Router::new(rpc, updates, requests));
        tokio::spawn(drive(driver, router.clone(), reader, writer, exit));
        (Arc::new(Self { router, agent: OnceLock::new(), timeout }), updated, requested)
    }

    /// Agrees on version 1. Files and terminals are not offered, so the agent uses its own.
    pub async fn initialize(&self) -> Result<()> {
        if self.agent.get().is_some() {
            return Err(Error::InvalidInput("the connection is already initialized".into()));
        }
        let client = json!({"name": "turnkeep", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client});
        let _ = self.agent.set(AgentInfo::read(self.request("initialize", params, Ok).await?));
        Ok(())
    }

    /// What the agent said of itself, once [`initialize`](Self::initialize) has succeeded.
    pub fn agent(&self) -> Option<&AgentInfo> {
        self.agent.get()
    }

    /// Logs in by one of the agent's [`auth_methods`](AgentInfo::auth_methods), for as long as the
    /// person takes. The Gemini CLI forgets its saved login when given another method.
    pub async fn authenticate(&self, method: &str) -> Result<()> {
        let offered = &self.initialized()?.auth_methods;
        if !offered.iter().any(|id| id == method) {
            let missing = format!("the authentication method `{method}`; it has {offered:?}");
            return Err(Error::Unsupported(missing));
        }
        self.request_patiently("authenticate", json!({"methodId": method}), |_| Ok(())).await
    }

    /// Runs a turn on `text`. See [`prompt_with`](Self::prompt_with).
    pub async fn prompt(&self, session: &SessionId, text: &str) -> Result<()> {
        self.prompt_with(session, vec![text.into()]).await
    }

    /// Runs a turn. When it resolves, the turn's updates are on the receiver, followed by
    /// [`Update::TurnEnded`](super::Update::TurnEnded). A cancelled turn is `Ok`.
    ///
    /// Dropping the future does not stop the turn: [`cancel`](Self::cancel) does.
    pub async fn prompt_with(&self, session: &SessionId, content: Vec<Block>) -> Result<()> {
        self.start_prompt(session, content)?.wait().await
    }

    /// Sends the prompt at once. An `Ok` is followed by exactly one `TurnEnded` on the receiver.
    pub(crate) fn start_prompt(
        &self,
        session: &SessionId,
        content: Vec<Block>,
    ) -> Result<TurnEnding> {
        let agent = self.initialized()?;
        content.iter().filter_map(Capability::needed_for).try_for_each(|it| agent.require(it))?;
        self.router.prompt(session, content)
    }

    /// Asks the agent to stop the session's turn, and cancels its open permission requests.
    ///
    /// `Ok` says only that this was written. The turn is over when its prompt resolves.
    pub async fn cancel(&self, session: &SessionId) -> Result<()> {
        self.router.check_open()?;
        self.unless_ended(self.router.cancel(session)).await
    }

    /// Queues a cancel, if the session is in a turn, and gives that turn's end to wait for.
    pub(crate) fn cancel_turn(&self, session: &SessionId) -> Option<TurnEnding> {
        self.router.turn(session).inspect(|_| drop(self.router.cancel(session)))
    }

    pub(super) fn cancel_all_turns(&self) -> Vec<TurnEnding> {
        self.router.busy_sessions().iter().filter_map(|id| self.cancel_turn(id)).collect()
    }

    /// Fails what is pending, closes the receivers and ends the agent's input.
    pub fn close(&self) {
        self.router.end(Error::Closed);
    }

    /// Whether it has ended, at either end.
    pub fn is_closed(&self) -> bool {
        self.router.check_open().is_err()
    }

    /// Waits for the end, and says what caused it.
    pub async fn closed(&self) -> Error {
        self.router.ended().await
    }

    fn initialized(&self) -> Result<&AgentInfo> {
        self.agent().ok_or_else(|| Error::InvalidInput("call `initialize` first".into()))
    }

    async fn request<T: Send + 'static>(
        &self,
        method: &'static str,
        params: Value,
        read: impl FnOnce(Value) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reply = timeout(self.timeout, self.request_patiently(method, params, read)).await;
        reply.unwrap_or(Err(Error::Timeout { method, after: self.timeout, exit: None }))
    }

    /// `read` gets the result before any update that follows it is handled.
    async fn request_patiently<T: Send + 'static>(
        &self,
        method: &'static str,
        params: Value,
        read: impl FnOnce(Value) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.router.check_open()?;
        let (reply, replied) = oneshot::channel();
        self.router.rpc.request(method, params, |result| drop(reply.send(result.and_then(read))));
        self.unless_ended(replied).await?
    }

    async fn unless_ended<T>(&self, value: oneshot::Receiver<T>) -> Result<T> {
        tokio::select! {
            biased;
            Ok(value) = value => Ok(value),
            cause = self.router.ended() => Err(cause),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}
