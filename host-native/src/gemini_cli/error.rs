//! What can go wrong with the Gemini CLI.

use turnkeep_core::ErrorKind;

use crate::acp::{self, Exit, RpcError};

/// A result whose error is this module's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of a [`Client`](super::Client). `?` turns it into a [`turnkeep::Error`](crate::Error).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The search found no `gemini` program.
    #[error(
        "the Gemini CLI is not on PATH or in a global package folder; \
         install it with `npm install -g @google/gemini-cli`, or set `cli_path`"
    )]
    CliNotFound,
    /// A setting or a call cannot be honoured, or a hook blocked the prompt.
    #[error("{0}")]
    Config(String),
    /// The program could not be started.
    #[error("{0}")]
    SpawnFailed(String),
    /// The CLI refused a request.
    #[error("the Gemini CLI {}: {error}", acp::failed(.method))]
    #[non_exhaustive]
    JsonRpcError {
        /// What was asked.
        method: &'static str,
        /// What it answered.
        error: RpcError,
    },
    /// The CLI has no key and no login.
    #[error(
        "the Gemini CLI needs authentication ({0}); \
         set GEMINI_API_KEY, or run `gemini` once to log in"
    )]
    AuthRequired(RpcError),
    /// The CLI exited while it was needed.
    #[error("the Gemini CLI exited{}; {exit}", resumable(.session_id))]
    #[non_exhaustive]
    ProcessExited {
        /// Its status and the end of its stderr.
        exit: Exit,
        /// The session that was open, if any.
        session_id: Option<String>,
    },
    /// The client has not connected, was closed, or has lost its pipe.
    #[error(
        "the Gemini CLI is not connected; call `connect`, on a new client if this one was used"
    )]
    NotConnected,
    /// The CLI went silent.
    #[error("{0}")]
    Timeout(String),
    /// The last turn has not ended.
    #[error("a turn is in progress; read its stream to the end, or drop it")]
    TurnInProgress,
    /// An image cannot be sent.
    #[error("{0}")]
    ImageValidation(String),
    /// Any other failure of the connection or the process.
    #[error(transparent)]
    Connection(acp::Error),
}

fn resumable(session_id: &Option<String>) -> String {
    let advice = |id| format!(", but session {id} can be resumed with `resume` on a new client");
    session_id.as_ref().map(advice).unwrap_or_default()
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::CliNotFound | Self::SpawnFailed(_) | Self::ProcessExited { .. } => {
                ErrorKind::Process
            }
            Self::Config(_) => ErrorKind::Config,
            Self::JsonRpcError { error, .. } => error.kind(),
            Self::AuthRequired(_) => ErrorKind::Auth,
            Self::NotConnected => ErrorKind::Closed,
            Self::Timeout(_) => ErrorKind::Timeout,
            Self::TurnInProgress => ErrorKind::Busy,
            Self::ImageValidation(_) => ErrorKind::InvalidInput,
            Self::Connection(error) => error.kind(),
        }
    }
}

impl From<acp::Error> for Error {
    fn from(error: acp::Error) -> Self {
        match error {
            acp::Error::Spawn(message) => Self::SpawnFailed(message),
            acp::Error::Exited(exit) => Self::ProcessExited { exit, session_id: None },
            acp::Error::Transport(_) | acp::Error::Closed => Self::NotConnected,
            acp::Error::Timeout { .. } => Self::Timeout(error.to_string()),
            acp::Error::AuthRequired(error) => Self::AuthRequired(error),
            acp::Error::Refused { method, error } => Self::JsonRpcError { method, error },
            acp::Error::Busy => Self::TurnInProgress,
            error => Self::Connection(error),
        }
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self::new(error.kind(), error.to_string())
    }
}
