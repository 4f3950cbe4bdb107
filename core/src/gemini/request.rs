//! A request: settings that stay byte-identical, then a history that only grows.
//!
//! Gemini's implicit cache matches a prefix, so that shape is what keeps it hitting.

use serde_json::Value;

use super::{codec::Codec, config::Generation};
use crate::{
    Media, Part, ThinkingLevel, Tool, ToolCall, ToolStatus,
    history::{
        entry::{Change, Edit, Piece, ReplyPart},
        item::{Item, ItemKind, Round, media_placeholder, result_placeholder},
    },
    json::{self, Object},
};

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

    /// The body for `context`. `trial` holds edits that are not in the history yet.
    #[inline(never)]
    pub fn body(&self, context: &[&Item], trial: &[Edit]) -> Vec<u8> {
        let codec = self.codec();
        let mut body = self.opening();
        // Growing by doubling would copy a long history twice more.
        let known: usize = context.iter().filter_map(|item| item.encoded.get()).map(Vec::len).sum();
        body.reserve(known + known / 16);
        for item in context {
            let mut edits = trial.iter().filter(|edit| edit.entry == item.entry).peekable();
            if edits.peek().is_none() {
                let encoded = item.encoded.get_or_init(|| encode(codec, item, &item.changes));
                body.extend_from_slice(encoded);
            } else {
                let changes: Vec<_> =
                    item.changes.iter().chain(edits.map(|edit| &edit.change)).cloned().collect();
                body.extend(encode(codec, item, &changes));
            }
        }
        body.pop_if(|last| *last == b',');
        body.extend_from_slice(b"]}");
        body
    }

    /// The body for a prompt that stands apart from any history.
    pub fn single(&self, prompt: &str) -> Vec<u8> {
        let codec = self.codec();
        let mut body = self.opening();
        json::write(&mut body, &codec.message(vec![codec.text(prompt)]));
        body.extend_from_slice(b"]}");
        body
    }

    /// The body up to the history's first element.
    fn opening(&self) -> Vec<u8> {
        let mut head = self.codec().head(self);
        json::merge(&mut head, &self.generation.extra_body);
        head.insert(self.codec().history_field().into(), Value::Array(Vec::new()));
        let mut body = json::to_bytes(&head);
        body.truncate(body.len() - b"]}".len());
        body
    }

    fn codec(&self) -> &'static dyn Codec {
        self.generation.api.codec()
    }
}

/// The elements of the history that `item` becomes, each followed by a comma.
fn encode(codec: &dyn Codec, item: &Item, changes: &[Change]) -> Vec<u8> {
    let elements = match &item.kind {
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
    };
    let mut bytes = Vec::new();
    for element in &elements {
        json::write(&mut bytes, element);
        bytes.push(b',');
    }
    bytes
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
