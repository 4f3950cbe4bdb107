//! Gets one reply from the model, over as many requests as that takes.

use std::{mem, time::Duration};

use futures_util::FutureExt;

use super::{
    driver::{Gemini, TurnSettings},
    fault::{Cause, Fault},
    hop,
    repair::{Repair, Suspects},
    request::Request,
    response::Response,
};
use crate::{
    Error, ErrorKind, Result, StepKind, ToolCall, Usage,
    history::{
        context::Keep,
        entry::{Entry, EntryId, Piece, Reply},
    },
    host::millis,
    session::turn::ActiveTurn,
};

/// Far more than the largest output of any model needs.
const MAX_CONTINUATIONS: u32 = 100;

pub(super) struct ModelCall<'a> {
    gemini: &'a Gemini,
    turn: &'a ActiveTurn,
    settings: &'a mut TurnSettings,
    /// What the requests so far have added up to.
    reply: Response,
    /// Set while a long reply is being continued.
    continuation: Option<String>,
    /// Where the log ended at the request that is continued. A late result may have come since.
    horizon: EntryId,
    attempt: u32,
    passing_faults: u32,
    has_changed_level: bool,
    trial: Trial,
}

/// The repairs being tried, one for each kind of fault that the API has raised.
#[derive(Default)]
struct Trial {
    /// Those for earlier faults, which the API has moved on from.
    kept: Repair,
    current: Repair,
    /// What `current` is for.
    complaint: Option<(Cause, Option<Error>)>,
    tried: Vec<Repair>,
}

impl Trial {
    /// Moves on to the first of `repairs` that has not been tried, and gives its notice.
    fn advance(&mut self, fault: &Fault, repairs: Vec<Repair>) -> Option<String> {
        let next = repairs.into_iter().find(|repair| !self.tried.contains(repair))?;
        // The API names one missing file at a time, so each is a fault of its own.
        let complaint =
            (fault.cause, (fault.cause == Cause::FileGone).then(|| fault.error.clone()));
        if self.complaint.replace(complaint.clone()) != Some(complaint) {
            self.kept = mem::take(&mut self.current);
        }
        self.tried.push(next.clone());
        let notice = next.notice.clone();
        self.current = next.after(&self.kept);
        Some(notice)
    }
}

impl<'a> ModelCall<'a> {
    pub fn new(gemini: &'a Gemini, turn: &'a ActiveTurn, settings: &'a mut TurnSettings) -> Self {
        let (reply, trial) = Default::default();
        Self {
            gemini,
            turn,
            settings,
            reply,
            continuation: None,
            horizon: 0,
            attempt: 1,
            passing_faults: 0,
            has_changed_level: false,
            trial,
        }
    }

    /// Streams the reply and logs it, or as much of it as came. Gives the calls that it asks for.
    pub async fn run(mut self) -> Result<Vec<ToolCall>> {
        let ending = self.converse().await;
        let journal = &self.turn.session.journal;
        let mut reply = self.reply.reply;
        self.turn.add_usage(self.reply.usage.unwrap_or_default());

        if ending.is_ok() || !reply.parts.is_empty() {
            journal.update(|_| (self.trial.current.entry(), ()));
        }
        if ending.is_err() {
            // Its calls must not run, and half of a server-side exchange cannot be sent back.
            reply.parts.retain(|part| {
                matches!(part.piece, Some(Piece::Text(_) | Piece::Thought(_) | Piece::Media(_)))
            });
        }
        if reply.parts.is_empty() {
            return ending.map(|()| Vec::new());
        }
        reply.api = Some(self.gemini.generation.api.codec().tag().into());
        reply.usage = self.reply.usage;
        reply.citations = self.reply.sources.citations(&reply.text());
        name_calls(&mut reply, self.turn);

        let calls: Vec<_> = reply.calls().cloned().collect();
        let citations = reply.citations.clone();
        journal.record(Entry::Reply(reply));
        let steps = citations.map(StepKind::Citations).into_iter();
        steps
            .chain(calls.iter().cloned().map(StepKind::ToolCall))
            .for_each(|step| self.turn.session.emit(step));
        ending.map(|()| calls)
    }

    async fn converse(&mut self) -> Result<()> {
        let mut continuations = 0;
        loop {
            self.turn.brief();
            self.turn.flush().await?;
            let (hop, sent) = self.request().await;
            match sent.and_then(|()| hop.ending(self.reply.reply.has_substance())) {
                Ok(token) => {
                    self.reply.join(hop);
                    self.reply.check_limits().map_err(|fault| fault.error)?;
                    self.continuation = token;
                    continuations += 1;
                }
                // Text that the user has seen cannot be taken back, so there is no second try.
                Err(fault) if hop.has_answer() || fault.cause == Cause::Final => {
                    self.reply.join(hop);
                    return Err(fault.error);
                }
                Err(fault) => {
                    self.turn
                        .add_usage(Usage { context_tokens: 0, ..hop.usage.unwrap_or_default() });
                    // Boxed, since most turns have no use for its code or its room.
                    self.recover(fault, hop.has_streamed()).boxed().await?;
                    continue;
                }
            }
            if self.continuation.is_none() {
                return Ok(());
            } else if continuations > MAX_CONTINUATIONS {
                return Err(
                    ErrorKind::Truncated.because("the reply did not end after 100 continuations")
                );
            }
            // Nothing ticks between requests, and the next may be a long backoff away.
            self.turn.session.journal.checkpoint();
        }
    }

