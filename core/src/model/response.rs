//! Builds a reply from the events of one response, and says how it ended.

use std::mem;

use serde_json::Value;

use super::{
    exchange::Listener,
    fault::Fault,
    provider::{Provider, Reader},
    screen::Screen,
    sources::Sources,
};
use crate::{
    ErrorKind, StepKind, ToolCall, Usage,
    history::entry::{Piece, Reply, ReplyPart},
    session::subscribers::MERGE_FROM,
    types::schema::numbers::Rounded,
    util::json::{self, Document, Series, Tree, footprint},
};

/// Calls are capped, since each is searched for among the others of its reply.
pub(crate) const MAX_CALLS: usize = 1_000;
/// The cap on text and thoughts. It is several times what any model can write, so only a loop gets
/// there.
const MAX_TEXT_BYTES: usize = 16 << 20;
/// How much is kept of a reply that is over a limit. The whole would crowd out the rest of the
/// conversation.
const KEPT_OF_A_RUNAWAY: usize = 32 << 10;

pub(crate) struct Decoder {
    reader: Box<dyn Reader>,
    events: Series,
    pub response: Response,
}

impl Decoder {
    pub fn new(provider: &dyn Provider) -> Self {
        Self { reader: provider.reader(), events: Series::default(), response: Response::default() }
    }

    /// Takes one event, and adds the steps in it to the response's. Calls wait for the end of the reply.
    pub fn read(&mut self, json: &[u8]) -> Result<(), Fault> {
        let parsed = self.events.parse(json).map_err(|error| Fault::unreadable(error.cause()))?;
        let mut read = |event: Tree| {
            if !event.is_object() {
                return Err(Fault::unreadable("it is not an object"));
            }
            self.reader.read(event, &mut self.response)
        };
        let root = parsed.root();
        if root.is_array() { root.items().try_for_each(read) } else { read(root) }?;
        self.events.reuse(parsed);
        Ok(())
    }
}

impl Listener for Decoder {
    fn event(&mut self, json: &[u8]) -> Result<(), Fault> {
        self.response.steps.clear();
        self.read(json)
    }

    fn progress(&self) -> u64 {
        self.response.progress()
    }
}

/// Why the model stopped.
pub(crate) enum Finish {
    Done,
    /// The model goes on when it is asked to.
    Paused,
    Early(Fault),
}

/// How a response that met no fault came out.
#[derive(PartialEq)]
pub(crate) enum Ending {
    Whole,
    Paused,
}

/// What the events so far have added up to.
#[derive(Default)]
pub(crate) struct Response {
    pub reply: Reply,
    /// The last count. Those before it are running totals.
    pub usage: Option<Usage>,
    pub sources: Sources,
    /// The last finish reason, since more parts can follow an earlier one.
    pub finish: Option<Finish>,
    /// The token with which a paused reply goes on. Without one, the reply itself is sent back.
    pub continuation: Option<String>,
    /// How likely each token was, if that was asked for.
    pub logprobs: Vec<Value>,
    /// What is wrong with it, whatever the finish reason says.
    pub flaw: Option<Fault>,
    pub screen: Screen,
    /// Whether a call in it is unfinished, or cannot be read.
    pub is_malformed: bool,
    pub rounded: Rounded,
    /// What is to be shown, and has not been taken yet.
    pub steps: Vec<StepKind>,
    /// The [`footprint`] of all that was taken from the events.
    size: u64,
    text_size: usize,
    /// Where among the parts the text belongs that the screen holds.
    held_at: usize,
}

impl Response {
    /// A copy of a piece of an event, which counts towards the reply's size.
    pub fn keep(&mut self, piece: Tree) -> Result<Value, Fault> {
        self.rounded.extend(piece.rounded());
        let piece = json::owned(piece);
        self.grow(footprint::of_value(&piece)).map(|()| piece)
    }

    /// Reads a call's arguments that came as text.
    pub fn read_arguments(&mut self, text: &str) -> Option<Value> {
        if footprint::is_too_large(text.as_bytes()) {
            return None;
        }
        let args = Document::parse(text.as_bytes()).ok()?;
        self.rounded.extend(args.root().rounded());
        json::read_tree(args.root()).ok()
    }

    /// Counts `size` more, before that much is kept.
    pub fn grow(&mut self, size: u64) -> Result<(), Fault> {
        self.size += size;
        if self.is_runaway() { Err(self.too_large()) } else { Ok(()) }
    }

