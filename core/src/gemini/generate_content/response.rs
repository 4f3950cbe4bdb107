//! Builds a reply from the events of one response, and says how it ended.

use serde::Deserialize;
use serde_json::Value;

use super::{grounding::Grounding, part, partial_args::PartialCall};
use crate::{
    ErrorKind, StepKind, Usage,
    gemini::fault::{Cause, Fault},
    history::entry::{Piece, Reply},
    json::Object,
};

const FILTERED: [&str; 11] = [
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "ESCALATION",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "MODEL_ARMOR",
];

#[derive(Default)]
pub(in crate::gemini) struct Decoder {
    pub reply: Reply,
    /// The last count. Those before it are running totals.
    pub usage: Option<Usage>,
    pub grounding: Grounding,
    /// The last one counts: more parts can follow a `STOP`.
    finish_reason: Option<String>,
    finish_message: Option<String>,
    continuation: Option<String>,
    prompt_block: Option<String>,
    partial_call: PartialCall,
}

impl Decoder {
    /// Takes one event, and hands the steps in it to `emit`. Calls wait for the end of the reply.
    pub fn read(&mut self, json: &[u8], emit: &mut dyn FnMut(StepKind)) -> Result<(), Fault> {
        let events = match json.trim_ascii_start().starts_with(b"[") {
            true => serde_json::from_slice(json),
            false => serde_json::from_slice(json).map(|event| vec![event]),
        };
        let events: Vec<Event> = events.map_err(|error| {
            Fault::bad_reply(format!(
                "the API sent an event that cannot be read ({error}); try again"
            ))
        })?;
        events.into_iter().try_for_each(|event| self.read_event(event, emit))
    }

    /// Whether the user has been given some of the answer.
    pub fn has_answer(&self) -> bool {
        self.reply.pieces().any(|piece| match piece {
            Piece::Text(text) => !text.trim().is_empty(),
            Piece::Media(_) => true,
            Piece::Thought(_) | Piece::Call(_) => false,
        })
    }

    pub fn has_streamed(&self) -> bool {
        self.reply.parts.iter().any(|part| !matches!(part.piece, Some(Piece::Call(_))))
    }

    /// How a response that was read to its end came out: whole, to be continued with a token, or
    /// not well. `continues_answer` says that earlier responses already hold some of the reply.
    pub fn ending(&self, continues_answer: bool) -> Result<Option<String>, Fault> {
        if let Some(reason) = &self.prompt_block {
            let message = format!("the API blocked the prompt ({reason}); rephrase it");
            return Err(Fault::new(ErrorKind::Blocked, Cause::Filter, message));
        }
        let Some(reason) = self.finish_reason.as_deref() else {
            return Err(Fault::cut_short());
        };
        let why = with_message(reason, self.finish_message.as_deref());
        let has_calls = self.reply.calls().next().is_some();
        let is_malformed = self.partial_call.is_open()
            || self
                .reply
                .parts
                .iter()
                .any(|part| part.piece.is_none() && part.provider.contains_key(part::CALL));
        let malformed = || {
            Fault::bad_reply(format!(
                "the model's reply was malformed ({why}); try again, or rephrase"
            ))
        };
        let stopped = |kind: ErrorKind, message: String| Err(kind.because(message).into());
        match reason {
            "STOP" | "UNEXPECTED_TOOL_CALL" | "CONTINUATION" if is_malformed => Err(malformed()),
            "STOP" if continues_answer || self.reply.has_substance() => Ok(None),
            "STOP" => Err(Fault::bad_reply("the model's reply was empty; try again, or rephrase".into())),
            // The call is whole, and its result can tell the model that there is no such tool.
            "UNEXPECTED_TOOL_CALL" if has_calls => Ok(None),
            "CONTINUATION" if self.continuation.is_some() => Ok(self.continuation.clone()),
            "CONTINUATION" | "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => Err(malformed()),
            "MISSING_THOUGHT_SIGNATURE" => {
                Err(Fault::new(ErrorKind::Rejected, Cause::Signature, format!("the model stopped ({why}); rewind or clear the history")))
            }
            "MAX_TOKENS" => stopped(
                ErrorKind::Truncated,
                "the reply reached the cap on output tokens (MAX_TOKENS), which thoughts count towards; raise it, or ask for the rest".into(),
            ),
            _ if FILTERED.contains(&reason) => stopped(ErrorKind::Blocked, format!("a filter stopped the reply ({why}); rephrase the request")),
            _ => stopped(ErrorKind::BadReply, format!("the model stopped early ({why}); try again")),
        }
    }