    async fn request(&mut self) -> (Response, Result<(), Fault>) {
        let session = &self.turn.session;
        let request = Request {
            generation: &self.gemini.generation,
            model: &self.settings.model,
            tools: &session.setup.gate.tools,
            thinking: self.settings.thinking,
            continuation: self.continuation.as_deref(),
        };
        let body = session.journal.read(|history| {
            if self.continuation.is_none() {
                self.horizon = history.entries;
            }
            request.body(history, self.horizon, &self.trial.current.edits)
        });
        hop::run(self.turn, &self.gemini.endpoint, &request, body).await
    }

    /// Prepares another attempt after `fault`, or gives the error to end with.
    async fn recover(&mut self, fault: Fault, has_streamed: bool) -> Result<()> {
        let session = &self.turn.session;
        let host = &session.setup.host;
        let (delay, reason) = match fault.cause {
            Cause::Passing(asked) => {
                self.passing_faults += 1;
                let retry = &self.gemini.generation.retry;
                (
                    retry.delay(&fault, asked, self.passing_faults, host.random())?,
                    fault.error.to_string(),
                )
            }
            // A continuation has to repeat its request unchanged.
            _ if self.continuation.is_some() => return Err(fault.error),
            Cause::ThinkingLevel => (Duration::ZERO, self.change_level().ok_or(fault.error)?),
            _ => (Duration::ZERO, self.repair(fault).await?),
        };

        self.attempt += 1;
        let withdrawn = has_streamed && self.continuation.is_none();
        if withdrawn {
            session.journal.withdraw_draft();
        }
        session.emit(StepKind::Retry {
            attempt: self.attempt,
            delay_ms: millis(delay),
            reason,
            withdrawn,
        });
        self.turn.until_cancelled(host.runtime.sleep(delay)).await
    }

    fn change_level(&mut self) -> Option<String> {
        let level =
            self.settings.thinking.filter(|_| !mem::replace(&mut self.has_changed_level, true))?;
        self.settings.thinking = Some(level.fallback());
        Some(format!("the model has no thinking level {level}, so {} is used", level.fallback()))
    }

    /// Changes the context so that the API may take it, and says how.
    async fn repair(&mut self, fault: Fault) -> Result<String> {
        let journal = &self.turn.session.journal;
        let repairs = journal.read(|history| Suspects::of(history).repairs(&fault));
        if let Some(notice) = self.trial.advance(&fault, repairs) {
            return Ok(notice);
        }
        if matches!(fault.cause, Cause::TooManyTokens | Cause::TooManyBytes) {
            // The usual share first. Each later compaction leaves at most half of what there was.
            let keep = self.gemini.generation.compaction.keep();
            let tokens =
                journal.read(|history| crate::history::context::tokens(&history.context()));
            let keep = Keep { tokens: keep.tokens.min(tokens / 4), ..keep };
            if self.gemini.compact_in_turn(self.turn, self.settings, keep).await? {
                return Ok("the context was too large, so older turns were summarised".into());
            }
            // A later summary may well succeed, so nothing is given up for good.
            if let Some(error) = self.settings.summary_error.clone().filter(is_outage) {
                return Err(error);
            }
            let repairs = journal.read(|history| Suspects::of(history).last_resorts());
            if let Some(notice) = self.trial.advance(&fault, repairs) {
                return Ok(notice);
            }
        }
        journal.update(|history| (Suspects::of(history).blame(fault.cause).entry(), ()));
        Err(fault.error)
    }
}

/// Whether `error` says nothing about what was sent.
fn is_outage(error: &Error) -> bool {
    use ErrorKind::{Auth, Model, Network, Quota, RateLimit, Server, Timeout};
    matches!(error.kind(), Auth | Model | Network | Quota | RateLimit | Server | Timeout)
}

/// Gives each call an id that no other call of the conversation has: the API's, if that will do.
fn name_calls(reply: &mut Reply, turn: &ActiveTurn) {
    let mut taken = Vec::new();
    for part in &mut reply.parts {
        let Some(Piece::Call(call)) = &mut part.piece else { continue };
        let is_known = turn.session.journal.read(|history| history.knows_call(&call.id));
        if call.id.is_empty() || is_known || taken.contains(&call.id) {
            call.id = turn.session.setup.host.call_id();
        }
        taken.push(call.id.clone());
    }
}
