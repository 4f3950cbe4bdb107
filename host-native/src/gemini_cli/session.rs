//! A running CLI with its one session.

use std::{
    io,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use serde_json::Value;
use tokio::{runtime::Handle, sync::Mutex, task::JoinHandle, time::timeout_at};
use turnkeep_core::host::Host;

use super::{ClientConfig, Error, GeminiTransport, Message, Result};
use crate::acp::{self, AgentProcess, Connection, Events, SessionDetails, SessionId};

/// How long the CLI has to honour a cancel before it gets SIGINT.
pub(super) const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// How long it has after SIGINT, and again after SIGTERM.
const SIGNAL_GRACE: Duration = Duration::from_secs(2);

/// What [`connect`](super::Client::connect) learnt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionInfo {
    /// What [`resume`](ClientConfig::resume) takes.
    pub session_id: String,
    /// The model that the CLI reported, or else the one that was configured.
    pub model: Option<String>,
    /// The tools that the CLI reported. 0.72 reports none.
    pub tools: Vec<String>,
    /// The CLI's whole answer, with its modes and models.
    pub extra: Value,
}

/// What a client shares with its turns.
pub(super) struct CliSession {
    pub id: SessionId,
    pub connection: Arc<Connection>,
    pub config: ClientConfig,
    pub host: Host,
    /// Held by the stream of the turn in progress.
    pub inbox: Arc<Mutex<Inbox>>,
    /// Weak, so that dropping the client ends the process whatever else is still around.
    agent: Weak<AgentProcess>,
    /// A stream may be dropped on a thread that has no runtime.
    runtime: Handle,
}

pub(super) struct Inbox {
    pub events: Events,
    pub introduction: Option<Message>,
    pub turns: u32,
    /// Whether the end of the last turn is still to be read.
    pub is_mid_turn: bool,
}

impl CliSession {
    pub async fn open(
        transport: &GeminiTransport,
        config: &ClientConfig,
    ) -> Result<(Arc<AgentProcess>, Self, SessionInfo)> {
        let (host, runtime) = (crate::host().map_err(no_runtime)?, Handle::current());
        let (setup, cwd) = (config.session_setup()?, config.directory()?);
        // `sleep` copes with a timeout too long to add to the time.
        let deadline = tokio::time::sleep(config.connect_timeout).deadline();
        let (agent, events) = transport.start(config).await?;

        let connection = agent.connection().clone();
        let mut method = "authenticate";
        let opening = async {
            if let Some(auth_method) = &config.auth_method {
                connection.authenticate(auth_method).await?;
            }
            method = if config.resume.is_some() { "session/load" } else { "session/new" };
            match &config.resume {
                Some(id) => connection.reopen_session(&SessionId::new(id), &setup).await,
                None => connection.new_session_with(&setup).await,
            }
        };
        let opened = timeout_at(deadline, opening).await;
        let late = acp::Error::Timeout { method, after: config.connect_timeout, exit: None };
        let details = match opened.unwrap_or(Err(late)) {
            Ok(details) => details,
            Err(error) => return Err(agent.abandon(error).await.into()),
        };

        let info = SessionInfo::new(&details, config);
        let introduction = Some(Message::System {
            session_id: info.session_id.clone(),
            cwd,
            model: info.model.clone(),
            tools: info.tools.clone(),
            mcp_servers: config.mcp_servers.keys().cloned().collect(),
        });
        let inbox =
            Arc::new(Mutex::new(Inbox { events, introduction, turns: 0, is_mid_turn: false }));
        let (id, config, weak) = (details.id, config.clone(), Arc::downgrade(&agent));
        Ok((agent, Self { id, connection, config, host, inbox, agent: weak, runtime }, info))
    }

    /// Cancels the turn, if there is one. The task signals a CLI that does not end it in time.
    pub fn interrupt(&self) -> Option<JoinHandle<Result<()>>> {
        let (ending, agent) = (self.connection.cancel_turn(&self.id)?, self.agent.clone());
        Some(self.runtime.spawn(async move {
            let mut ended = pin!(ending.wait());
            let is_ignored = tokio::time::timeout(CANCEL_GRACE, &mut ended).await.is_err();
            let Some(agent) = agent.upgrade().filter(|_| is_ignored) else { return Ok(()) };
            tokio::select! {
                biased;
                _ = ended => Ok(()),
                stopped = agent.interrupt(SIGNAL_GRACE) => stopped.map_err(not_stopped),
            }
        }))
    }

    /// As `From`, but the error of an exit says how to go on.
    pub fn explain(&self, error: acp::Error) -> Error {
        match error {
            acp::Error::Exited(exit) => {
                Error::ProcessExited { exit, session_id: Some(self.id.to_string()) }
            }
            error => error.into(),
        }
    }
}

fn not_stopped(error: io::Error) -> Error {
    Error::Connection(acp::Error::Transport(format!("it could not be stopped: {error}")))
}

fn no_runtime(error: crate::Error) -> Error {
    Error::Config(error.to_string())
}

impl SessionInfo {
    fn new(details: &SessionDetails, config: &ClientConfig) -> Self {
        let tools = details.raw["tools"].as_array().into_iter().flatten();
        Self {
            session_id: details.id.to_string(),
            model: details.model().or(config.model.as_deref()).map(String::from),
            tools: tools.filter_map(|tool| tool.as_str().map(String::from)).collect(),
            extra: details.raw.clone(),
        }
    }
}
