//! A request: settings that stay byte-identical, then a history that only grows.
//!
//! A provider's cache matches a prefix, so that shape is what keeps it hitting.

use bytes::Bytes;
use serde_json::Value;

use super::{
    body::{Body, CLOSING},
    provider::Provider,
    settings::Generation,
};
use crate::{
    Content, Media, Part, ThinkingLevel, Tool, ToolCall, ToolStatus,
    history::{
        History,
        entry::{Change, Edit, EntryId, Piece, ReplyPart},
        item::{Item, ItemKind, Round, aside, media_placeholder, result_placeholder},
    },
    session::{Sent, Session},
    util::{
        json::{self, Object},
        sync::lock,
    },
};

/// The most that is reserved for a body up front, since the context may be a small part of its
/// history.
const MAX_RESERVED: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub provider: &'a dyn Provider,
    pub generation: &'a Generation,
    pub model: &'a str,
    pub tools: &'a [Tool],
    pub thinking: Option<ThinkingLevel>,
    /// Whether the model is told not to think at all.
    pub forbids_thinking: bool,
    pub wants_logprobs: bool,
    pub continuation: Option<&'a str>,
}

/// A reply and its results, as the model is to read them.
pub(crate) struct Replay<'a> {
    pub parts: &'a [ReplyPart],
    /// The tag of the provider that wrote it, if one did.
    pub origin: Option<&'a str>,
    /// Whether it goes without its provider data, which is another API's or was rejected.
    pub is_plain: bool,
    /// Whether what comes before it has been summarised since it was written.
    pub has_lost_its_past: bool,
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
    pub fn new(provider: &'a dyn Provider, generation: &'a Generation, model: &'a str) -> Self {
        let (tools, forbids_thinking, wants_logprobs, continuation) = Default::default();
        let thinking = generation.thinking;
        Self {
            provider,
            generation,
            model,
            tools,
            thinking,
            forbids_thinking,
            wants_logprobs,
            continuation,
        }
    }

    pub fn path(&self) -> String {
        self.provider.path(self.model)
    }

    pub fn includes_thoughts(&self) -> bool {
        self.generation.include_thoughts.unwrap_or(self.thinking.is_some())
    }

    /// The body for the context before entry `end`. `trial` holds edits that are not in the
    /// history yet.
    pub fn body(&self, session: &Session, end: EntryId, trial: &[Edit]) -> Bytes {
        session.journal.read_epoch(|history, epoch| {
            let is_plain = trial.is_empty() && end == history.entries;
            let mut cache = lock(&session.last_request);
            let is_current = |(made_in, sent): &(u64, Sent)| {
                is_plain && *made_in == epoch && history.has_only_grown_since(sent.end)
            };
            let earlier = cache.take().filter(is_current).map(|(_, sent)| sent);
            let sent = self.extend(earlier, history, end, trial);
            debug_assert!(sent.body == self.extend(None, history, end, trial).body, "a stale body");
            let body = sent.body.clone();
            *cache = is_plain.then_some((epoch, sent));
            body
        })
    }

    fn extend(&self, sent: Option<Sent>, history: &History, end: EntryId, trial: &[Edit]) -> Sent {
        let mut body = self.opening();
        let start = body.bytes.len();
        let items = match sent.filter(|sent| sent.body.len() > sent.start + CLOSING.len()) {
            Some(sent) => {
                let items = history.context_since(sent.end);
                body = body.with_elements_of(sent);
                items
            }
            None => {
                // Growing step by step would copy it again and again.
                body.bytes.reserve(history.size.min(MAX_RESERVED) as usize);
                history.context()
            }
        };
        let summary = items.first().filter(|item| matches!(item.kind, ItemKind::Summary(_)));
        let summarised_at = summary.map_or(0, |item| item.entry);
        for item in items.into_iter().filter(|item| item.entry < end) {
            if trial.is_empty()
                && let Some((is_user, text)) = bare_text(item)
                && let Some(frame) = self.provider.frame(is_user)
            {
                debug_assert!(
                    json::text(&encode(self.provider, item, &[], false))
                        == format!("[{}{}{}]", frame.before, json::text(text), frame.after)
                );
                body.add_framed(frame, text);
                continue;
            }
            let edits = trial.iter().filter(|edit| edit.entry == item.entry);
            let changes: Vec<_> =
                item.changes.iter().chain(edits.map(|edit| &edit.change)).cloned().collect();
            body.add(encode(self.provider, item, &changes, item.entry < summarised_at));
        }
        Sent { last_role: body.last_role.clone(), body: body.close(), start, end }
    }

    /// The body for a prompt that stands apart from any history.
    pub fn single(&self, prompt: &str) -> Bytes {
        self.about(None, prompt)
    }

    /// The same with a `file` to read.
    pub fn about(&self, file: Option<&Media>, prompt: &str) -> Bytes {
        let provider = self.provider;
        let parts =
            file.map(|file| provider.media(file)).into_iter().chain([provider.text(prompt)]);
        let mut body = self.opening();
        body.add([provider.message(parts.collect())]);
        body.close()
    }

    /// The body for these `items` of a history, without the rest.
    pub fn only(&self, items: &[&Item]) -> Bytes {
        let mut body = self.opening();
        body.add(items.iter().flat_map(|item| encode(self.provider, item, &item.changes, true)));
        body.close()
    }

    /// `body`, followed by the `parts` of a reply that has not ended. One that was cut off needs a
    /// `note`, since newer models refuse a request that ends with their own turn.
    pub fn resuming(&self, body: &[u8], parts: &[ReplyPart], note: Option<&str>) -> Bytes {
        let provider = self.provider;
        let (origin, is_plain, has_lost_its_past, changes, results) = Default::default();
        let mut body = Body::new(provider, body.to_vec());
        body.add(provider.round(Replay {
            parts,
            origin,
            is_plain,
            has_lost_its_past,
            changes,
            results,
        }));
        body.add(note.map(|note| provider.message(vec![provider.text(note)])));
        body.close()
    }

    /// The body up to the conversation's first element.
    fn opening(&self) -> Body<'a> {
        let mut head = self.provider.head(self);
        json::merge(&mut head, &self.generation.extra_body);
        let preamble = Vec::from_iter(self.provider.preamble(self));
        head.insert(self.provider.history_field().into(), preamble.into());
        Body::new(self.provider, json::to_bytes(&head))
    }
}

