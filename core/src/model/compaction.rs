//! Summarises older turns, so that a conversation can outgrow the model's context.

use super::{
    fault::{Cause, Fault},
    recovery::is_outage,
    request::Request,
    settings::Generation,
    turn_loop::TurnLoop,
};
use crate::{
    ErrorKind, Media, Purpose, Result, Usage,
    history::{
        context::text_tokens,
        cut::{Files, Keep, Plan, narrate},
        entry::{Entry, Summary},
    },
    host::Host,
    session::{Session, turn::ActiveTurn},
    util::json::{clip, floor_boundary},
};

const INSTRUCTION: &str = include_str!("compaction_prompt.txt");
/// A small model answers what it read last.
const REMINDER: &str = "Now write the summary. State every name and fact that the user gave.";
const DEFAULT_THRESHOLD: u64 = 128_000;
/// About 200,000 tokens, which most models take. Pieces shrink if one does not.
const PIECE_BYTES: usize = 800_000;
const MIN_PIECE_BYTES: usize = 500;

/// When older turns are summarised for the model. The transcript always keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Compaction {
    pub(crate) threshold: Option<u64>,
    pub(crate) keep_turns: usize,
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

    /// Sets the size of the context, in tokens, past which it is compacted. Attachments do not
    /// count: they stay for as long as the model has room for them.
    pub fn threshold(self, tokens: u64) -> Self {
        Self { threshold: Some(tokens), ..self }
    }

    /// Sets how many of the newest turns may stay verbatim: 4 by default. Fewer stay if they are
    /// over half of the turns, or over a quarter of the threshold.
    pub fn keep_turns(self, keep_turns: usize) -> Self {
        Self { keep_turns, ..self }
    }

    /// These settings, with a threshold of at most `tokens`.
    pub(crate) fn within(self, tokens: u64) -> Self {
        Self { threshold: self.threshold.map(|threshold| threshold.min(tokens.max(1))), ..self }
    }

    pub(crate) fn keep(&self) -> Keep {
        let tokens = self.threshold.unwrap_or(DEFAULT_THRESHOLD) / 4;
        Keep { turns: self.keep_turns, tokens, files: Files::All }
    }
}

impl Default for Compaction {
    fn default() -> Self {
        Self::new()
    }
}

impl TurnLoop {
    /// Summarises all but what `keep` allows, and says whether there was anything to summarise.
    pub(crate) async fn summarise(
        &self,
        session: &Session,
        turn: Option<&ActiveTurn>,
        model: &str,
        keep: Keep,
    ) -> Result<bool> {
        let (journal, host) = (&session.journal, &session.setup.host);
        let epoch = journal.epoch();
        let Some(plan) = journal.read(|history| history.plan(keep)) else { return Ok(false) };
        let Plan { cut, previous, text: mut older, kept, files } = plan;

        let mut summariser = Summariser {
            turn_loop: self,
            turn,
            host,
            model,
            text: previous,
            usage: Usage::default(),
        };
        let (mut read, mut unread, mut binary) = (Vec::new(), Vec::new(), Vec::new());
        for file in &files {
            match file.text() {
                Some(text) => {
                    narrate(&mut older, "file", &format!("{}:\n{text}", file.label()));
                    read.push(file.label().to_owned());
                }
                None => binary.push(file),
            }
        }
        summariser.read_text(&older).await?;
        for file in binary {
            let was_read = summariser.read_file(file).await?;
            if was_read { &mut read } else { &mut unread }.push(file.label().to_owned());
        }

        let Summariser { text, usage, .. } = summariser;
        let (usage, notice) = (Usage { context_tokens: 0, ..usage }, notice(&read, &unread));
        let has_text = !text.is_empty();
        let summary = Summary { text, cut, usage, kept, files: Vec::new(), notice };
        // A clear, rewind or restore meanwhile has made it the summary of another history.
        Ok(has_text && session.log_in_epoch(Some(epoch), Entry::Compaction(summary)))
    }
}

