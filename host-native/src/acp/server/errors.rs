//! Our errors as JSON-RPC errors.

use agent_client_protocol::{ErrorCode, v1::schema::SessionId};
use serde_json::json;
use turnkeep_core::{Error, ErrorKind};

pub(super) type Answer<T> = Result<T, Failure>;

/// Why a request failed.
pub(super) struct Failure(ErrorCode, Error);

impl Failure {
    pub fn invalid(message: String) -> Self {
        Error::new(ErrorKind::InvalidInput, message).into()
    }

    pub fn not_open(id: &SessionId) -> Self {
        Self::not_found(format!("session `{id}` is not open; create or load it first"))
    }

    pub fn not_found(message: String) -> Self {
        Self(ErrorCode::RESOURCE_NOT_FOUND, Error::new(ErrorKind::InvalidInput, message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Auth => {
                // No method of signing in is offered, so the message has to say what to do.
                let advice = "The agent reads GEMINI_API_KEY when it starts: \
                    set it in the client's settings for this agent, and restart it.";
                let message = format!("{}. {advice}", error.message().trim_end_matches('.'));
                Self(ErrorCode::AUTH_REQUIRED, Error::new(ErrorKind::Auth, message))
            }
            ErrorKind::InvalidInput => Self(ErrorCode::INVALID_PARAMS, error),
            _ => Self(ErrorCode::INTERNAL_ERROR, error),
        }
    }
}

impl From<Failure> for agent_client_protocol::Error {
    fn from(Failure(code, error): Failure) -> Self {
        Self::new(code, error.message()).data(json!({ "kind": error.kind() }))
    }
}
