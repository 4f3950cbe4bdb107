//! The one error type.

use std::{error::Error as StdError, fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::BoxError;

/// A result whose error is turnkeep's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong: a [kind](Self::kind) for code and a [message](Self::message) for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ErrorInfo"))]
pub struct Error(#[cfg_attr(feature = "typescript", ts(inline))] Box<Details>);

// Behind a pointer, since every `?` copies an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
struct Details {
    /// The class of the failure, for code to match on.
    kind: ErrorKind,
    /// What happened and what to do about it.
    message: String,
    /// The HTTP status with which a model's server answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    status: Option<u16>,
    /// How long that server asked to be left alone, in milliseconds.
    #[serde(default, rename = "retryAfterMs", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    retry_after_ms: Option<u32>,
    #[serde(skip)]
    source: Source,
}

/// The underlying error. It is not saved, so two errors are equal whatever their sources.
#[derive(Clone, Debug, Default)]
struct Source(Option<Arc<dyn StdError + Send + Sync>>);

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Source {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.0.source.0.as_deref()?)
    }
}

impl Error {
    /// Makes an error, for instance in your own [`Store`](crate::store::Store).
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (status, retry_after_ms, source) = Default::default();
        Self(Box::new(Details { kind, message: message.into(), status, retry_after_ms, source }))
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What happened and what to do about it. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The HTTP status with which a model's server answered, if it did.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// How long that server asked to be left alone, if it said.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after_ms.map(|ms| Duration::from_millis(ms.into()))
    }

    pub(crate) fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    pub(crate) fn with_retry_after(mut self, wait: Option<Duration>) -> Self {
        let rounded_up =
            |wait: Duration| wait.as_micros().div_ceil(1000).try_into().unwrap_or(u32::MAX);
        self.0.retry_after_ms = wait.map(rounded_up);
        self
    }

    pub(crate) fn with_source(mut self, source: BoxError) -> Self {
        self.0.source = Source(Some(source.into()));
        self
    }

    /// The same failure, now that more is known.
    pub(crate) fn reworded(&self, kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, ..(*self.0).clone() }))
    }

    /// Changes the message. If that takes anything out, the source is dropped, since it would still
    /// hold those words.
    pub(crate) fn censor(&mut self, change: impl FnOnce(&mut String)) {
        let before = self.0.message.clone();
        change(&mut self.0.message);
        self.0.source.0.take_if(|_| before != self.0.message);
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
