//! What a tool returned, as the log and the model get it.

use serde::Serialize;
use serde_json::Value;

use crate::{
    BoxError, Error, ErrorKind, ToolContext, ToolStatus, history::entry::Outcome, util::json,
};

const MAX_OUTPUT_BYTES: usize = 32 << 20;

/// What hangs on whether a call took effect.
pub(super) struct Stakes {
    pub is_guarded: bool,
    pub is_once: bool,
    pub is_read_only: bool,
}

/// How a call came out. The outer error of `result` is a panic.
///
/// Only the tool can know that a failure had no effect: its request may have arrived although the
/// response did not.
pub(super) fn outcome(
    result: Result<Result<Value, BoxError>, String>,
    context: &ToolContext,
    stakes: Stakes,
) -> Outcome {
    let media = context.finish();
    let (error, kind) = match result {
        Ok(Ok(output)) => return Outcome { media, ..Outcome::new(ToolStatus::Ok, output) },
        Ok(Err(error)) => (error.to_string(), error.downcast_ref().map(Error::kind)),
        Err(panic) => (panic, stakes.is_guarded.then_some(ErrorKind::Interrupted)),
    };
    let error = json::clip(&error, MAX_OUTPUT_BYTES);
    match kind {
        Some(ErrorKind::NotDone) => Outcome::new(ToolStatus::Error, error),
        _ if context.signal().is_cancelled() => {
            let told =
                format!("Stopped while running, so it may have partly taken effect: {error}");
            Outcome::new(ToolStatus::Cancelled, told)
        }
        Some(ErrorKind::Interrupted) => {
            Outcome::unknown(&format!("This call was cut short ({error})."))
        }
        _ if stakes.is_read_only => Outcome::new(ToolStatus::Error, error),
        _ if stakes.is_once => Outcome::unknown(&format!("This call failed ({error}).")),
        _ => Outcome { doubtful: true, ..Outcome::new(ToolStatus::Error, error) },
    }
}

pub(crate) fn to_output(output: impl Serialize) -> Value {
    serde_json::to_value(output)
        .map_or_else(|error| dropped(&format!("is not JSON ({error})")), within_limits)
}

fn within_limits(output: Value) -> Value {
    if json::is_deeper_than(&output, json::MAX_DEPTH) {
        dropped("is nested over 100 levels")
    } else if json::footprint::of_value(&output) > MAX_OUTPUT_BYTES as u64 {
        dropped("is over 32 MiB")
    } else {
        output
    }
}

/// The tool did its work, so an output that cannot be kept must not read as a failure.
pub(crate) fn dropped(problem: &str) -> Value {
    format!("The tool ran, but its output {problem} and was dropped.").into()
}
