//! The order of contents: who speaks when, and how results pair with calls.

use serde_json::Value;

use super::of_kind;
use crate::json::Proto;
use crate::models::{Era, Model};
use crate::refusal::{Verdict, require};

pub(super) fn check(contents: &[Value], model: &Model) -> Verdict {
    require!(
        model.era != Era::Current || !contents.last().is_some_and(is_model),
        "Requests ending with a model turn are not supported."
    );
    for (index, content) in contents.iter().enumerate() {
        let before = contents[..index].last();
        require!(
            of_kind(content, "functionResponse").is_empty()
                || before.is_some_and(|before| !of_kind(before, "functionCall").is_empty()),
            "Please ensure that function response turn comes immediately after a function call \
             turn."
        );
        let calls = of_kind(content, "functionCall");
        if !calls.is_empty() {
            require!(
                before.is_some_and(|before| !is_model(before)),
                "Please ensure that function call turn comes immediately after a user turn or \
                 after a function response turn."
            );
            check_results(&calls, contents.get(index + 1).unwrap_or(&Value::Null))?;
        }
    }
    if model.era == Era::Two { Ok(()) } else { check_current_turn_is_signed(contents) }
}

fn check_results(calls: &[&Value], next: &Value) -> Verdict {
    let results = of_kind(next, "functionResponse");
    require!(
        results.len() == calls.len(),
        "Please ensure that the number of function response parts is equal to the number of \
         function call parts of the function call turn."
    );
    for (call, result) in calls.iter().zip(results) {
        for field in ["name", "id"] {
            let (wanted, found) = (call.text(field), result.text(field));
            require!(
                wanted == found,
                "function_response.{field} {found:?} does not match function_call.{field} \
                 {wanted:?} in the same position."
            );
        }
    }
    Ok(())
}

/// Only the current turn needs signatures. Text beside function responses is not taken to start a
/// turn, since the service is not known to treat it so.
fn check_current_turn_is_signed(contents: &[Value]) -> Verdict {
    let starts_turn = |c: &Value| !is_model(c) && of_kind(c, "functionResponse").is_empty();
    let start = contents.iter().rposition(starts_turn).unwrap_or(0);
    for (index, content) in contents.iter().enumerate().skip(start) {
        let Some(first) = content.list("parts").iter().find(|p| p.has("functionCall")) else {
            continue;
        };
        require!(
            !first.text("thoughtSignature").is_empty(),
            "Function call is missing a thought_signature in functionCall parts. Additional data, \
             function call `default_api:{}`, position {}.",
            first.at("functionCall").text("name"),
            index + 1
        );
    }
    Ok(())
}

fn is_model(content: &Value) -> bool {
    content.text("role") == "model"
}
