//! Why a model call failed, and what might help.

use std::time::Duration;

use crate::{Error, ErrorKind, host::in_words};

pub(crate) const OVER_QUOTA: &str = "this one request is over the plan's quota of tokens a minute, \
    so waiting does not help; send less, or raise the quota";

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    /// What the turn ends with if nothing helps.
    pub error: Error,
    pub cause: Cause,
    /// Whether the server stated it, rather than us inferring it.
    pub is_from_server: bool,
    pub clue: Option<Clue>,
    /// The end of the message, which says what to do.
    pub advice: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// It may pass, after the delay if the server named one.
    Temporary(Option<Duration>),
    /// Neither waiting nor changing the history helps.
    Final,
    ThinkingLevel,
    Signature,
    FileGone,
    TooManyBytes,
    TooManyTokens,
    /// The API does not take some type of media.
    Media,
    /// The request is refused, and the words do not tell whether for its contents.
    Unexplained,
    /// Something in the contents set off a filter.
    Filter,
}

/// What a fault says that has a meaning only beside the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clue {
    /// The server broke down, as it does every time on some files.
    Crash,
    /// The request went over a limit of so many tokens.
    Tokens(u64),
    /// It objects to the tool at this index.
    Tool(usize),
    /// A quota is used up, and it names none.
    UnnamedQuota,
    /// The text does not go on from where an answer was cut off.
    Seam,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, cause: Cause::Final, is_from_server: false, clue: None, advice: "" }
    }
}

impl Fault {
    pub fn new(kind: ErrorKind, cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, ..kind.because(message).into() }
    }

    /// Its error, now that more is known.
    pub fn advising(&self, kind: ErrorKind, advice: &str) -> Error {
        let message = self.error.message();
        kind.because([message.strip_suffix(self.advice).unwrap_or(message), advice].concat())
    }

    pub fn blaming_tool(&self, name: &str) -> Error {
        let advice = format!("it is the tool `{name}` that it refuses; change that tool's schema");
        self.advising(ErrorKind::Config, &advice)
    }

    /// The wait that the server asked for.
    pub fn asked_delay(&self) -> Option<Duration> {
        if let Cause::Temporary(asked) = self.cause { asked } else { None }
    }

    /// Whether the server is busy or out of reach. Some files draw that every time, but far more
    /// often it has nothing to do with the request.
    pub fn is_unavailable(&self) -> bool {
        use ErrorKind::{Network, Server, Timeout};
        matches!((self.cause, self.clue), (Cause::Temporary(_), None))
            && matches!(self.error.kind(), Network | Server | Timeout)
    }

    /// Its error, with that wait.
    pub fn into_timed_error(mut self) -> Error {
        *self.error.retry_after_mut() = self.asked_delay();
        self.error
    }

    /// The fault of a request of about so many `tokens`. One that is over a rate limit by itself
    /// will never pass.
    pub fn for_size(self, tokens: u64) -> Self {
        match (self.cause, self.clue) {
            (Cause::Temporary(_), Some(Clue::Tokens(limit))) if tokens > limit => {
                let error = self.advising(ErrorKind::Quota, OVER_QUOTA);
                Self { error, cause: Cause::TooManyTokens, advice: OVER_QUOTA, ..self }
            }
            _ => self,
        }
    }

    pub fn network(message: String) -> Self {
        Self::new(ErrorKind::Network, Cause::Temporary(None), message)
    }

    pub fn bad_reply(message: String) -> Self {
        Self::new(ErrorKind::BadReply, Cause::Temporary(None), message)
    }

    pub fn unreadable(why: &str) -> Self {
        Self::bad_reply(format!("the API sent an event that cannot be read ({why}); try again"))
    }

    pub fn cut_short() -> Self {
        Self::network("the reply was cut off before its end; try again".into())
    }

    pub fn stall(timeout: Duration) -> Self {
        let message = format!("the API sent nothing for {}; try again", in_words(timeout));
        Self::new(ErrorKind::Timeout, Cause::Temporary(None), message)
    }

    pub fn payload_too_large() -> Self {
        let message = "the request is over the API's limit of 100 MB; attach large files by URI";
        Self::new(ErrorKind::ContextTooLarge, Cause::TooManyBytes, message)
    }
}
