//! The reasons for which a model stops short.
//!
//! generateContent gives them as finish reasons, and Interactions as error codes in lower case.

use crate::{
    ErrorKind,
    model::{
        fault::{Cause, Fault},
        response::{Finish, Response},
    },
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

/// What the finish `reason` of a `response` means, of which the API `said` more or not.
pub(super) fn finish(reason: &str, said: Option<&str>, response: &Response) -> Finish {
    match reason {
        "STOP" => Finish::Done,
        "CONTINUATION" if response.continuation.is_some() => Finish::Paused,
        // The call is whole, and its result can tell the model that there is no such tool.
        "UNEXPECTED_TOOL_CALL" if response.reply.calls().next().is_some() => Finish::Done,
        _ => Finish::Early(stopped(reason, said)),
    }
}

pub(super) fn blocked_prompt(reason: &str, said: Option<&str>) -> Fault {
    Fault::blocked_prompt(&why(reason, said))
}

fn stopped(reason: &str, said: Option<&str>) -> Fault {
    let why = why(reason, said);
    match reason {
        _ if MALFORMED.contains(&reason) => Fault::malformed(&why),
        _ if PROMPT_FILTERS.contains(&reason) || REPLY_FILTERS.contains(&reason) => {
            Fault::filtered(&why)
        }
        UNSIGNED => {
            let message = format!("the model stopped ({why}); rewind or clear the history");
            Fault::new(ErrorKind::Rejected, Cause::Signature, message)
        }
        "MAX_TOKENS" | "BUDGET_EXCEEDED" => Fault::truncated(reason),
        _ => Fault::stopped_early(&why),
    }
}

/// The fault for an error `code` that is one of these reasons. The code does not say whether a
/// filter objected to the prompt or to the reply, so that goes by whether the reply `has_begun`.
pub(super) fn from_code(code: &str, said: Option<&str>, has_begun: bool) -> Option<Fault> {
    let reason = &*code.to_ascii_uppercase();
    let groups = [PROMPT_FILTERS, REPLY_FILTERS, MALFORMED, OTHERS];
    let fault = if !has_begun && PROMPT_FILTERS.contains(&reason) {
        blocked_prompt(reason, said)
    } else if groups.iter().any(|group| group.contains(&reason)) {
        stopped(reason, said)
    } else {
        return None;
    };
    Some(Fault { is_from_server: true, ..fault })
}

fn why(reason: &str, said: Option<&str>) -> String {
    match said {
        Some(said) => format!("{reason}: {}", clip(said, 500)),
        None => reason.to_owned(),
    }
}
