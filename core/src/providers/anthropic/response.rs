//! Reads the events of one response.

use serde_json::Value;

use super::classify;
use crate::{
    ErrorKind, Usage,
    history::entry::{Piece, ReplyPart},
    model::{
        fault::{Clue, Fault},
        provider::Reader,
        response::{Finish, Response},
        wire::{into_text, remove},
    },
    providers::shared,
    util::json::{self, Object, Tree, footprint},
};

const COUNTS: [&str; 4] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
/// Each event searches the open blocks, so they are capped. The API keeps only one open.
const MAX_OPEN_BLOCKS: usize = 1_000;

#[derive(Default)]
pub(super) struct Events {
    open: Vec<Block>,
    /// The [`COUNTS`] so far. They are running totals, and a later event may leave some out.
    counts: [u64; 4],
    thought_tokens: u64,
}

#[derive(Default)]
struct Block {
    index: Option<u64>,
    fields: Object,
    input: String,
    signature: String,
    thought_bytes: usize,
}

impl Reader for Events {
    fn read(&mut self, event: Tree, response: &mut Response) -> Result<(), Fault> {
        let (index, delta) = (event.get("index").as_u64(), event.get("delta"));
        let position = self.open.iter().rposition(|block| block.index == index);
        match (event.get("type").as_str().unwrap_or_default(), position) {
            ("content_block_delta", Some(at)) => self.open[at].add(delta, response)?,
            ("content_block_start", None) if self.open.len() < MAX_OPEN_BLOCKS => {
                let Value::Object(fields) = response.keep(event.get("content_block"))? else {
                    return Err(Fault::unreadable("a block is not an object"));
                };
                let mut block = Block { index, fields, ..Block::default() };
                block.add(event.get("content_block"), response)?;
                self.open.push(block);
            }
            ("content_block_start" | "content_block_delta", _) => {
                return Err(Fault::unreadable("its block is out of order"));
            }
            ("content_block_stop", Some(at)) => self.open.remove(at).stop(response)?,
            ("message_start", _) => {
                response.note_model(event.get("message").get("model"));
                self.count(event.get("message").get("usage"), response);
            }
            ("message_delta", _) => {
                self.count(event.get("usage"), response);
                if let Some(reason) = delta.get("stop_reason").as_str() {
                    self.open.drain(..).try_for_each(|block| block.stop(response))?;
                    response.finish = Some(finish(reason, response));
                }
            }
            _ if !event.get("error").is_null() => {
                return Err(classify(None, &json::owned(event.get("error")), ""));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    fn count(&mut self, usage: Tree, response: &mut Response) {
        for (count, name) in self.counts.iter_mut().zip(COUNTS) {
            *count = usage.get(name).as_u64().unwrap_or(*count);
        }
        let thoughts = usage.get("output_tokens_details").get("thinking_tokens").as_u64();
        let [fresh, cached_tokens, written, output] = self.counts;
        self.thought_tokens = thoughts.unwrap_or(self.thought_tokens).min(output);
        let prompt_tokens = fresh.saturating_add(cached_tokens).saturating_add(written);
        response.usage = Some(Usage {
            prompt_tokens,
            cached_tokens,
            output_tokens: output - self.thought_tokens,
            thought_tokens: self.thought_tokens,
            total_tokens: prompt_tokens.saturating_add(output),
            context_tokens: prompt_tokens,
        });
    }
}

impl Block {
    fn add(&mut self, delta: Tree, response: &mut Response) -> Result<(), Fault> {
        if let Some(text) = delta.get("text").as_str() {
            return response.push_text(text);
        }
        if let Some(text) = delta.get("thinking").as_str() {
            self.thought_bytes += text.len();
            response.push_thought(text)?;
        }
        for (kept, name) in [(&mut self.input, "partial_json"), (&mut self.signature, "signature")]
        {
            let more = delta.get(name).as_str().unwrap_or_default();
            response.grow(footprint::of_text(more))?;
            *kept += more;
        }
        Ok(())
    }

    fn stop(self, response: &mut Response) -> Result<(), Fault> {
        let Self { mut fields, input, signature, thought_bytes, .. } = self;
        let thought = Some(Piece::Thought(String::new()));
        let piece = match fields.get("type").and_then(Value::as_str).unwrap_or_default() {
            "text" => return Ok(()),
            "tool_use" => {
                let [id, name, whole] = ["id", "name", "input"].map(|key| remove(&mut fields, key));
                let input = if input.is_empty() { json::text(&whole) } else { input };
                response.push_call(&into_text(id), &into_text(name), &input);
                return Ok(());
            }
            // A thought without a signature cannot be sent back.
            "thinking" if signature.is_empty() => return Ok(()),
            "thinking" => {
                fields.insert("thinking".into(), thought_bytes.into());
                fields.insert("signature".into(), signature.into());
                thought
            }
            "redacted_thinking" => thought,
            _ => {
                fields
                    .extend(json::read(input.as_bytes()).ok().map(|input| ("input".into(), input)));
                None
            }
        };
        if fields.values().any(|value| json::is_deeper_than(value, json::MAX_DEPTH)) {
            return Err(Fault::unreadable("it is nested too deeply"));
        }
        response.push(ReplyPart { piece, provider: fields })
    }
}

fn finish(reason: &str, response: &Response) -> Finish {
    Finish::Early(match reason {
        "end_turn" | "tool_use" | "stop_sequence" => return Finish::Done,
        "pause_turn" => return Finish::Paused,
        "max_tokens" => Fault::truncated(reason),
        "model_context_window_exceeded" => ErrorKind::Truncated
            .because("the reply filled the context window; ask for the rest")
            .into(),
        "refusal" => shared::filtered(reason, response),
        "schema_enforcement_failed" => Fault { clue: Some(Clue::Void), ..Fault::malformed(reason) },
        _ => Fault::stopped_early(reason),
    })
}
