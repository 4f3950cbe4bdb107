//! What is at the other end of a connection, and how to say what became of it.

use std::{
    error::Error as StdError, ffi::OsString, fmt::Display, future, io, path::Path, pin::pin,
    time::Duration,
};

use rmcp::{
    ServiceError, service::ClientInitializeError,
    transport::streamable_http_client::StreamableHttpError,
};
use tokio::{
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};
use turnkeep_core::{Error, ErrorKind, Result};

use super::{Server, client::MAX_MESSAGE_BYTES};
use crate::{
    environment::withhold_keys,
    http,
    process::{self, Exit, Process, Secrets},
};

/// How long a program gets to leave at the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Link {
    pub name: String,
    process: Option<Process>,
    /// Kept out of errors, which reach the model and the saved history.
    pub secrets: Secrets,
}

/// Why a step failed, as far as the protocol can tell.
pub(super) enum Fault {
    Gone(String),
    Refused(String),
    Late(Duration),
    Cancelled,
}

impl Link {
    pub fn new(name: String) -> Self {
        Self { name, process: None, secrets: Secrets::default() }
    }

    pub fn spawn(
        &mut self,
        program: &Path,
        args: &[OsString],
        server: &Server,
    ) -> Result<(ChildStdout, ChildStdin)> {
        let spawned = command(program, args, server).and_then(Process::spawn);
        let (process, stdout, stdin) = spawned.map_err(|error| {
            // A missing folder gives the same error as a missing program.
            let why = match server.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
                Some(cwd) => format!("{} is not a folder", cwd.display()),
                None => format!("{error}; check that it is installed, or give its path"),
            };
            self.error(
                ErrorKind::Process,
                format!("could not start `{}`: {why}", program.display()),
            )
        })?;
        self.secrets = process.secrets();
        self.process = Some(process);
        Ok((stdout, stdin))
    }

    /// Runs the handshake. If it fails, the program is stopped, which gives its stderr.
    pub async fn connecting<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T> {
        match self.unless_dead(work).await {
            Ok(value) => Ok(value),
            Err(fault) => Err(self.explain(fault, self.stop().await)),
        }
    }

    pub async fn calling<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T> {
        match self.unless_dead(work).await {
            Ok(value) => Ok(value),
            Err(fault @ Fault::Gone(_)) => Err(self.explain(fault, self.stop().await)),
            Err(fault) => Err(self.explain(fault, None)),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.process.as_ref().is_some_and(|process| !process.is_running())
    }

    pub async fn stop(&self) -> Option<Exit> {
        let stopped = self.process.as_ref()?.stop(GRACE).await;
        stopped.inspect_err(|error| tracing::warn!("MCP server `{}`: {error}", self.name)).ok()
    }

    pub fn error(&self, kind: ErrorKind, problem: impl Display) -> Error {
        let problem = self.secrets.hide(problem.to_string());
        Error::new(kind, format!("MCP server `{}`: {problem}", self.name))
    }

    /// Does `work`, unless the server's process dies first. The end of its output cannot be relied
    /// on, since a daemon that it started may hold the pipe open.
    async fn unless_dead<T>(
        &self,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let dead = async {
            match &self.process {
                Some(process) => drop(process.exited().await),
                None => future::pending().await,
            }
        };
        let mut work = pin!(work);
        tokio::select! {
            result = &mut work => result,
            // Its last answer may still be in the pipe.
            () = dead => timeout(GRACE, work).await.unwrap_or(Err(Fault::Gone(String::new()))),
        }
    }

    fn explain(&self, fault: Fault, exit: Option<Exit>) -> Error {
        let ending = exit.as_ref().map(|exit| format!(", and it was stopped ({exit})"));
        let ending = ending.unwrap_or_default();
        match (fault, exit) {
            (Fault::Gone(_), Some(exit)) => {
                self.error(ErrorKind::Process, format!("it has ended with {exit}"))
            }
            (Fault::Gone(why), None) => {
                self.error(ErrorKind::Network, format!("the connection failed: {why}"))
            }
            (Fault::Refused(why), _) => self.error(ErrorKind::Protocol, why + &ending),
            (Fault::Late(limit), _) => self.error(
                ErrorKind::Timeout,
                format!("it was not ready in {} ms{ending}", limit.as_millis()),
            ),
            (Fault::Cancelled, _) => self.error(ErrorKind::Cancelled, "it was told to stop"),
        }
    }
}

fn command(program: &Path, args: &[OsString], server: &Server) -> io::Result<Command> {
    let cwd = server.cwd.as_deref().unwrap_or(Path::new("."));
    let is_path = program.components().count() > 1;
    let mut command = process::command(&if is_path { cwd.join(program) } else { program.into() })?;
    command.args(args).current_dir(cwd);
    withhold_keys(&mut command);
    command.envs(server.env.iter().cloned());
    Ok(command)
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => Self::Gone(causes(&*error.error)),
            ServiceError::TransportClosed => Self::Gone("it is closed".into()),
            ServiceError::ResponseTooLarge { .. } => {
                Self::Refused(format!("its answer is over {} MiB", MAX_MESSAGE_BYTES >> 20))
            }
            ServiceError::McpError(error) => Self::Refused(error.to_string()),
            error => Self::Refused(error.to_string()),
        }
    }
}

impl From<ClientInitializeError> for Fault {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => {
                Self::Gone(causes(&*error.error))
            }
            ClientInitializeError::ConnectionClosed(_) => Self::Gone("it is closed".into()),
            error => Self::Refused(error.to_string()),
        }
    }
}

/// The transport's error does not give the HTTP client's as its source.
fn causes(error: &(dyn StdError + 'static)) -> String {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => http::causes(error),
        _ => http::causes(error),
    }
}
