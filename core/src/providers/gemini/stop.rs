//! The reasons for which a model stops short.
//!
//! generateContent gives them as finish reasons, and Interactions as error codes in lower case.

use crate::{
    ErrorKind,
    model::fault::{Cause, Fault},
    util::json::clip,
};

/// Filters that read the prompt as well as the reply.
const PROMPT_FILTERS: &[&str] =
    &["SAFETY", "BLOCKLIST", "PROHIBITED_CONTENT", "IMAGE_SAFETY", "CONTENT_BLOCKED"];
const REPLY_FILTERS: &[&str] = &[
    "RECITATION",
    "LANGUAGE",
    "SPII",
    "ESCALATION",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "MODEL_ARMOR",
];
const MALFORMED: &[&str] = &[
    "CONTINUATION",
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_TOOL_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
];
const UNSIGNED: &str = "MISSING_THOUGHT_SIGNATURE";
const OTHERS: &[&str] =
    &[UNSIGNED, "TOO_MANY_TOOL_CALLS", "OTHER", "IMAGE_OTHER", "NO_IMAGE", "PUP_LIMITED_DISABLED"];

impl Fault {
    pub fn blocked_prompt(reason: &str, said: Option<&str>) -> Self {
        let message = format!("the API blocked the prompt ({}); rephrase it", why(reason, said));
        Self::new(ErrorKind::Blocked, Cause::Filter, message)
    }

    pub fn malformed(reason: &str, said: Option<&str>) -> Self {
        let why = why(reason, said);
        Self::bad_reply(format!("the model's reply was malformed ({why}); try again, or rephrase"))
    }

    /// The fault of a reply that ended for `reason`, of which the API `said` more or not.
    pub fn stopped(reason: &str, said: Option<&str>) -> Self {
        let why = why(reason, said);
        let (kind, cause, message) = match reason {
            _ if MALFORMED.contains(&reason) => return Self::malformed(reason, said),
            _ if PROMPT_FILTERS.contains(&reason) || REPLY_FILTERS.contains(&reason) => (
                ErrorKind::Blocked,
                Cause::Final,
                format!("a filter stopped the reply ({why}); rephrase the request"),
            ),
            UNSIGNED => (
                ErrorKind::Rejected,
                Cause::Signature,
                format!("the model stopped ({why}); rewind or clear the history"),
            ),
            "MAX_TOKENS" | "BUDGET_EXCEEDED" => (
                ErrorKind::Truncated,
                Cause::Final,
                format!(
                    "the reply reached the cap on output tokens ({reason}), which thoughts count \
                     towards; raise it, or ask for the rest"
                ),
            ),
            _ => (
                ErrorKind::BadReply,
                Cause::Final,
                format!("the model stopped early ({why}); try again"),
            ),
        };
        Self::new(kind, cause, message)
    }

    /// The fault for an error `code` that is one of these reasons. The code does not say whether a
    /// filter objected to the prompt or to the reply, so that goes by whether the reply `has_begun`.
    pub fn from_stop_code(code: &str, said: Option<&str>, has_begun: bool) -> Option<Self> {
        let reason = &*code.to_ascii_uppercase();
        let groups = [PROMPT_FILTERS, REPLY_FILTERS, MALFORMED, OTHERS];
        let fault = if !has_begun && PROMPT_FILTERS.contains(&reason) {
            Self::blocked_prompt(reason, said)
        } else if groups.iter().any(|group| group.contains(&reason)) {
            Self::stopped(reason, said)
        } else {
            return None;
        };
        Some(Self { is_from_server: true, ..fault })
    }
}

fn why(reason: &str, said: Option<&str>) -> String {
    match said {
        Some(said) => format!("{reason}: {}", clip(said, 500)),
        None => reason.to_owned(),
    }
}