    fn is_runaway(&self) -> bool {
        self.size > footprint::MAX || self.text_size > MAX_TEXT_BYTES
    }

    #[inline(never)]
    fn too_large(&self) -> Fault {
        let limit = if self.size > footprint::MAX { "128 MiB" } else { "16 MiB of text" };
        too_large(&format!("is over the limit of {limit}, so only its start is kept"))
    }

    /// See [`Listener::progress`](super::exchange::Listener::progress).
    pub fn progress(&self) -> u64 {
        let tokens = self.usage.map_or(0, |usage| usage.total_tokens);
        self.size.wrapping_add(tokens).wrapping_add(self.finish.is_some().into())
    }

    /// Checks the limits on a reply that one or more responses have been joined into.
    pub fn check_limits(&mut self) -> Result<(), Fault> {
        if self.reply.calls().count() > MAX_CALLS {
            return Err(Fault::too_many_calls());
        }
        self.grow(0)
    }

    /// Adds a part to the reply, and shows it.
    pub fn push(&mut self, mut part: ReplyPart) -> Result<(), Fault> {
        if let Some(Piece::Text(text) | Piece::Thought(text)) = &part.piece {
            self.text_size += text.len();
            self.grow(0)?;
        }
        if let Some(Piece::Text(text)) = &mut part.piece
            && let Some(shown) = self.screen.alter(text)?
        {
            if !text.is_empty() {
                self.held_at = self.reply.parts.len() + usize::from(!shown.is_empty());
            }
            *text = shown;
        }
        match &part.piece {
            Some(Piece::Text(text)) if !text.is_empty() => {
                self.steps.push(StepKind::Text { text: text.clone() })
            }
            Some(Piece::Thought(text)) if !text.is_empty() => {
                self.steps.push(StepKind::Thought { text: text.clone() })
            }
            Some(Piece::Media(media)) => self.steps.push(StepKind::Media(media.clone())),
            Some(_) => {}
            None => self.steps.push(StepKind::Other { data: part.provider.clone().into() }),
        }
        self.reply.push(part);
        Ok(())
    }

    /// The same for bare text, which is nearly every part.
    pub fn push_text(&mut self, text: &str) -> Result<(), Fault> {
        self.text_size += text.len();
        self.grow(footprint::of_text(text))?;
        let altered = self.screen.alter(text)?;
        self.show(altered.as_deref().unwrap_or(text));
        self.held_at = self.reply.parts.len();
        Ok(())
    }

    fn show(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.reply.push_text(text);
        // No reader would get these apart, and each step costs more than its text.
        match self.steps.get_mut(MERGE_FROM..) {
            Some([.., StepKind::Text { text: last }]) => last.push_str(text),
            _ => self.steps.push(StepKind::Text { text: text.into() }),
        }
    }

    /// Shows any harmless text that the screen still holds, once no more is to come.
    pub fn close(&mut self) {
        let (rest, flaw) = self.screen.close(self.finish.is_some());
        let is_call = |part: &ReplyPart| matches!(part.piece, Some(Piece::Call(_)));
        let first_call = self.reply.parts.iter().position(is_call);
        if first_call.is_none() && matches!(self.finish, Some(Finish::Done | Finish::Paused)) {
            self.flaw = self.flaw.take().or(flaw);
        }
        // Nothing may come between the calls and their results.
        let end = first_call.unwrap_or(self.reply.parts.len());
        let later = self.reply.parts.split_off(self.held_at.min(end));
        self.show(&rest);
        self.reply.parts.extend(later);
    }

    /// Drops what cannot stand in a reply that never finished: its calls must not run, and half of
    /// a server-side exchange cannot be sent back.
    pub fn keep_only_shown(&mut self) {
        let mut room = if self.is_runaway() { KEPT_OF_A_RUNAWAY } else { usize::MAX };
        self.reply.parts.retain_mut(|part| {
            let size = match &mut part.piece {
                _ if room == 0 => return false,
                Some(Piece::Text(text) | Piece::Thought(text)) if text.len() > room => {
                    *text = text[..json::floor_boundary(text, mem::take(&mut room))].into();
                    return true;
                }
                Some(Piece::Text(text) | Piece::Thought(text)) => text.len() + 1,
                Some(Piece::Media(media)) if media.size() <= room => media.size() + 1,
                _ => return false,
            };
            room = room.saturating_sub(size);
            true
        });
    }

