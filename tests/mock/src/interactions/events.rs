//! The Interactions events that say the same as a reply's generateContent events.

use serde_json::{Value, json};

use super::steps::Steps;
use super::{error, present, with_rest};
use crate::json::{Proto, entries};

pub(crate) struct Renderer<'a> {
    interaction: Value,
    steps: Steps,
    has_begun: bool,
    new_signature: &'a mut dyn FnMut() -> String,
}

impl<'a> Renderer<'a> {
    pub fn new(model: &str, new_signature: &'a mut dyn FnMut() -> String) -> Self {
        let interaction =
            json!({"id": "", "object": "interaction", "model": model, "status": "in_progress"});
        Self { interaction, steps: Steps::default(), has_begun: false, new_signature }
    }

    /// The chunk of the stream for `event`. Only the reply's last finish reason ends it.
    pub fn chunk(&mut self, event: &Value, is_last_finish: bool) -> String {
        self.add(event, is_last_finish);
        let frame = |event: Value| {
            let done = match event["event_type"] == "interaction.completed" {
                true => "event: done\ndata: [DONE]\n\n",
                false => "",
            };
            format!("event: {}\ndata: {event}\n\n{done}", event.text("event_type"))
        };
        self.steps.events.drain(..).map(frame).collect()
    }

    /// The body for a request that does not stream, whose reply is all in `event`.
    pub fn whole(&mut self, event: &Value) -> String {
        self.add(event, true);
        with_rest(json!({"steps": self.steps.whole}), &self.interaction, "").to_string()
    }

    fn add(&mut self, event: &Value, is_last_finish: bool) {
        if event.has("event_type") {
            return self.steps.events.push(event.clone());
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.report("interaction.created");
        }
        let candidate = &event["candidates"][0];
        candidate["content"].list("parts").iter().for_each(|part| self.add_part(part));
        self.add_grounding(&candidate["groundingMetadata"]);
        let usage = event.field("usageMetadata").map(usage);
        if let Some(usage) = &usage {
            self.interaction["usage"] = usage.clone();
        }

        if event.has("error") {
            let body = error(event);
            self.fail(body.get(0).unwrap_or(&body)["error"].clone());
        } else if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            let message = format!("The input was blocked: {reason}");
            self.fail(json!({"code": "content_blocked", "message": message}));
        } else if is_last_finish && candidate.has("finishReason") {
            self.finish(candidate);
        } else if usage.is_some() || self.steps.events.is_empty() {
            self.steps.events.push(present(json!({
                "event_type": "interaction.status_update",
                "interaction_id": "",
                "status": self.interaction["status"],
                "usage": usage,
            })));
        }
    }

    fn add_part(&mut self, part: &Value) {
        let is_thought = part["thought"] == true;
        if is_thought {
            self.add_block("thought", part);
        }
        match part.field("thoughtSignature") {
            Some(signature) => self.steps.sign(signature),
            None if !is_thought => self.end_thought(),
            None => {}
        }
        if !is_thought {
            self.add_output(part);
        }
    }

    fn add_output(&mut self, part: &Value) {
        if let Some(call) = part.field("functionCall") {
            self.steps.call(call);
        } else if part.has("type") {
            self.steps.other(part.clone());
        } else if ["text", "inlineData", "fileData"].iter().any(|kind| part.has(kind)) {
            self.add_block("model_output", part);
        } else if let Some(step) = other_step(part) {
            self.steps.other(step);
        }
    }

    fn add_block(&mut self, kind: &str, part: &Value) {
        let block = match part.field("inlineData").or(part.field("fileData")) {
            Some(media) => {
                let family = media.text("mimeType").split('/').next();
                let kind = family.filter(|family| ["image", "audio", "video"].contains(family));
                present(json!({
                    "type": kind.unwrap_or("document"),
                    "mime_type": media["mimeType"],
                    "data": media["data"],
                    "uri": media["fileUri"],
                }))
            }
            None if part.text("text").is_empty() => return,
            None => json!({"type": "text", "text": part["text"]}),
        };
        let known = "text inlineData fileData thought thoughtSignature";
        self.steps.add_block(kind, with_rest(block, part, known));
    }

    /// The service signs every thought.
    fn end_thought(&mut self) {
        if self.steps.open() == Some("thought") {
            self.steps.sign(&(self.new_signature)().into());
        }
    }

    fn add_grounding(&mut self, grounding: &Value) {
        let mut annotations = Vec::new();
        for support in grounding.list("groundingSupports") {
            for index in support.list("groundingChunkIndices").iter().filter_map(Value::as_u64) {
                let (web, at) =
                    (&grounding["groundingChunks"][index as usize]["web"], &support["segment"]);
                annotations.push(present(json!({
                    "type": "url_citation",
                    "url": web["uri"],
                    "title": web["title"],
                    "start_index": at["startIndex"],
                    "end_index": at["endIndex"],
                })));
            }
        }
        if !annotations.is_empty() {
            self.steps.annotate(annotations);
        }
    }

    fn finish(&mut self, candidate: &Value) {
        let has_calls = self.steps.whole.iter().any(|step| step["type"] == "function_call");
        let status = match candidate.text("finishReason") {
            "STOP" if has_calls => "requires_action",
            "STOP" => "completed",
            "MAX_TOKENS" => "incomplete",
            "CONTINUATION" => "requires_continuation",
            reason => {
                let message = candidate["finishMessage"].as_str().unwrap_or("The model stopped.");
                return self.fail(json!({"code": reason.to_lowercase(), "message": message}));
            }
        };
        self.end_thought();
        self.steps.stop();
        self.interaction["status"] = status.into();
        self.interaction["continuation_token"] = candidate["continuationToken"].clone();
        self.interaction = present(self.interaction.take());
        self.report("interaction.completed");
    }

    fn fail(&mut self, error: Value) {
        self.steps.events.push(json!({"event_type": "error", "error": error}));
        self.interaction["status"] = "failed".into();
        self.interaction["errors"] = json!([error]);
    }

    fn report(&mut self, kind: &str) {
        self.steps.events.push(json!({"event_type": kind, "interaction": self.interaction}));
    }
}

/// The step for a part that is neither text, media nor a call.
fn other_step(part: &Value) -> Option<Value> {
    let (kind, data) = entries(part).find(|(key, _)| *key != "thoughtSignature")?;
    Some(match kind {
        "executableCode" => {
            let language = data.text("language").to_lowercase();
            let arguments = json!({"language": language, "code": data["code"]});
            json!({"type": "code_execution_call", "id": "code", "arguments": arguments})
        }
        "codeExecutionResult" => {
            json!({"type": "code_execution_result", "call_id": "code", "result": data["output"]})
        }
        _ => with_rest(json!({"type": kind}), data, ""),
    })
}

fn usage(counts: &Value) -> Value {
    present(json!({
        "total_input_tokens": counts["promptTokenCount"],
        "total_cached_tokens": counts["cachedContentTokenCount"],
        "total_output_tokens": counts["candidatesTokenCount"],
        "total_thought_tokens": counts["thoughtsTokenCount"],
        "total_tokens": counts["totalTokenCount"],
    }))
}
