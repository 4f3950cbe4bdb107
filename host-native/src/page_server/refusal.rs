//! An error as a response.

use axum::{
    Json,
    extract::rejection::{BytesRejection, JsonRejection},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

use crate::{Error, ErrorKind};

/// Its body is `{"error": {"kind", "message"}}`, which core also reads as an error of the API.
pub struct Refusal {
    status: StatusCode,
    error: Error,
}

impl Refusal {
    /// An error of this `kind`, sent with `status`.
    pub fn new(status: StatusCode, kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { status, error: Error::new(kind, message) }
    }

    pub(super) fn too_large() -> Self {
        let message = "the request is over the limit of 100 MB; send smaller attachments";
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, ErrorKind::Limit, message)
    }

    fn unreadable(status: StatusCode, why: String) -> Self {
        match status {
            StatusCode::PAYLOAD_TOO_LARGE => Self::too_large(),
            _ => Self::new(StatusCode::BAD_REQUEST, ErrorKind::InvalidInput, why),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            InvalidInput | Limit | Unsupported => StatusCode::BAD_REQUEST,
            Busy | Closed | Conflict | InUse => StatusCode::CONFLICT,
            // Also a key that an agent lacks: 401 is kept for our own token.
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, error }
    }
}

impl From<BytesRejection> for Refusal {
    fn from(rejection: BytesRejection) -> Self {
        Self::unreadable(rejection.status(), rejection.body_text())
    }
}

impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        Self::unreadable(rejection.status(), rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"error": self.error}))).into_response()
    }
}