/// Tells the user of what the summariser has `read`, and of what it could not.
fn notice(read: &[String], unread: &[String]) -> Option<String> {
    let sentences = [
        ("To make room, the model now has only a summary of", read),
        ("The summariser could not read these, so the model no longer has them:", unread),
    ];
    let sentences = sentences.iter().filter(|(_, names)| !names.is_empty());
    let sentences: Vec<_> = sentences
        .map(|(start, names)| format!("{start} {}.", clip(&names.join(", "), 2_000)))
        .collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// A summary in the making.
struct Summariser<'a> {
    turn_loop: &'a TurnLoop,
    turn: Option<&'a ActiveTurn>,
    host: &'a Host,
    model: &'a str,
    text: String,
    usage: Usage,
}

impl Summariser<'_> {
    async fn read_text(&mut self, mut rest: &str) -> Result<()> {
        let mut piece_bytes = PIECE_BYTES;
        while !rest.is_empty() {
            let piece = first_piece(rest, piece_bytes);
            match self.merge(piece, None).await {
                Ok(()) => rest = &rest[piece.len()..],
                Err(Fault { cause: Cause::TooManyTokens | Cause::TooManyBytes, .. })
                    if piece.len() > MIN_PIECE_BYTES =>
                {
                    piece_bytes = piece.len() / 2;
                }
                Err(fault) => return Err(fault.error),
            }
        }
        Ok(())
    }

    /// Adds `file` to the summary, and says whether the model could read it. An unreadable file
    /// must not stop every compaction.
    async fn read_file(&mut self, file: &Media) -> Result<bool> {
        if !self.turn_loop.endpoint.provider.takes(file) {
            return Ok(false);
        }
        let mut line = String::new();
        narrate(&mut line, "file", file.label());
        match self.merge(&line, Some(file)).await {
            Err(fault) if is_outage(&fault.error) => Err(fault.error),
            merged => Ok(merged.is_ok()),
        }
    }

    /// Has the model fold `piece`, and the `file` that it names, into the summary.
    async fn merge(&mut self, piece: &str, file: Option<&Media>) -> Result<(), Fault> {
        let (TurnLoop { endpoint, generation: own }, host) = (self.turn_loop, self.host);
        let prompt =
            format!("Summary so far:\n{}\n\nConversation since:\n{piece}\n{REMINDER}", self.text);
        // A conversation that needs looser filters needs them for its summary too.
        let mut extra_body = own.extra_body.clone();
        extra_body.retain(|key, _| key == "safetySettings" || key == "safety_settings");
        let generation =
            Generation { system: Some(INSTRUCTION.into()), extra_body, ..Generation::default() };
        let request = Request::new(&*endpoint.provider, &generation, self.model);
        let mut failures = 0;
        loop {
            let start = host.runtime.now();
            let (response, ending) =
                endpoint.ask(host, &request, request.about(file, &prompt)).await;
            let (usage, took) =
                (response.usage.unwrap_or_default(), host.runtime.now().saturating_sub(start));
            self.usage += usage;
            let error = ending.as_ref().err().map(|fault| &fault.error);
            self.turn
                .inspect(|turn| turn.note_call(Purpose::Summary, self.model, usage, took, error));
            let fault = match ending {
                Ok(()) if !response.reply.text().trim().is_empty() => {
                    self.text = response.reply.text();
                    return Ok(());
                }
                Ok(()) => return Err(ErrorKind::BadReply.because("the summary is empty").into()),
                Err(fault) => fault.for_size(text_tokens(prompt.len())),
            };
            let Cause::Temporary(asked) = fault.cause else { return Err(fault) };
            failures += 1;
            host.runtime.sleep(own.retry.delay(&fault, asked, failures, host.random())?).await;
        }
    }
}

/// Up to `bytes` of `text`, in whole lines if any fit.
fn first_piece(text: &str, bytes: usize) -> &str {
    let piece = &text[..floor_boundary(text, bytes)];
    piece.rfind('\n').map_or(piece, |end| &piece[..=end])
}