    /// Notes the model that answers and the token to go on with, if they are given.
    pub fn note(&mut self, model: Tree, continuation: Tree) {
        self.note_model(model);
        update(&mut self.continuation, continuation);
    }

    pub fn note_model(&mut self, model: Tree) {
        update(&mut self.reply.model, model);
    }

    /// Adds a piece of a thought, and shows it.
    pub fn push_thought(&mut self, text: &str) -> Result<(), Fault> {
        self.grow(footprint::of_text(text))?;
        self.push(Piece::Thought(text.into()).into())
    }

    /// Adds a call whose `arguments` came as text, under the `id` that the API gave it, if any.
    pub fn push_call(&mut self, id: &str, name: &str, arguments: &str) {
        let arguments = if matches!(arguments.trim(), "" | "null") { "{}" } else { arguments };
        let args = self.read_arguments(arguments);
        match args.filter(|args| args.is_object() && !json::is_deeper_than(args, json::MAX_DEPTH)) {
            Some(args) if !name.is_empty() => {
                let call = ToolCall { id: id.into(), name: name.into(), args };
                let provider = json::object([("id", id.into())]);
                self.reply.push(ReplyPart { piece: Some(Piece::Call(call)), provider });
            }
            _ => self.is_malformed = true,
        }
    }

    /// Takes the API's `counts`, given its names for prompt, cached, output, thought and all tokens.
    pub fn count(&mut self, counts: Tree, names: [&str; 5]) {
        let count = |index: usize| counts.get(names[index]).as_u64().unwrap_or(0);
        let prompt_tokens = count(0);
        let usage = Usage {
            prompt_tokens,
            cached_tokens: count(1),
            output_tokens: count(2),
            thought_tokens: count(3),
            total_tokens: count(4),
            context_tokens: prompt_tokens,
        };
        // Some servers put metadata without counts on every event but the last.
        if usage != Usage::default() {
            self.usage = Some(usage);
        }
    }

    /// Whether the user has been given some of the answer.
    pub fn has_answer(&self) -> bool {
        self.reply.pieces().any(|piece| match piece {
            Piece::Text(text) => !text.trim().is_empty(),
            Piece::Media(media) => !media.is_thought(),
            Piece::Thought(_) | Piece::Call(_) => false,
        })
    }

    pub fn has_streamed(&self) -> bool {
        self.reply.parts.iter().any(|part| match &part.piece {
            Some(Piece::Text(text) | Piece::Thought(text)) => !text.is_empty(),
            Some(Piece::Call(_)) => false,
            Some(Piece::Media(_)) | None => true,
        })
    }

    /// How a response that was read to its end came out. `continues_answer` says that earlier
    /// responses already hold some of the reply.
    pub fn ending(&self, continues_answer: bool) -> Result<Ending, Fault> {
        match (&self.flaw, &self.finish) {
            (Some(fault), _) | (_, Some(Finish::Early(fault))) => Err(fault.clone()),
            (_, None) => Err(Fault::cut_short()),
            _ if self.is_malformed => Err(Fault::malformed("a tool call cannot be read")),
            (_, Some(Finish::Paused)) => Ok(Ending::Paused),
            _ if continues_answer || self.reply.has_substance() => Ok(Ending::Whole),
            _ => {
                Err(Fault::bad_reply("the model's reply was empty; try again, or rephrase".into()))
            }
        }
    }

    /// Adds the response that continues this one.
    pub fn join(&mut self, next: Self) {
        self.size += next.size;
        self.text_size += next.text_size;
        self.rounded.extend(next.rounded);
        self.sources.join(next.sources, self.reply.text().len(), next.screen.repeated);
        next.reply.parts.into_iter().for_each(|part| self.reply.push(part));
        self.reply.model = next.reply.model.or(self.reply.model.take());
        match (&mut self.usage, next.usage) {
            // Only the first request's prompt is the context: later ones count the output too.
            (Some(usage), Some(more)) => *usage += Usage { context_tokens: 0, ..more },
            (usage, more) => *usage = usage.or(more),
        }
    }
}

fn update(known: &mut Option<String>, given: Tree) {
    if let Some(new) = given.as_str().filter(|new| !new.is_empty() && known.as_deref() != Some(new))
    {
        *known = Some(new.to_owned());
    }
}

fn too_large(problem: &str) -> Fault {
    ErrorKind::Limit.because(format!("the reply {problem}; ask for less at a time")).into()
}
