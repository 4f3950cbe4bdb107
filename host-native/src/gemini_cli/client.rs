//! One process and one session in it.

use std::{fmt, sync::Arc};

use futures_util::{Stream, stream::BoxStream};
use turnkeep_core::backend::observe;

use super::{
    ClientConfig, Error, GeminiTransport, Message, Result, SessionInfo, UserContent,
    session::CliSession, turn::Turn,
};
use crate::acp::AgentProcess;

/// Drives one `gemini` process and one session in it. Dropping it ends the process.
///
/// See the [module](super) for an example.
pub struct Client {
    config: ClientConfig,
    transport: Arc<GeminiTransport>,
    /// From a successful `connect` on.
    session: Option<Arc<CliSession>>,
    /// From then until `close`.
    agent: Option<Arc<AgentProcess>>,
}

impl Client {
    /// Finds the CLI, and starts nothing.
    ///
    /// Without [`cli_path`](ClientConfig::cli_path) it searches `PATH` and the global npm, yarn and
    /// Homebrew folders, but never the project's own tree.
    pub fn new(config: ClientConfig) -> Result<Self> {
        let transport = GeminiTransport::from_config(&config)?;
        Ok(Self::with_gemini_transport(config, Arc::new(transport)))
    }

    /// Starts the CLI as `transport` says. Its directory and variables win over the config's, and
    /// its arguments replace all that the config would give, such as `model` and `permission_mode`.
    pub fn with_gemini_transport(config: ClientConfig, transport: Arc<GeminiTransport>) -> Self {
        Self { config: transport.apply_to(config), transport, session: None, agent: None }
    }

    /// The session's id, from a successful [`connect`](Self::connect) on.
    pub fn session_id(&self) -> Option<&str> {
        self.session.as_ref().map(|session| session.id.as_str())
    }

    /// The config's [`prompt`](ClientConfig::prompt). A client never sends it unasked.
    pub fn prompt(&self) -> &str {
        &self.config.prompt
    }

    /// Whether it has connected, and has since neither been closed nor lost the process.
    pub fn is_connected(&self) -> bool {
        self.agent
            .as_ref()
            .is_some_and(|agent| agent.is_running() && !agent.connection().is_closed())
    }

    /// Starts the CLI and opens or resumes its session. A failure leaves no process behind, and may
    /// be tried again.
    pub async fn connect(&mut self) -> Result<SessionInfo> {
        if self.session.is_some() {
            return Err(Error::Config("a client connects only once; make a new one".into()));
        }
        let (agent, session, info) = CliSession::open(&self.transport, &self.config).await?;
        (self.agent, self.session) = (Some(agent), Some(Arc::new(session)));
        Ok(info)
    }

    /// [`send_content`](Self::send_content) with one block of text.
    pub async fn send<'a>(
        &'a self,
        message: &str,
    ) -> Result<impl Stream<Item = Result<Message>> + Send + Unpin + use<'a>> {
        self.start_turn(vec![UserContent::text(message)]).await
    }

    /// Starts a turn. The stream ends after one [`Message::Result`], or after one error.
    ///
    /// Tool hooks and `can_use_tool` run as the stream is read. Dropping it cancels the turn, and
    /// nothing of that turn reaches the next.
    pub async fn send_content(
        &self,
        content: Vec<UserContent>,
    ) -> Result<impl Stream<Item = Result<Message>> + Send + Unpin + '_> {
        self.start_turn(content).await
    }

    pub(super) async fn start_turn(
        &self,
        content: Vec<UserContent>,
    ) -> Result<BoxStream<'static, Result<Message>>> {
        let session = self.session.clone().filter(|_| self.is_connected());
        Ok(Turn::start(session.ok_or(Error::NotConnected)?, content).await?.into_stream())
    }

    /// Cancels the turn and its open permission requests, and waits for the CLI to end it. It does
    /// nothing when idle.
    ///
    /// A CLI that has not answered in 5 s gets SIGINT (on Windows, is killed) and exits. If the
    /// turn still goes on, SIGTERM and SIGKILL follow, 2 s apart. The stream then ends with
    /// [`Error::ProcessExited`], and the session can be resumed.
    pub async fn interrupt(&self) -> Result<()> {
        match self.session.as_ref().and_then(|session| session.interrupt()) {
            Some(waiting) => waiting.await.unwrap_or(Ok(())),
            None => Ok(()),
        }
    }

    /// Runs the `stop` hooks, then stops the process within
    /// [`close_timeout`](ClientConfig::close_timeout). A repeat does nothing.
    pub async fn close(&mut self) -> Result<()> {
        let (Some(agent), Some(session)) = (self.agent.take(), &self.session) else {
            return Ok(());
        };
        let ClientConfig { hooks, hook_timeout, close_timeout, .. } = &self.config;
        observe(&session.host, *hook_timeout, &hooks.stop, &session.id.to_string()).await;
        agent.close(*close_timeout).await.map(drop).map_err(Error::Connection)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("config", &self.config)
            .field("session_id", &self.session_id())
            .field("is_connected", &self.is_connected())
            .finish_non_exhaustive()
    }
}
