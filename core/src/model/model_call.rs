//! Gets one reply from the model, over as many requests as that takes.

use std::mem;

use futures_util::FutureExt;

use super::{
    fault::{Cause, Clue, Fault},
    leak::LeakWatch,
    recovery::Recovery,
    request::Request,
    response::{Ending, Response},
    resume::Resume,
    screen::Screen,
    streaming,
    turn_loop::{TurnLoop, TurnSettings},
};
use crate::{
    ErrorKind, Result, StepKind, ToolCall, Usage,
    history::entry::{Entry, EntryId, Piece, Reply},
    host::millis,
    session::turn::ActiveTurn,
    types::schema::numbers::Rounded,
};

/// Far more than the largest output of any model needs.
const MAX_CONTINUATIONS: u32 = 100;
/// How often the model may fail to go on with a cut answer, before it is asked for a new one.
const MAX_BAD_SEAMS: u32 = 2;

pub(crate) struct Replying<'a> {
    turn_loop: &'a TurnLoop,
    turn: &'a ActiveTurn,
    /// What the requests so far have added up to.
    reply: Response,
    /// Set while a paused reply is being continued, with the API's token if it gave one.
    continuation: Option<Option<String>>,
    /// Set once the answer has been cut off.
    resume: Option<Resume>,
    /// Where the log ended at the request that is continued. A late result may have come since.
    horizon: EntryId,
    attempt: u32,
    bad_seams: u32,
    recovery: Recovery<'a>,
}

impl<'a> Replying<'a> {
    pub fn new(
        turn_loop: &'a TurnLoop,
        turn: &'a ActiveTurn,
        settings: &'a mut TurnSettings,
    ) -> Self {
        let (reply, continuation, resume, bad_seams) = Default::default();
        let recovery = Recovery::new(turn_loop, turn, settings);
        Self {
            turn_loop,
            turn,
            reply,
            continuation,
            resume,
            horizon: 0,
            attempt: 1,
            bad_seams,
            recovery,
        }
    }

    /// Streams the reply and logs it, or as much of it as came. Gives the calls that it asks for,
    /// and the numbers in them that were rounded.
    pub async fn run(mut self) -> Result<(Vec<ToolCall>, Rounded)> {
        let ending = self.converse().await;
        self.turn.add_usage(self.reply.usage.unwrap_or_default());

        if ending.is_ok() || !self.reply.reply.parts.is_empty() {
            self.recovery.adopt();
        }
        if ending.is_err() {
            self.reply.keep_only_shown();
        }
        let mut reply = self.reply.reply;
        if reply.parts.is_empty() {
            return ending.map(|()| Default::default());
        }
        reply.api = Some(self.turn_loop.endpoint.provider.tag().into());
        reply.usage = self.reply.usage;
        reply.citations = self.reply.sources.citations(&reply.text());
        name_calls(&mut reply, self.turn);

        let calls: Vec<_> = reply.calls().cloned().collect();
        self.turn.session.log(Entry::Reply(reply));
        ending.map(|()| (calls, self.reply.rounded))
    }

    async fn converse(&mut self) -> Result<()> {
        let mut continuations = 0;
        loop {
            self.turn.decider().brief();
            self.turn.flush().await?;
            let (response, sent) = self.request().await;
            match sent.and_then(|()| response.ending(self.reply.reply.has_substance())) {
                Ok(ending) => {
                    let token = response.continuation.clone();
                    self.reply.join(response);
                    self.reply.check_limits().map_err(|fault| fault.error)?;
                    self.continuation = (ending == Ending::Paused).then_some(token);
                    continuations += 1;
                }
                Err(fault) => {
                    self.recover(response, fault).boxed().await?;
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
            // No timer saves the draft between requests, and the next may be a long backoff away.
            self.turn.session.journal.checkpoint();
        }
    }

    async fn request(&mut self) -> (Response, Result<(), Fault>) {
        let continuation = self.continuation.as_ref().and_then(Option::as_deref);
        let request = Request { continuation, ..self.recovery.request() };
        if self.continuation.is_none() {
            self.horizon = self.turn.session.journal.read(|history| history.entries);
        }
        let mut body = request.body(&self.turn.session, self.horizon, &self.recovery.edits());
        let mut seam = None;
        if self.continuation == Some(None) {
            body = request.resuming(&body, &self.reply.reply.parts, None);
        } else if let Some(resume) = &self.resume {
            body = request.resuming(&body, &resume.parts, Some(&resume.note));
            seam = continuation.is_none().then(|| resume.seam());
        }
        let screen = Screen::new(LeakWatch::new(request.tools, &self.turn.prompt.content), seam);
        streaming::run(self.turn, &self.turn_loop.endpoint, &request, body, screen).await
    }

    /// Prepares another attempt after `response` met `fault`, or gives the error to end with.
    async fn recover(&mut self, response: Response, fault: Fault) -> Result<()> {
        let (session, has_streamed) = (&self.turn.session, response.has_streamed());
        // Text that the user has seen cannot be taken back, so the next attempt goes on from it.
        let is_final = fault.cause == Cause::Final && !self.recovery.has_fallback_for(&fault);
        if response.has_answer() && fault.clue != Some(Clue::Void) || is_final {
            let may_be_whole = matches!(response.ending(true), Ok(Ending::Whole))
                && response.reply.calls().next().is_none()
                && fault.error.kind() != ErrorKind::BadReply;
            self.reply.join(response);
            self.reply.keep_only_shown();
            if is_final {
                return Err(fault.of_request(&self.recovery.request()).error);
            }
            self.reply.check_limits().map_err(|fault| fault.error)?;
            let is_json = self.turn_loop.generation.response_schema.is_some();
            self.resume = Some(Resume::new(&self.reply.reply, is_json, may_be_whole));
            self.continuation = None;
            // No timer saves the draft during the wait.
            session.journal.checkpoint();
        } else {
            self.turn.add_usage(Usage { context_tokens: 0, ..response.usage.unwrap_or_default() });
        }

        let is_midway = self.continuation.is_some() || self.resume.is_some();
        let is_bad_seam = fault.clue == Some(Clue::Seam);
        let (delay, reason) = self.recovery.after(fault, is_midway).await?;
        self.attempt += 1;
        let withdrawn = has_streamed && !is_midway || is_bad_seam && self.gives_up_answer();
        if withdrawn {
            session.journal.withdraw_draft();
        }
        session.emit(StepKind::Retry {
            attempt: self.attempt,
            delay_ms: millis(delay),
            reason,
            withdrawn,
        });
        self.turn.until_cancelled(session.setup.host.runtime.sleep(delay)).await
    }

    /// Counts an attempt that did not go on with the cut answer. As the last resort, it drops that
    /// answer, so that the next attempt is for a new one.
    fn gives_up_answer(&mut self) -> bool {
        self.bad_seams += 1;
        if self.bad_seams < MAX_BAD_SEAMS && !self.recovery.is_last_attempt() {
            return false;
        }
        let usage = mem::take(&mut self.reply).usage.unwrap_or_default();
        self.turn.add_usage(Usage { context_tokens: 0, ..usage });
        (self.resume, self.continuation) = (None, None);
        true
    }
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
