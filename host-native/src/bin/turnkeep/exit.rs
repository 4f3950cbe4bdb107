//! Exit statuses.

pub use turnkeep::internal::usage;
use turnkeep::{Error, ErrorKind, TurnEnd, TurnStatus};

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    /// The command or its configuration is wrong, so running it again will not help.
    Usage = 2,
    /// The answer was blocked or truncated.
    Incomplete = 3,
    /// The turn ended because a call was refused.
    Refused = 4,
    /// The turn ended with a question that waits for the user.
    Waiting = 5,
    /// The same status as the `timeout` program gives.
    TimedOut = 124,
    Cancelled = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        use ErrorKind::{Auth, Config, InvalidInput, Model, Unsupported};
        match error.kind() {
            Auth | Config | InvalidInput | Model | Unsupported => Self::Usage,
            _ => Self::Failed,
        }
    }
}

impl From<&TurnEnd> for Exit {
    fn from(end: &TurnEnd) -> Self {
        match end.status {
            TurnStatus::Done => Self::Done,
            TurnStatus::Waiting => Self::Waiting,
            TurnStatus::Cancelled => Self::Cancelled,
            TurnStatus::Blocked | TurnStatus::Truncated => Self::Incomplete,
            _ => end.error.as_ref().map_or(Self::Failed, Self::from),
        }
    }
}
