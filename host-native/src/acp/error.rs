//! What can go wrong with an agent.

use std::time::Duration;

use serde_json::Value;
use turnkeep_core::ErrorKind;

use super::Exit;

/// A result whose error is this module's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to talk to an agent. `?` turns it into a [`turnkeep::Error`](crate::Error).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program could not be started.
    #[error("{0}")]
    Spawn(String),
    /// The program exited while it was needed.
    #[error("the agent exited and has to be started again; {0}")]
    Exited(Exit),
    /// A pipe ended or broke.
    #[error("the connection to the agent is lost ({0}); start the agent again")]
    Transport(String),
    /// We closed the connection.
    #[error("the connection to the agent is closed; start the agent again to go on")]
    Closed,
    /// A line or a backlog passed its cap, which closed the connection.
    #[error("{0}")]
    Limit(String),
    /// A request got no reply in time.
    #[error(
        "the agent did not answer `{method}` in {after:?}; check that it speaks ACP on stdio \
         and is not waiting for a login{}",
        stopped(.exit)
    )]
    #[non_exhaustive]
    Timeout {
        /// What was asked.
        method: &'static str,
        /// How long we waited.
        after: Duration,
        /// How the program ended, if it was stopped for this.
        exit: Option<Exit>,
    },
    /// The agent wants a login or a key first.
    #[error(
        "the agent needs authentication ({0}); give it its API key, or log in with it first; \
         if the key is set already, name its variable in TURNKEEP_AGENT_ENV"
    )]
    AuthRequired(RpcError),
    /// The agent answered a request with an error.
    #[error("the agent {}: {error}", failed(.method))]
    #[non_exhaustive]
    Refused {
        /// What was asked.
        method: &'static str,
        /// What it answered.
        error: RpcError,
    },
    /// The agent broke the protocol, or speaks another version of it.
    #[error("{0}")]
    Protocol(String),
    /// The agent does not offer this.
    #[error("the agent does not offer {0}")]
    Unsupported(String),
    /// The session is in a turn.
    #[error("the session is in a turn; wait for it to end, or cancel it")]
    Busy,
    /// A call came too early, or an argument cannot be used.
    #[error("{0}")]
    InvalidInput(String),
}

/// A failed prompt is an everyday event, whose reader need not know the protocol.
pub(crate) fn failed(method: &str) -> String {
    match method {
        "session/prompt" => "could not answer".into(),
        _ => format!("failed `{method}`"),
    }
}

fn stopped(exit: &Option<Exit>) -> String {
    exit.as_ref().map(|exit| format!(". It was stopped: {exit}")).unwrap_or_default()
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Spawn(_) | Self::Exited(_) => ErrorKind::Process,
            Self::Transport(_) => ErrorKind::Network,
            Self::Closed => ErrorKind::Closed,
            Self::Limit(_) => ErrorKind::Limit,
            Self::Timeout { .. } => ErrorKind::Timeout,
            Self::AuthRequired(_) => ErrorKind::Auth,
            Self::Refused { error, .. } => error.kind(),
            Self::Protocol(_) => ErrorKind::Protocol,
            Self::Unsupported(_) => ErrorKind::Unsupported,
            Self::Busy => ErrorKind::Busy,
            Self::InvalidInput(_) => ErrorKind::InvalidInput,
        }
    }

    pub(super) fn answered(method: &'static str, error: RpcError) -> Self {
        match error.code {
            -32000 => Self::AuthRequired(error),
            _ => Self::Refused { method, error },
        }
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self::new(error.kind(), error.to_string())
    }
}

/// A JSON-RPC error, as the agent sent it but for the credentials that it was given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} (code {code})", self.reason())]
#[non_exhaustive]
pub struct RpcError {
    /// Its code. The Gemini CLI puts the HTTP status of a failed model call here.
    pub code: i32,
    /// Its message.
    pub message: String,
    pub(super) data: Option<Box<Value>>,
}

impl RpcError {
    /// Anything more that the agent sent with it.
    pub fn data(&self) -> Option<&Value> {
        self.data.as_deref()
    }

    pub(crate) fn kind(&self) -> ErrorKind {
        match self.code {
            401 | 403 => ErrorKind::Auth,
            400 if self.message.contains("API_KEY_INVALID") => ErrorKind::Auth,
            // The Gemini CLI may pass on the API's message without its reason.
            400 if self.message.contains("API key not valid") => ErrorKind::Auth,
            400 => ErrorKind::Rejected,
            404 => ErrorKind::Model,
            429 => ErrorKind::RateLimit,
            500..600 => ErrorKind::Server,
            _ => ErrorKind::Protocol,
        }
    }

    /// The part for people. The message may be an API's whole JSON body, or just "Internal error".
    pub(crate) fn reason(&self) -> String {
        let message = api_message(&self.message);
        let details = self.data().and_then(|data| data["details"].as_str().or(data.as_str()));
        details.map_or_else(|| message.clone(), |details| format!("{message}: {details}"))
    }
}

/// The message in an API's JSON error body, or else `text` itself.
pub(super) fn api_message(text: &str) -> String {
    let body = serde_json::from_str::<Value>(text).unwrap_or_default();
    body["error"]["message"].as_str().unwrap_or(text).into()
}
