//! The one error type.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A result whose error is turnkeep's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong: a [kind](Self::kind) for code and a [message](Self::message) for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ErrorInfo"))]
#[error("{}", .0.message)]
pub struct Error(#[cfg_attr(feature = "typescript", ts(inline))] Box<Details>);

// Behind a pointer, since every `?` copies an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
struct Details {
    /// The class of the failure, for code to match on.
    kind: ErrorKind,
    /// What happened and what to do about it.
    message: String,
    /// The wait that the server asked for, on its way from a judge to the retry.
    #[serde(skip)]
    retry_after: Option<Duration>,
}

impl Error {
    /// Makes an error, for instance in your own [`Store`](crate::store::Store).
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), retry_after: None }))
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What happened and what to do about it. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn retry_after_mut(&mut self) -> &mut Option<Duration> {
        &mut self.0.retry_after
    }

    pub(crate) fn message_mut(&mut self) -> &mut String {
        &mut self.0.message
    }
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is invalid, by our checks or by the API's.
    Config,
    /// An argument cannot be used: an empty message, an unknown turn or call.
    InvalidInput,
    /// A turn is running.
    Busy,
    /// The conversation was shut down.
    Closed,
    /// This backend cannot do that.
    Unsupported,
    /// A queue, buffer or input passed its cap.
    Limit,
    /// The key or token is missing, wrong or not allowed, or the region or billing rules it out.
    Auth,
    /// A daily quota or prepaid credit is used up. Trying again soon will not help.
    Quota,
    /// Too many requests in a short time.
    RateLimit,
    /// The model is unknown or retired, or its id is not a model name.
    Model,
    /// The API refuses the content of the request.
    Rejected,
    /// The context does not fit the model, and could not be made to.
    ContextTooLarge,
    /// A safety filter or a hook stopped the turn.
    Blocked,
    /// The turn reached its cap on output tokens or tool rounds.
    Truncated,
    /// The connection could not be made, or broke.
    Network,
    /// The other end went silent.
    Timeout,
    /// The server reported a fault of its own.
    Server,
    /// The reply was empty or malformed, or was not the JSON that the response schema asks for.
    BadReply,
    /// The work was cancelled.
    Cancelled,
    /// The program stopped in the middle of the turn, or a tool in the middle of its work.
    Interrupted,
    /// The store could not be read or written.
    Store,
    /// Another process or tab has the conversation open.
    InUse,
    /// Someone else changed the stored conversation.
    Conflict,
    /// The bytes are not a history, or are damaged.
    Corrupt,
    /// The history was written by a newer release.
    NewerFormat,
    /// A program could not be started, or it exited.
    Process,
    /// An agent or a tool server refused a request, or broke its protocol.
    Protocol,
    /// A coding agent did, without asking, what it would not have been allowed to.
    Unasked,
    /// A tool failed, and knows for certain that it had no effect.
    NotDone,
    /// A bug in turnkeep.
    Internal,
    /// A kind that a later release saved, and this one does not know.
    #[serde(other)]
    Other,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error::new(self, message)
    }
}

pub(crate) fn cancelled() -> Error {
    ErrorKind::Cancelled.because("the turn was cancelled")
}

pub(crate) fn bug(panic: &str) -> Error {
    ErrorKind::Internal.because(format!("turnkeep {panic}; please report this"))
}

pub(crate) fn closed() -> Error {
    ErrorKind::Closed.because("the conversation is closed; open it again to go on")
}
