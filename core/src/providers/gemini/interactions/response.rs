//! Reads the events of one response.

use serde_json::Value;

use super::step::{OpenStep, Output, into_object};
use crate::{
    model::{fault::Fault, provider::Reader, response::Response, wire::offset},
    providers::gemini::{classify, stop},
    util::json::{self, Object, Tree, object},
};

const COUNTS: [&str; 5] = [
    "total_input_tokens",
    "total_cached_tokens",
    "total_output_tokens",
    "total_thought_tokens",
    "total_tokens",
];

/// Each event searches the open steps, so they are capped. The API has only been seen to keep one
/// open.
const MAX_OPEN_STEPS: usize = 1_000;

#[derive(Default)]
pub(crate) struct Steps {
    open: Vec<OpenStep>,
    text_len: usize,
}

impl Reader for Steps {
    fn read(&mut self, event: Tree, response: &mut Response) -> Result<(), Fault> {
        if !event.get("error").is_null() {
            return Err(fault(&json::owned(event.get("error")), response));
        }
        let index = offset(&json::owned(event.get("index")));
        let interaction = event.get("interaction");
        let position = self.open.iter().rposition(|step| step.index == index);
        let out = &mut Output { response, text_len: &mut self.text_len };
        match (event.get("event_type").as_str().unwrap_or_default(), position) {
            ("step.start", None) if self.open.len() < MAX_OPEN_STEPS => {
                let step = kept(event.get("step"), out.response)?;
                self.open.push(OpenStep::start(index, step, out)?);
            }
            ("step.delta", Some(position)) => {
                self.open[position].add(kept(event.get("delta"), out.response)?, out)?;
            }
            ("step.start" | "step.delta", _) => {
                return Err(Fault::unreadable("its step is out of order"));
            }
            ("step.stop", Some(position)) => self.open.remove(position).stop(out)?,
            ("interaction.completed", _) => {
                // A call that was cut off for a continuation has only placeholder arguments.
                let is_cut = interaction.get("status").as_str() == Some("requires_continuation");
                out.response.is_malformed |= is_cut && self.open.iter().any(OpenStep::is_call);
                self.open.drain(..).try_for_each(|step| step.stop(out))?;
                read_totals(interaction, response);
                return finish(&json::owned(interaction), response);
            }
            _ => {}
        }
        read_totals(if interaction.is_null() { event } else { interaction }, response);
        // A reply that is cut short has only this running count.
        response.count(event.get("metadata").get("total_usage"), COUNTS);
        Ok(())
    }
}

/// A step or a delta, which may end up in the log.
fn kept(fields: Tree, response: &mut Response) -> Result<Object, Fault> {
    let fields = response.keep(fields)?;
    if json::is_deeper_than(&fields, json::MAX_DEPTH) {
        return Err(Fault::unreadable("it is nested too deeply"));
    }
    into_object(fields)
}

fn read_totals(holder: Tree, response: &mut Response) {
    response.count(holder.get("usage"), COUNTS);
    response.note(holder.get("model"), holder.get("continuation_token"));
}

/// Turns the last status into a finish reason.
fn finish(interaction: &Value, response: &mut Response) -> Result<(), Fault> {
    let status = interaction["status"].as_str().unwrap_or_default();
    let reason = match status {
        "completed" | "requires_action" => "STOP".into(),
        "incomplete" => "MAX_TOKENS".into(),
        "requires_continuation" => "CONTINUATION".into(),
        // Neither is an end, so the reply counts as cut short.
        "" | "in_progress" | "queued" => return Ok(()),
        "failed" | "cancelled" => {
            let unexplained = object([("code", status.into())]).into();
            return Err(fault(interaction["errors"].get(0).unwrap_or(&unexplained), response));
        }
        _ => status.to_ascii_uppercase(),
    };
    response.finish = Some(stop::finish(&reason, None, response));
    Ok(())
}

fn fault(error: &Value, response: &Response) -> Fault {
    let code = error["code"].as_str().unwrap_or_default();
    stop::from_code(code, error["message"].as_str(), !response.reply.parts.is_empty())
        .unwrap_or_else(|| classify::from_error(None, error))
}
