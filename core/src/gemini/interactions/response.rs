//! Reads the events of one response.

use serde_json::Value;

use super::step::{OpenStep, Output, into_object};
use crate::{
    gemini::{
        codec::{Emit, Reader},
        fault::Fault,
        response::Response,
        wire::{into_text, offset, take, text},
    },
    json::{self, object},
};

const COUNTS: [&str; 5] = [
    "total_input_tokens",
    "total_cached_tokens",
    "total_output_tokens",
    "total_thought_tokens",
    "total_tokens",
];

/// Each event searches them. The API has only been seen to keep one open.
const MAX_OPEN_STEPS: usize = 1_000;

#[derive(Default)]
pub(super) struct Steps {
    open: Vec<OpenStep>,
    text_len: usize,
}

impl Reader for Steps {
    fn read(
        &mut self,
        mut event: Value,
        response: &mut Response,
        emit: Emit<'_>,
    ) -> Result<(), Fault> {
        if !event["error"].is_null() {
            return Err(fault(&event["error"], response));
        }
        if json::is_deeper_than(&event, json::MAX_DEPTH) {
            return Err(Fault::unreadable("it is nested too deeply"));
        }
        let index = offset(&event["index"]);
        let position = self.open.iter().rposition(|step| step.index == index);
        let out = &mut Output { response, emit, text_len: &mut self.text_len };
        match (&*into_text(take(&mut event, "event_type")), position) {
            ("step.start", None) if self.open.len() < MAX_OPEN_STEPS => {
                let step = into_object(take(&mut event, "step"))?;
                self.open.push(OpenStep::start(index, step, out)?);
            }
            ("step.delta", Some(position)) => {
                self.open[position].add(into_object(take(&mut event, "delta"))?, out);
            }
            ("step.start" | "step.delta", _) => {
                return Err(Fault::unreadable("its step is out of order"));
            }
            ("step.stop", Some(position)) => self.open.remove(position).stop(out)?,
            ("interaction.completed", _) => {
                self.open.drain(..).try_for_each(|step| step.stop(out))?;
                read_totals(&event["interaction"], response);
                return finish(&event["interaction"], response);
            }
            _ => {}
        }
        read_totals(event.get("interaction").unwrap_or(&event), response);
        // A reply that is cut short has only this running count.
        response.count(&event["metadata"]["total_usage"], COUNTS);
        Ok(())
    }
}

fn read_totals(holder: &Value, response: &mut Response) {
    response.count(&holder["usage"], COUNTS);
    response.reply.model = text(&holder["model"]).or(response.reply.model.take());
    response.continuation = text(&holder["continuation_token"]).or(response.continuation.take());
}

/// Turns the last status into a finish reason.
fn finish(interaction: &Value, response: &mut Response) -> Result<(), Fault> {
    let status = interaction["status"].as_str().unwrap_or_default();
    response.finish_reason = Some(match status {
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
    });
    Ok(())
}

fn fault(error: &Value, response: &Response) -> Fault {
    let code = error["code"].as_str().unwrap_or_default();
    Fault::from_stop_code(code, error["message"].as_str(), !response.reply.parts.is_empty())
        .unwrap_or_else(|| Fault::from_error(None, error))
}