    /// Adds the response that continues this one.
    pub fn join(&mut self, next: Self) {
        self.grounding.join(next.grounding, self.reply.text().len());
        next.reply.parts.into_iter().for_each(|part| self.reply.push(part));
        self.reply.model = next.reply.model.or(self.reply.model.take());
        match (&mut self.usage, next.usage) {
            // Only the first request's prompt is the context: later ones count the output too.
            (Some(usage), Some(more)) => *usage += Usage { context_tokens: 0, ..more },
            (usage, more) => *usage = usage.or(more),
        }
    }

    fn read_event(&mut self, event: Event, emit: &mut dyn FnMut(StepKind)) -> Result<(), Fault> {
        if let Some(error) = event.error {
            return Err(Fault::from_error(None, &error));
        }
        self.usage = event.usage_metadata.and_then(Counts::usage).or(self.usage);
        self.reply.model = event.model_version.or(self.reply.model.take());
        if let Some(feedback) = event.prompt_feedback
            && let Some(reason) = feedback["blockReason"].as_str().filter(|r| is_specified(r))
        {
            self.prompt_block = Some(with_message(reason, feedback["blockReasonMessage"].as_str()));
        }
        let Some(candidate) = event.candidates.into_iter().flatten().next() else { return Ok(()) };

        for part in candidate.content.and_then(|content| content.parts).unwrap_or_default() {
            let Some(part) = self.partial_call.assemble(part)?.map(part::decode) else { continue };
            match &part.piece {
                Some(Piece::Text(text)) if !text.is_empty() => {
                    emit(StepKind::Text { text: text.clone() })
                }
                Some(Piece::Thought(text)) if !text.is_empty() => {
                    emit(StepKind::Thought { text: text.clone() })
                }
                Some(Piece::Media(media)) => emit(StepKind::Media(media.clone())),
                Some(_) => {}
                None => emit(StepKind::Other { data: part.provider.clone().into() }),
            }
            self.reply.push(part);
        }
        self.grounding.read(
            candidate.grounding_metadata,
            candidate.citation_metadata,
            candidate.url_context_metadata,
        );
        self.continuation = candidate.continuation_token.or(self.continuation.take());
        if let Some(reason) = candidate.finish_reason.filter(|reason| is_specified(reason)) {
            (self.finish_reason, self.finish_message) = (Some(reason), candidate.finish_message);
        }
        Ok(())
    }
}

fn is_specified(reason: &str) -> bool {
    !reason.is_empty() && !reason.ends_with("_UNSPECIFIED")
}

fn with_message(reason: &str, message: Option<&str>) -> String {
    match message {
        Some(message) => format!("{reason}: {}", crate::json::clip(message, 500)),
        None => reason.to_owned(),
    }
}

// On the wire, any field can be absent.

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    candidates: Option<Vec<Candidate>>,
    usage_metadata: Option<Counts>,
    prompt_feedback: Option<Value>,
    model_version: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Option<Content>,
    finish_reason: Option<String>,
    finish_message: Option<String>,
    continuation_token: Option<String>,
    grounding_metadata: Option<Value>,
    citation_metadata: Option<Value>,
    url_context_metadata: Option<Value>,
}

#[derive(Deserialize)]
struct Content {
    parts: Option<Vec<Object>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    total_token_count: Option<u64>,
}

impl Counts {
    /// `None` for metadata without counts, which Vertex puts on every event but the last.
    fn usage(self) -> Option<Usage> {
        let usage = Usage {
            prompt_tokens: self.prompt_token_count.unwrap_or(0),
            cached_tokens: self.cached_content_token_count.unwrap_or(0),
            output_tokens: self.candidates_token_count.unwrap_or(0),
            thought_tokens: self.thoughts_token_count.unwrap_or(0),
            total_tokens: self.total_token_count.unwrap_or(0),
            context_tokens: self.prompt_token_count.unwrap_or(0),
        };
        (usage != Usage::default()).then_some(usage)
    }
}
