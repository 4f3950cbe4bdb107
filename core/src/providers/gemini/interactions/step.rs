//! One step of a reply, from its start through its deltas to its stop.

use serde_json::Value;

use super::{CALL, OUTPUT, SIGNATURE, THOUGHT, TYPE, block, chunks::Chunks, citations, type_of};
use crate::{
    ToolCall,
    history::entry::{Piece, ReplyPart},
    model::{
        fault::Fault,
        response::Response,
        wire::{into_list, into_text, remove, text},
    },
    providers::gemini::classify,
    util::json::{self, Object, footprint},
};

pub(super) struct OpenStep {
    pub index: usize,
    /// All of it so far but its blocks, which join the reply as they come.
    fields: Object,
    /// The JSON text of a call's arguments.
    arguments: String,
    /// Where its current block of text begins in the reply's text.
    text_start: usize,
    /// The file whose chunks are coming.
    file: Option<Chunks>,
}

/// The response that steps go into.
pub(super) struct Output<'a> {
    pub response: &'a mut Response,
    /// The length of the reply's text.
    pub text_len: &'a mut usize,
}

impl OpenStep {
    pub fn start(index: usize, fields: Object, out: &mut Output<'_>) -> Result<Self, Fault> {
        let (arguments, text_start) = (String::new(), *out.text_len);
        let mut step = Self { index, fields, arguments, text_start, file: None };
        if let kind @ (OUTPUT | THOUGHT) = type_of(&step.fields) {
            let field = block::field(kind);
            for block in into_list(remove(&mut step.fields, field)) {
                step.end_file(out)?;
                step.text_start = *out.text_len;
                step.add_block(into_object(block)?, out)?;
            }
        }
        Ok(step)
    }

    pub fn is_call(&self) -> bool {
        type_of(&self.fields) == CALL
    }

    pub fn add(&mut self, mut delta: Object, out: &mut Output<'_>) -> Result<(), Fault> {
        match (type_of(&self.fields), type_of(&delta)) {
            (THOUGHT, "thought_summary") => {
                if let Value::Object(block) = remove(&mut delta, "content") {
                    self.add_block(block, out)?;
                }
            }
            (CALL, "arguments_delta") => {
                self.arguments += &into_text(remove(&mut delta, "arguments"));
            }
            (_, "text_annotation_delta") => self.annotate(&mut delta, out),
            (OUTPUT, _) => self.add_block(delta, out)?,
            // A signature, or more fields of a step that Google's side runs.
            _ => {
                remove(&mut delta, TYPE);
                json::merge(&mut self.fields, &delta);
            }
        }
        Ok(())
    }

    pub fn stop(mut self, out: &mut Output<'_>) -> Result<(), Fault> {
        self.end_file(out)?;
        let Self { mut fields, arguments, .. } = self;
        // So far the arguments have counted only as text, not as parsed values.
        out.response.grow(footprint::of_json(arguments.as_bytes()) - arguments.len() as u64)?;
        // An empty signature only held the place.
        if fields.get(SIGNATURE).is_some_and(|signature| signature == "") {
            remove(&mut fields, SIGNATURE);
        }
        let piece = match type_of(&fields) {
            OUTPUT if fields.get("error").is_some_and(Value::is_object) => {
                return Err(classify::from_error(None, &fields["error"]));
            }
            OUTPUT | THOUGHT if fields.len() == 1 => return Ok(()),
            OUTPUT => Some(Piece::Text(String::new())),
            THOUGHT => Some(Piece::Thought(String::new())),
            CALL => match take_call(&mut fields, &arguments, out.response) {
                Some(call) => Some(Piece::Call(call)),
                // The status decides: a cap on tokens can cut a call short too.
                None => {
                    out.response.is_malformed = true;
                    return Ok(());
                }
            },
            _ => {
                citations::read_step(&fields, &mut out.response.sources);
                None
            }
        };
        out.response.push(ReplyPart { piece, provider: fields })
    }

    fn add_block(&mut self, block: Object, out: &mut Output<'_>) -> Result<(), Fault> {
        if let Some(file) = self.file.as_mut().filter(|file| file.goes_on_with(&block)) {
            file.add(block);
            return Ok(());
        }
        self.end_file(out)?;
        if type_of(&self.fields) == OUTPUT && Chunks::can_begin_with(&block) {
            self.file.insert(Chunks::default()).add(block);
            return Ok(());
        }
        self.add_whole_block(block, out)
    }

    fn end_file(&mut self, out: &mut Output<'_>) -> Result<(), Fault> {
        self.file.take().map_or(Ok(()), |file| self.add_whole_block(file.join()?, out))
    }

    fn add_whole_block(&mut self, mut block: Object, out: &mut Output<'_>) -> Result<(), Fault> {
        if type_of(&block) == "text" {
            self.annotate(&mut block, out);
        }
        let part = block::decode(type_of(&self.fields), block);
        match &part.piece {
            Some(Piece::Text(text)) => *out.text_len += text.len(),
            _ => self.text_start = *out.text_len,
        }
        out.response.push(part)
    }

    /// Annotations become the reply's citations, and are not sent back.
    fn annotate(&self, holder: &mut Object, out: &mut Output<'_>) {
        let annotations = remove(holder, "annotations");
        citations::read_annotations(&annotations, self.text_start, &mut out.response.sources);
    }
}

/// `streamed` arguments replace those of the step's start, which are then a placeholder.
fn take_call(step: &mut Object, streamed: &str, response: &mut Response) -> Option<ToolCall> {
    let args = match remove(step, "arguments") {
        _ if !streamed.trim().is_empty() => response.read_arguments(streamed)?,
        Value::Null => Object::new().into(),
        args => args,
    };
    let name = text(&remove(step, "name"))?;
    let id = step.get("id").and_then(text).unwrap_or_default();
    let is_usable = args.is_object() && !json::is_deeper_than(&args, json::MAX_DEPTH);
    is_usable.then_some(ToolCall { id, name, args })
}

pub(super) fn into_object(value: Value) -> Result<Object, Fault> {
    match value {
        Value::Object(object) if !type_of(&object).is_empty() => Ok(object),
        _ => Err(Fault::unreadable("a step or a piece of one has no type")),
    }
}
