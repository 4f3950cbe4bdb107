//! A request: settings that stay byte-identical, then a history that only grows.
//!
//! Gemini's implicit cache matches a prefix, so that shape is what keeps it hitting.

use bytes::Bytes;
use serde_json::Value;

use super::{codec::Codec, settings::Generation};
use crate::{
    Media, Part, ThinkingLevel, Tool, ToolCall, ToolStatus,
    history::{
        History,
        context::Sent,
        entry::{Change, Edit, EntryId, Piece, ReplyPart},
        item::{Item, ItemKind, Round, aside, media_placeholder, result_placeholder},
    },
    util::json::{self, Object},
};

const CLOSING: &[u8] = b"]}";
/// The types that every model takes inside a tool's result.
const RESULT_TYPES: [&str; 5] =
    ["image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain"];

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub generation: &'a Generation,
    pub model: &'a str,
    pub tools: &'a [Tool],
    pub thinking: Option<ThinkingLevel>,
    pub continuation: Option<&'a str>,
}

/// A reply and its results, as the model is to read them.
pub(crate) struct Replay<'a> {
    pub parts: &'a [ReplyPart],
    /// Whether it goes without its provider data, which is another API's or was rejected.
    pub is_plain: bool,
    pub changes: &'a [Change],
    pub results: Vec<CallResult<'a>>,
}

/// What the model is told of one call.
pub(crate) struct CallResult<'a> {
    pub call: &'a ToolCall,
    /// The provider data of the call's part.
    pub provider: &'a Object,
    pub is_error: bool,
    pub output: Value,
    pub media: Vec<&'a Media>,
    /// Names its files, and stands for those that were removed.
    pub note: Option<String>,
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
        self.about(None, prompt)
    }

    /// The same with a `file` to read.
    pub fn about(&self, file: Option<&Media>, prompt: &str) -> Bytes {
        let codec = self.codec();
        let parts = file.map(|file| codec.media(file)).into_iter().chain([codec.text(prompt)]);
        close(self.opening(), &[codec.message(parts.collect())])
    }

    /// The body for these `items` of a history, without the rest.
    pub fn only(&self, items: &[&Item]) -> Bytes {
        let elements = items.iter().flat_map(|item| encode(self.codec(), item, &item.changes));
        close(self.opening(), &elements.collect::<Vec<_>>())
    }

    /// `body`, followed by the `parts` of a reply that was cut off and a `note` on it. The note
    /// has to be there, since newer models refuse a request that ends with their own turn.
    pub fn resuming(&self, body: &[u8], parts: &[ReplyPart], note: &str) -> Bytes {
        let codec = self.codec();
        let mut elements =
            codec.round(Replay { parts, is_plain: false, changes: &[], results: Vec::new() });
        elements.push(codec.message(vec![codec.text(note)]));
        close(body[..body.len() - CLOSING.len()].to_vec(), &elements)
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

/// Ends an open `body` with these `elements` of the history.
fn close(mut body: Vec<u8>, elements: &[Object]) -> Bytes {
    for element in elements {
        if !body.ends_with(b"[") {
            body.push(b',');
        }
        json::write(&mut body, element);
    }
    body.extend_from_slice(CLOSING);
    body.into()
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
            let parts = message.parts().iter().flat_map(|part| match part {
                Part::Text(text) => vec![codec.text(text)],
                Part::Media(media) => attach(codec, media, changes),
            });
            vec![codec.message(parts.collect())]
        }
        ItemKind::Round(round) => {
            let (mut results, mut following) = (results(round, changes), Vec::new());
            for told in &mut results {
                let files: Vec<_> = told.media.extract_if(.., |it| !fits_a_result(it)).collect();
                let note = format!("The tool {} returned these files.", told.call.name);
                following.extend(handover(codec, &note, &files, changes));
            }
            let is_plain =
                changes.contains(&Change::Plain) || round.reply.api.as_deref() != Some(codec.tag());
            let replay = Replay { parts: &round.reply.parts, is_plain, changes, results };
            [codec.round(replay), following].into_iter().flatten().collect()
        }
        kind => {
            let asides = item.asides().into_iter();
            let mut messages: Vec<_> =
                asides.map(|text| codec.message(vec![codec.text(&text)])).collect();
            if let ItemKind::Summary(summary) = kind {
                let note = "These files are from the part of the conversation that was summarised.";
                messages.extend(handover(codec, note, &Vec::from_iter(&summary.files), changes));
            }
            messages
        }
    }
}

fn fits_a_result(media: &Media) -> bool {
    media.uri().is_none() && RESULT_TYPES.contains(&media.mime_type())
}

/// A message of `files` that the user is not sending, with a `note` on where they are from.
fn handover(codec: &dyn Codec, note: &str, files: &[&Media], changes: &[Change]) -> Option<Object> {
    let mut parts = vec![codec.text(&aside("Note", note))];
    files.iter().for_each(|file| parts.extend(attach(codec, file, changes)));
    (!files.is_empty()).then(|| codec.message(parts))
}

/// The parts of a message for `media`: its name and itself, or else its placeholder.
fn attach(codec: &dyn Codec, media: &Media, changes: &[Change]) -> Vec<Object> {
    match (media_placeholder(changes, media), heading(media)) {
        (Some(placeholder), _) => vec![codec.text(placeholder)],
        (None, Some(heading)) => vec![codec.text(&heading), codec.media(media)],
        (None, None) => vec![codec.media(media)],
    }
}

/// Neither API has a field for a file's name.
fn heading(media: &Media) -> Option<String> {
    media.name().map(|name| format!("[Attached file: {}]", json::text(name)))
}

fn results<'a>(round: &'a Round, changes: &'a [Change]) -> Vec<CallResult<'a>> {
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
        let media: Vec<_> =
            attached.iter().filter(|media| media_placeholder(changes, media).is_none()).collect();
        let removed = attached.iter().find_map(|media| media_placeholder(changes, media));
        let headings = media.iter().filter_map(|media| heading(media));
        let notes: Vec<_> = headings.chain(removed.map(String::from)).collect();
        results.push(CallResult {
            call,
            provider: &stored.provider,
            is_error: outcome.status != ToolStatus::Ok,
            output,
            media,
            note: (!notes.is_empty()).then(|| notes.join(" ")),
        });
    }
    results
}
