//! Summarises older turns, so that a conversation can outgrow the model's context.

use super::{
    config::Generation,
    driver::Gemini,
    exchange::Listener,
    fault::{Cause, Fault},
    request::Request,
    response::Decoder,
};
use crate::{
    ErrorKind, Result, StepKind, Usage,
    history::{
        context::Keep,
        entry::{Entry, Summary},
    },
    host::Host,
    json::floor_boundary,
    session::Session,
};

const INSTRUCTION: &str = include_str!("compaction_prompt.txt");
const DEFAULT_THRESHOLD: u64 = 128_000;
/// About 200,000 tokens, which every model takes. Pieces shrink if one does not.
const PIECE_BYTES: usize = 800_000;
const MIN_PIECE_BYTES: usize = 500;

/// When older turns are summarised for the model. The transcript always keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Compaction {
    pub(super) threshold: Option<u64>,
    pub(super) keep_turns: usize,
}

impl Compaction {
    /// Compacts when the context passes 128,000 tokens, or when the API says that it is too large.
    pub fn new() -> Self {
        Self { threshold: Some(DEFAULT_THRESHOLD), keep_turns: 4 }
    }

    /// Compacts only when [`compact`](crate::Connection::compact) is called.
    pub fn off() -> Self {
        Self { threshold: None, ..Self::new() }
    }

    /// Sets the size of the context, in tokens, past which it is compacted.
    pub fn threshold(self, tokens: u64) -> Self {
        Self { threshold: Some(tokens), ..self }
    }

    /// Sets how many of the newest turns may stay verbatim: 4 by default. Fewer stay if they are
    /// over half of the turns, or over a quarter of the threshold.
    pub fn keep_turns(self, keep_turns: usize) -> Self {
        Self { keep_turns, ..self }
    }

    pub(super) fn keep(&self) -> Keep {
        Keep { turns: self.keep_turns, tokens: self.threshold.unwrap_or(DEFAULT_THRESHOLD) / 4 }
    }
}

impl Default for Compaction {
    fn default() -> Self {
        Self::new()
    }
}

impl Gemini {
    /// Summarises all but what `keep` allows, and says whether there was anything to summarise.
    pub(super) async fn summarise(
        &self,
        session: &Session,
        model: &str,
        keep: Keep,
    ) -> Result<bool> {
        let (journal, host) = (&session.journal, &session.setup.host);
        let epoch = journal.epoch();
        let plan =
            journal.read(|history| history.cut(keep).map(|cut| (cut, history.before_cut(cut))));
        let Some((cut, (mut text, older))) = plan else { return Ok(false) };

        let (mut rest, mut piece_bytes, mut usage) =
            (older.as_str(), PIECE_BYTES, Usage::default());
        while !rest.is_empty() {
            let piece = first_piece(rest, piece_bytes);
            match self.merge(host, model, &text, piece, &mut usage).await {
                Ok(merged) => (text, rest) = (merged, &rest[piece.len()..]),
                Err(fault)
                    if fault.error.kind() == ErrorKind::ContextTooLarge
                        && piece.len() > MIN_PIECE_BYTES =>
                {
                    piece_bytes = piece.len() / 2;
                }
                Err(fault) => return Err(fault.error),
            }
        }

        let summary =
            Summary { text: text.clone(), cut, usage: Usage { context_tokens: 0, ..usage } };
        // A clear, rewind or restore meanwhile has made it the summary of another history.
        let is_current =
            !text.is_empty() && journal.record_in_epoch(epoch, Entry::Compaction(summary));
        if is_current {
            session.emit(StepKind::Compaction { summary: text });
        }
        Ok(is_current)
    }

    /// Has the model fold `piece` into `summary`.
    async fn merge(
        &self,
        host: &Host,
        model: &str,
        summary: &str,
        piece: &str,
        usage: &mut Usage,
    ) -> Result<String, Fault> {
        let prompt = format!("Summary so far:\n{summary}\n\nConversation since:\n{piece}");
        // A conversation that needs looser filters needs them for its summary too.
        let mut extra_body = self.generation.extra_body.clone();
        extra_body.retain(|key, _| key == "safetySettings" || key == "safety_settings");
        let (api, system) = (self.generation.api, Some(INSTRUCTION.into()));
        let generation = Generation { api, system, extra_body, ..Generation::default() };
        let request = Request::new(&generation, model);
        let mut failures = 0;
        loop {
            let mut decoder = Decoder::new(api);
            let body = request.single(&prompt);
            let sent = self.endpoint.post(host, &request.path(), body, &mut decoder).await;
            let response = decoder.response;
            *usage += response.usage.unwrap_or_default();
            let fault = match sent.and_then(|()| response.ending(false)) {
                Ok(None) if !response.reply.text().trim().is_empty() => {
                    return Ok(response.reply.text());
                }
                Ok(_) => {
                    return Err(ErrorKind::BadReply
                        .because("the summary is empty or unfinished")
                        .into());
                }
                Err(fault) => fault,
            };
            let Cause::Passing(asked) = fault.cause else { return Err(fault) };
            failures += 1;
            host.runtime
                .sleep(self.generation.retry.delay(&fault, asked, failures, host.random())?)
                .await;
        }
    }
}

impl Listener for Decoder {
    fn event(&mut self, json: &[u8]) -> Result<(), Fault> {
        self.read(json, &mut drop)
    }
}

/// Up to `bytes` of `text`, in whole lines if any fit.
fn first_piece(text: &str, bytes: usize) -> &str {
    let piece = &text[..floor_boundary(text, bytes)];
    piece.rfind('\n').map_or(piece, |end| &piece[..=end])
}
