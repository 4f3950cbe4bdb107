//! Reads the chunks of one response.

use std::mem;

use serde_json::Value;

use super::{DETAILS, FIELD, calls::Calls, classify::classify};
use crate::{
    ErrorKind, Usage,
    history::entry::{Piece, ReplyPart},
    model::{
        fault::Fault,
        provider::Reader,
        response::{Finish, Response},
        wire::present,
    },
    providers::shared,
    util::json::{self, Tree, Variant},
};

#[derive(Default)]
pub(super) struct Chunks {
    calls: Calls,
    thought_field: Option<&'static str>,
    details: Vec<Value>,
    has_refused: bool,
    /// The chunks of this variant differ only in their text, and bring nothing else.
    plain: Option<Variant>,
}

impl Reader for Chunks {
    fn read(&mut self, chunk: Tree, response: &mut Response) -> Result<(), Fault> {
        match chunk.text_of_variant(self.plain) {
            Some(text) => response.push_text(text),
            None => self.examine(chunk, response),
        }
    }
}

/// The text of a chunk that brings nothing else, as nearly all do.
fn only_text(chunk: Tree<'_>) -> Option<(Tree<'_>, &str)> {
    let choice = chunk.get("choices").first();
    let others = [chunk.get("usage"), chunk.get("x_groq"), chunk.get("error")];
    let endings = [choice.get("finish_reason"), choice.get("logprobs"), choice.get("error")];
    let is_plain = others.iter().all(|it| it.is_null()) && endings.iter().all(|it| it.is_null());
    let (key, text) = choice.get("delta").only_field()?;
    (is_plain && key == "content" && choice.get("index").is_zero())
        .then_some((text, text.as_str()?))
}

impl Chunks {
    #[inline(never)]
    fn examine(&mut self, chunk: Tree, response: &mut Response) -> Result<(), Fault> {
        let Some((place, text)) = only_text(chunk).filter(|_| response.reply.model.is_some())
        else {
            return self.read_any(chunk, response);
        };
        self.plain = chunk.variant_in(place, place);
        response.push_text(text)
    }

    #[inline(never)]
    fn read_any(&mut self, chunk: Tree, response: &mut Response) -> Result<(), Fault> {
        count(chunk.get("x_groq").get("usage"), response);
        count(chunk.get("usage"), response);
        let choice =
            chunk.get("choices").items().find(|it| it.get("index").as_u64().unwrap_or(0) == 0);
        let error = [Some(chunk), choice]
            .into_iter()
            .flatten()
            .map(|it| it.get("error"))
            .find(|it| !it.is_null());
        if let Some(error) = error {
            let fault = classify(None, &json::owned(error), "");
            // OpenRouter can follow the cap on output with an error that says only the same.
            return Err(match &response.finish {
                Some(Finish::Early(cap)) if cap.error.kind() == ErrorKind::Truncated => {
                    fault.advising(ErrorKind::Truncated, cap.error.message()).into()
                }
                _ => fault,
            });
        }
        response.note_model(chunk.get("model"));
        let Some(choice) = choice else { return Ok(()) };

        // A server that cannot stream sends the whole message.
        let delta = choice.get("delta");
        let delta = if delta.is_null() { choice.get("message") } else { delta };
        self.read_delta(delta, response)?;
        for token in choice.get("logprobs").get("content").items() {
            let token = response.keep(token)?;
            response.logprobs.push(token);
        }
        if let Some(reason) = filled(choice.get("finish_reason")) {
            self.finish(reason, response);
        }
        Ok(())
    }

    fn read_delta(&mut self, delta: Tree, response: &mut Response) -> Result<(), Fault> {
        // Some servers send the same text under both names.
        let thought = ["reasoning_content", "reasoning"]
            .into_iter()
            .find_map(|field| Some((field, filled(delta.get(field))?)));
        if let Some((field, text)) = thought {
            self.thought_field = Some(field);
            response.push_thought(text)?;
        }
        for detail in delta.get(DETAILS).items() {
            self.add_detail(response.keep(detail)?);
        }
        // Mistral sends a list of blocks, with its thoughts among them.
        let content = delta.get("content");
        for block in content.items() {
            for text in block.get("thinking").items().filter_map(|it| filled(it.get("text"))) {
                response.push_thought(text)?;
            }
            filled(block.get("text")).map(|text| response.push_text(text)).transpose()?;
        }
        let refusal = filled(delta.get("refusal"));
        self.has_refused |= refusal.is_some();
        filled(content).or(refusal).map(|text| response.push_text(text)).transpose()?;

        for call in delta.get("tool_calls").items() {
            self.calls.add(call, call.get("function"), response)?;
        }
        let old_form = delta.get("function_call");
        if old_form.is_object() { self.calls.add(old_form, old_form, response) } else { Ok(()) }
    }

    /// Joins neighbouring pieces of one text or summary. Encrypted ones stay apart.
    fn add_detail(&mut self, detail: Value) {
        let is_same = |last: &&mut Value| {
            ["type", "index"].iter().all(|key| last[key] == detail[key])
                && matches!(detail["type"].as_str(), Some("reasoning.text" | "reasoning.summary"))
        };
        let (Some(last), Value::Object(fields)) =
            (self.details.last_mut().filter(is_same), &detail)
        else {
            return self.details.push(detail);
        };
        for (key, value) in fields {
            match (&mut last[key], value) {
                (Value::String(kept), Value::String(more)) if key == "text" || key == "summary" => {
                    *kept += more
                }
                (kept, value) if !value.is_null() && value != "" => *kept = value.clone(),
                _ => {}
            }
        }
    }

    /// Ends the reply. Its calls count whatever `reason` says, since some servers end them with
    /// `stop`.
    fn finish(&mut self, reason: &str, response: &mut Response) {
        let details = mem::take(&mut self.details);
        let provider = present(&mut [
            (FIELD, self.thought_field.take().map(Value::from)),
            (DETAILS, (!details.is_empty()).then(|| details.into())),
        ]);
        response.reply.push(ReplyPart { piece: Some(Piece::Thought(String::new())), provider });
        self.calls.move_to(response);
        response.finish = Some(match reason {
            _ if self.has_refused => Finish::Early(Fault::filtered("refusal")),
            "length" | "model_length" => Finish::Early(Fault::truncated(reason)),
            "content_filter" => Finish::Early(shared::filtered(reason, response)),
            "error" | "abort" | "insufficient_system_resource" => {
                Finish::Early(Fault::given_up(reason))
            }
            "stop" | "tool_calls" | "function_call" | "eos" | "eos_token" | "end_turn"
            | "stop_sequence" => Finish::Done,
            _ => Finish::Early(Fault::stopped_early(reason)),
        });
    }
}

/// The last report counts, since some servers repeat it.
fn count(usage: Tree, response: &mut Response) {
    let Some(prompt_tokens) = usage.get("prompt_tokens").as_u64() else { return };
    let number = |count: Tree| count.as_u64().unwrap_or(0);
    let cached = number(usage.get("prompt_tokens_details").get("cached_tokens"));
    let completion = number(usage.get("completion_tokens"));
    let thought_tokens =
        number(usage.get("completion_tokens_details").get("reasoning_tokens")).min(completion);
    response.usage = Some(Usage {
        prompt_tokens,
        cached_tokens: cached.max(number(usage.get("prompt_cache_hit_tokens"))),
        output_tokens: completion - thought_tokens,
        thought_tokens,
        total_tokens: prompt_tokens.saturating_add(completion),
        context_tokens: prompt_tokens,
    });
}

fn filled(text: Tree<'_>) -> Option<&str> {
    text.as_str().filter(|text| !text.is_empty())
}