impl CallResult<'_> {
    /// The result for an API that takes only text.
    pub fn text(&self) -> String {
        let output = self.output.as_str().map_or_else(|| json::text(&self.output), String::from);
        Vec::from_iter([output].into_iter().chain(self.note.clone())).join("\n")
    }
}

/// The id under which `call` goes to an API that pairs results with calls. Another provider's id is
/// replaced by nine letters and digits, which suit even the strictest API.
pub(crate) fn wire_id(call: &ToolCall, provider: &Object, is_plain: bool) -> String {
    match provider.get("id").and_then(Value::as_str) {
        Some(id) if !is_plain && id == call.id => id.into(),
        _ => json::digest(&call.id)[7..].into(),
    }
}

/// Whether `item` is the user's, and its text, if that is all there is to it.
fn bare_text(item: &Item) -> Option<(bool, &str)> {
    let (is_user, text) = match &item.kind {
        ItemKind::User(message) => match message.parts() {
            [Part::Text(text)] => (true, text),
            _ => return None,
        },
        ItemKind::Round(round) => match round.reply.parts.as_slice() {
            [ReplyPart { piece: Some(Piece::Text(text)), provider }] if provider.is_empty() => {
                (false, text)
            }
            _ => return None,
        },
        _ => return None,
    };
    (item.changes.is_empty() && !text.trim_start().is_empty()).then_some((is_user, text))
}

/// The elements of the history that `item` becomes.
fn encode(
    provider: &dyn Provider,
    item: &Item,
    changes: &[Change],
    has_lost_its_past: bool,
) -> Vec<Object> {
    // Each kind has a function, so that an engine optimises only those that a history is full of.
    match &item.kind {
        _ if changes.contains(&Change::Omit) => Vec::new(),
        ItemKind::User(message) if !message.parts().is_empty() => {
            vec![encode_message(provider, message, changes)]
        }
        ItemKind::Round(round) => encode_round(provider, round, changes, has_lost_its_past),
        _ => encode_asides(provider, item, changes),
    }
}

#[inline(never)]
fn encode_message(provider: &dyn Provider, message: &Content, changes: &[Change]) -> Object {
    let mut parts = Vec::with_capacity(message.parts().len());
    for part in message.parts() {
        match part {
            Part::Text(text) => parts.push(provider.text(text)),
            Part::Media(media) => parts.extend(attach(provider, media, changes)),
        }
    }
    provider.message(parts)
}

#[inline(never)]
fn encode_round(
    provider: &dyn Provider,
    round: &Round,
    changes: &[Change],
    has_lost_its_past: bool,
) -> Vec<Object> {
    let (mut results, mut following) = (results(round, changes), Vec::new());
    for result in &mut results {
        let files: Vec<_> = result.media.extract_if(.., |it| !provider.fits_a_result(it)).collect();
        let note = format!("The tool {} returned these files.", result.call.name);
        following.extend(handover(provider, &note, &files, changes));
    }
    let origin = round.reply.api.as_deref();
    let is_plain = changes.contains(&Change::Plain) || origin != Some(provider.tag());
    let parts = &round.reply.parts;
    let mut elements =
        provider.round(Replay { parts, origin, is_plain, has_lost_its_past, changes, results });
    elements.append(&mut following);
    elements
}

#[inline(never)]
fn encode_asides(provider: &dyn Provider, item: &Item, changes: &[Change]) -> Vec<Object> {
    let asides = item.asides().into_iter();
    let mut messages: Vec<_> =
        asides.map(|text| provider.message(vec![provider.text(&text)])).collect();
    if let ItemKind::Summary(summary) = &item.kind {
        let note = "These files are from the part of the conversation that was summarised.";
        messages.extend(handover(provider, note, &Vec::from_iter(&summary.files), changes));
    }
    messages
}

/// A message of `files` that the user is not sending, with a `note` on where they are from.
fn handover(
    provider: &dyn Provider,
    note: &str,
    files: &[&Media],
    changes: &[Change],
) -> Option<Object> {
    let mut parts = vec![provider.text(&aside("Note", note))];
    files.iter().for_each(|file| parts.extend(attach(provider, file, changes)));
    (!files.is_empty()).then(|| provider.message(parts))
}

/// The parts of a message for `media`: its name and itself, or else its placeholder.
fn attach(provider: &dyn Provider, media: &Media, changes: &[Change]) -> Vec<Object> {
    match (media_placeholder(changes, media), heading(media)) {
        (Some(placeholder), _) => vec![provider.text(placeholder)],
        // Not a repair, so that it is back when another provider takes over.
        _ if !provider.takes(media) => {
            let label = json::text(media.label());
            vec![
                provider.text(&format!(
                    "[The file {label} is left out: this model cannot be sent it.]"
                )),
            ]
        }
        (None, Some(heading)) => vec![provider.text(&heading), provider.media(media)],
        (None, None) => vec![provider.media(media)],
    }
}

/// A line that names the file, since few APIs have a field for that.
fn heading(media: &Media) -> Option<String> {
    media.name().map(|name| format!("[Attached file: {}]", json::text(name)))
}

#[inline(never)]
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
