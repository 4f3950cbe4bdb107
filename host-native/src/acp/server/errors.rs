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
            ErrorKind::Auth => Self(ErrorCode::AUTH_REQUIRED, error),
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
