//! An agent as a child process.

use std::{fmt, io, sync::Arc, time::Duration};

use futures_util::future::join_all;
use tokio::{sync::mpsc::UnboundedReceiver, time::timeout};

use super::{
    AgentCommand, Connection, Error, Exit, PermissionRequest, Result, SessionNotification,
    router::TurnEnding,
};
use crate::process::{Process, Signal};

/// An agent that failed to start has nothing to save.
const ABANDON: Duration = Duration::from_secs(2);

/// A running agent and the connection to it.
///
/// It has its own process group, so Ctrl-C in a terminal does not reach it. The whole group ends
/// with [`close`](Self::close), when this is dropped, and when our own process ends, even by a
/// signal. On Unix a small `/bin/sh` watchdog sees to the last two: SIGTERM, then SIGKILL 2 s later.
pub struct AgentProcess {
    connection: Arc<Connection>,
    process: Process,
}

impl AgentProcess {
    /// Starts the agent and initializes the connection. A failure leaves no process behind.
    ///
    /// The receivers are those of [`Connection::spawn`].
    pub async fn start(
        command: &AgentCommand,
    ) -> Result<(Self, UnboundedReceiver<SessionNotification>, UnboundedReceiver<PermissionRequest>)>
    {
        let (process, stdout, stdin) =
            command.build().and_then(Process::spawn).map_err(|error| command.explain(&error))?;
        let (connection, updates, requests) = Connection::spawn_with(
            stdout,
            stdin,
            command.timeout,
            process.secrets(),
            Some(process.exited()),
        );
        let agent = Self { connection, process };
        match agent.connection.initialize().await {
            Ok(()) => Ok((agent, updates, requests)),
            Err(error) => Err(agent.abandon(error).await),
        }
    }

    /// The connection, already initialized. If the agent exits, its calls fail with
    /// [`Error::Exited`].
    pub fn connection(&self) -> &Arc<Connection> {
        &self.connection
    }

    /// The id of the process, and on Unix of its group.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Whether the process is still there.
    pub fn is_running(&self) -> bool {
        self.process.is_running()
    }

    /// Stops the agent as gently as `within` allows: it cancels every turn, closes stdin, sends the
    /// group SIGTERM and then SIGKILL, and reaps it. A repeat gives the same [`Exit`].
    pub async fn close(&self, within: Duration) -> Result<Exit> {
        let step = within / 4;
        // Only the agent can stop the commands that it runs in groups of their own.
        let turns = self.connection.cancel_all_turns().into_iter().map(TurnEnding::wait);
        let _ = timeout(step, join_all(turns)).await;
        self.connection.close();
        self.process.stop(step).await.map_err(|error| Error::Transport(error.to_string()))
    }

    /// Stops an agent whose start failed with `error`. A timeout gets the agent's exit added to it,
    /// since the Gemini CLI holds its stderr back until it exits.
    pub(crate) async fn abandon(&self, error: Error) -> Error {
        let exit = self.close(ABANDON).await.ok();
        match error {
            Error::Timeout { method, after, .. } => Error::Timeout { method, after, exit },
            error => error,
        }
    }

    /// Ends an agent that ignores a cancel: SIGINT, SIGTERM and SIGKILL, `grace` apart.
    ///
    /// SIGINT alone is not enough: the children of a background job inherit it as ignored.
    pub(crate) async fn interrupt(&self, grace: Duration) -> io::Result<()> {
        self.process.signal(Signal::Interrupt)?;
        self.process.stop(grace).await.map(drop)
    }
}

impl Drop for AgentProcess {
    fn drop(&mut self) {
        self.connection.close();
    }
}

impl fmt::Debug for AgentProcess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentProcess").field("id", &self.id()).finish_non_exhaustive()
    }
}
