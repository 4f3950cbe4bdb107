//! A request: settings that stay byte-identical, then a history that only grows.
//!
//! Gemini's implicit cache matches a prefix, so that shape is what keeps it hitting.

use bytes::Bytes;
use serde_json::Value;

use super::{codec::Codec, config::Generation};
use crate::{
    Media, Part, ThinkingLevel, Tool, ToolCall, ToolStatus,
    history::{
        History,
        context::Sent,
        entry::{Change, Edit, EntryId, Piece, ReplyPart},
        item::{Item, ItemKind, Round, media_placeholder, result_placeholder},
    },
    json::{self, Object},
};

const CLOSING: &[u8] = b"]}";

pub(super) struct Request<'a> {
    pub generation: &'a Generation,
    pub model: &'a str,
    pub tools: &'a [Tool],
    pub thinking: Option<ThinkingLevel>,
    pub continuation: Option<&'a str>,
}

/// A reply and its results, as the model is to read them.
pub(super) struct Replay<'a> {
    pub parts: &'a [ReplyPart],
    /// Whether it goes without its provider data, which is another API's or was rejected.
    pub is_plain: bool,
    pub changes: &'a [Change],
    pub results: Vec<Told<'a>>,
}

/// What the model is told of one call.
pub(super) struct Told<'a> {
    pub call: &'a ToolCall,
    /// The provider data of the call's part.
    pub provider: &'a Object,
    pub is_error: bool,
    pub output: Value,
    pub media: Vec<&'a Media>,
    /// Stands for media that was removed.
    pub note: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// A request without tools, at the configured thinking level.
    pub fn new(generation: &'a Generation, model: &'a str) -> Self {
        Self { generation, model, tools: &[], thinking: generation.thinking, continuation: None }
    }

    pub fn path(&self) -> String {
        self.codec().path(self.model)
    }

    pub fn includes_thoughts(&self) -> bool {
        self.generation.include_thoughts.unwrap_or(self.thinking.is_some())
    }

    /// The body for the context before entry `end`. `trial` holds edits that are not in the
    /// history yet.
    pub fn body(&self, history: &History, end: EntryId, trial: &[Edit]) -> Bytes {
        let is_plain = trial.is_empty() && end == history.entries;
        let sent = self.extend(history.sent.take().filter(|_| is_plain), history, end, trial);
        debug_assert!(sent.body == self.extend(None, history, end, trial).body, "a stale body");
        let body = sent.body.clone();
        history.sent.replace(is_plain.then_some(sent));
        body
    }

    fn extend(&self, sent: Option<Sent>, history: &History, end: EntryId, trial: &[Edit]) -> Sent {
        let opening = self.opening();
        let start = opening.len();
        let (items, mut body) = match sent {
            Some(sent) => (history.context_since(sent.end), reopen(sent, opening)),
            None => (history.context(), opening),
        };
        for item in items.into_iter().filter(|item| item.entry < end) {
            let edits = trial.iter().filter(|edit| edit.entry == item.entry);
            let changes: Vec<_> =
                item.changes.iter().chain(edits.map(|edit| &edit.change)).cloned().collect();
            for element in encode(self.codec(), item, &changes) {
                if body.len() > start {
                    body.push(b',');
                }
                json::write(&mut body, &element);
            }
        }
        body.extend_from_slice(CLOSING);
        Sent { body: body.into(), start, end }
    }

    /// The body for a prompt that stands apart from any history.
    pub fn single(&self, prompt: &str) -> Bytes {
        let codec = self.codec();
        let mut body = self.opening();
        json::write(&mut body, &codec.message(vec![codec.text(prompt)]));
        body.extend_from_slice(CLOSING);
        body.into()
    }

    /// The body up to the history's first element.
    fn opening(&self) -> Vec<u8> {
        let mut head = self.codec().head(self);
        json::merge(&mut head, &self.generation.extra_body);
        head.insert(self.codec().history_field().into(), Value::Array(Vec::new()));
        let mut body = json::to_bytes(&head);
        body.truncate(body.len() - CLOSING.len());
        body
    }

    fn codec(&self) -> &'static dyn Codec {
        self.generation.api.codec()
    }
}

/// An earlier body after this `opening`, ready for more elements.
fn reopen(sent: Sent, opening: Vec<u8>) -> Vec<u8> {
    let mut body = if sent.body[..sent.start] == opening {
        sent.body.into()
    } else {
        [&opening, &sent.body[sent.start..]].concat()
    };
    body.truncate(body.len() - CLOSING.len());
    body
}

/// The elements of the history that `item` becomes.
fn encode(codec: &dyn Codec, item: &Item, changes: &[Change]) -> Vec<Object> {
    match &item.kind {
        _ if changes.contains(&Change::Omit) => Vec::new(),
        ItemKind::User(message) if !message.parts().is_empty() => {
            let parts = message.parts().iter().map(|part| match part {
                Part::Text(text) => codec.text(text),
                Part::Media(media) => media_placeholder(changes, media)
                    .map_or_else(|| codec.media(media), |text| codec.text(text)),
            });
            vec![codec.message(parts.collect())]
        }
        ItemKind::Round(round) => codec.round(Replay {
            parts: &round.reply.parts,
            is_plain: changes.contains(&Change::Plain)
                || round.reply.api.as_deref() != Some(codec.tag()),
            changes,
            results: results(round, changes),
        }),
        _ => item.asides().iter().map(|text| codec.message(vec![codec.text(text)])).collect(),
    }
}

fn results<'a>(round: &'a Round, changes: &'a [Change]) -> Vec<Told<'a>> {
    let calls = round.reply.parts.iter().filter(|part| matches!(part.piece, Some(Piece::Call(_))));
    let mut results = Vec::new();
    for (stored, (call, outcome)) in calls.zip(round.told()) {
        let (output, attached) = match result_placeholder(changes, call) {
            Some(placeholder) => (placeholder.into(), &[][..]),
            // The API reads a `$ref` key anywhere in a result as a reference to an attachment.
            None if json::has_key(&outcome.output, "$ref") => {
                (json::text(&outcome.output).into(), &*outcome.media)
            }
            None => (outcome.output.clone(), &*outcome.media),
        };
        results.push(Told {
            call,
            provider: &stored.provider,
            is_error: outcome.status != ToolStatus::Ok,
            output,
            media: attached.iter().filter(|m| media_placeholder(changes, m).is_none()).collect(),
            note: attached.iter().find_map(|media| media_placeholder(changes, media)),
        });
    }
    results
}
