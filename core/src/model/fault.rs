//! Why a model call failed, and what might help.

use std::time::Duration;

use super::request::Request;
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
    /// The model calls tools only with its thinking turned off.
    ThinkingWithTools,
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

/// A detail of a fault that can be understood only together with the request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clue {
    /// The server broke down, as it does every time on some files.
    Crash,
    /// The request went over a limit of so many tokens.
    Tokens(u64),
    /// The server objects to the tool at this index.
    Tool(usize),
    /// A quota is used up, and the server does not say which.
    UnnamedQuota,
    /// The text does not go on from where an answer was cut off.
    Seam,
    /// Another attempt cannot go on from this reply, so it has to be withdrawn.
    Void,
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

    /// The error with another `kind`, and with `advice` in place of its own.
    pub fn advising(&self, kind: ErrorKind, advice: &str) -> Error {
        let message = self.error.message();
        self.error
            .reworded(kind, [message.strip_suffix(self.advice).unwrap_or(message), advice].concat())
    }

    /// The same fault, read beside the `request` that drew it.
    pub fn of_request(self, request: &Request<'_>) -> Self {
        match self.clue {
            Some(Clue::Tool(index)) if index < request.tools.len() => {
                self.blaming_tool(request.tools[index].name()).into()
            }
            _ => request.provider.review(self, request),
        }
    }

    /// Whether another model may well answer where this one does not.
    pub fn calls_for_another_model(&self) -> bool {
        matches!(self.error.kind(), ErrorKind::Quota | ErrorKind::RateLimit)
            || self.error.kind() == ErrorKind::Server
                && matches!(self.error.status(), Some(503 | 529))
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

    /// The error, with the wait that the server asked for.
    pub fn into_timed_error(self) -> Error {
        let asked = self.asked_delay();
        self.error.with_retry_after(asked)
    }

    /// The same fault for a request of about so many `tokens`. A request that is over a rate limit
    /// by itself will never pass.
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

    pub fn blocked_prompt(why: &str) -> Self {
        let message = format!("the API blocked the prompt ({why}); rephrase it");
        Self::new(ErrorKind::Blocked, Cause::Filter, message)
    }

    pub fn filtered(why: &str) -> Self {
        ErrorKind::Blocked
            .because(format!("a filter stopped the reply ({why}); rephrase the request"))
            .into()
    }

    pub fn malformed(why: &str) -> Self {
        Self::bad_reply(format!("the model's reply was malformed ({why}); try again, or rephrase"))
    }

    pub fn truncated(why: &str) -> Self {
        let message = format!(
            "the reply reached the cap on output tokens ({why}), which thoughts count towards; \
             raise it, or ask for the rest"
        );
        ErrorKind::Truncated.because(message).into()
    }

    pub fn stopped_early(why: &str) -> Self {
        ErrorKind::BadReply.because(format!("the model stopped early ({why}); try again")).into()
    }

    pub fn given_up(why: &str) -> Self {
        let message = format!("the server gave the reply up ({why}); try again shortly");
        Self::new(ErrorKind::Server, Cause::Temporary(None), message)
    }

    pub fn too_many_calls() -> Self {
        ErrorKind::Limit
            .because("the reply has over 1,000 tool calls; ask for less at a time")
            .into()
    }

    #[inline(never)]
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
