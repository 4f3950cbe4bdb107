//! What to do after a request fails: wait, gather evidence, repair the context, or give up.

use std::{mem, time::Duration};

use super::{
    fault::{Cause, Clue, Fault, OVER_QUOTA},
    inquiry::{Finding, Inquiry},
    repair::{Repair, Suspects, Trial},
    request::Request,
    retry::at_least,
    turn_loop::{TurnLoop, TurnSettings},
};
use crate::{
    Error, ErrorKind, Result,
    history::{
        History,
        context::tokens,
        cut::{Files, Keep},
        entry::Edit,
    },
    session::turn::ActiveTurn,
};

/// The wait before the next attempt, and the reason to give for it.
type Next = (Duration, String);

/// Follows the faults of one model call.
pub(crate) struct Recovery<'a> {
    turn_loop: &'a TurnLoop,
    turn: &'a ActiveTurn,
    settings: &'a mut TurnSettings,
    trial: Trial,
    failures: u32,
    has_changed_level: bool,
    has_repeated_refusal: bool,
    /// The kind of error that a control request did not draw. If it comes again, the conversation's
    /// contents are to blame.
    suspected: Option<ErrorKind>,
}

impl<'a> Recovery<'a> {
    pub fn new(
        turn_loop: &'a TurnLoop,
        turn: &'a ActiveTurn,
        settings: &'a mut TurnSettings,
    ) -> Self {
        Self {
            turn_loop,
            turn,
            settings,
            trial: Trial::default(),
            failures: 0,
            has_changed_level: false,
            has_repeated_refusal: false,
            suspected: None,
        }
    }

    /// The settings of the next request.
    pub fn request(&self) -> Request<'_> {
        Request {
            tools: &self.turn.session.setup.gate.tools,
            thinking: self.settings.thinking,
            forbids_thinking: self.settings.forbids_thinking,
            ..Request::new(
                &*self.turn_loop.endpoint.provider,
                &self.turn_loop.generation,
                &self.settings.model,
            )
        }
    }

    /// The edits of the next request that are not in the history.
    pub fn edits(&self) -> Vec<Edit> {
        [&self.settings.edits[..], &self.trial.current.edits].concat()
    }

    /// Keeps the repair on trial, now that the API has taken it.
    pub fn adopt(&mut self) {
        let repair = mem::take(&mut self.trial.current);
        if repair.is_for_one_turn {
            self.settings.edits.extend_from_slice(&repair.edits);
        }
        repair.log(&self.turn.session);
    }

    pub fn is_last_attempt(&self) -> bool {
        self.failures + 1 >= self.turn_loop.generation.retry.attempts
    }

    pub fn has_fallback_for(&self, fault: &Fault) -> bool {
        fault.calls_for_another_model() && !self.settings.fallbacks.is_empty()
    }

    /// Prepares another attempt, or gives the error to end with. Once a reply `is_midway`, the API
    /// has taken its context, which then has to stay as it is.
    pub async fn after(&mut self, fault: Fault, is_midway: bool) -> Result<Next> {
        if self.has_fallback_for(&fault) {
            let last = mem::replace(&mut self.settings.model, self.settings.fallbacks.remove(0));
            let reason =
                format!("{} is used in place of {last}: {}", self.settings.model, fault.error);
            return Ok((Duration::ZERO, reason));
        }
        let size = self.turn.session.journal.read(History::context_tokens);
        let mut fault = fault.of_request(&self.request()).for_size(size);
        if fault.cause == Cause::Media && !self.suspects(|it| it.has_media()) {
            fault.cause = Cause::Unexplained;
        }

        let (retry, asked) = (self.turn_loop.generation.retry, fault.asked_delay());
        let is_suspect = !is_midway
            && retry.allows(asked)
            && (fault.cause == Cause::Unexplained
                || self.suspects(|it| it.could_draw(&fault, size)));
        // The evidence was about a request that another fault is now going to change.
        self.suspected.take_if(|_| !is_suspect && !matches!(fault.cause, Cause::Temporary(_)));
        let is_proven = is_suspect && self.suspected == Some(fault.error.kind());
        match fault.cause {
            Cause::Temporary(_) if !is_proven => {
                let next = self.back_off(&fault);
                // One wait frees a rate limit, so a large file is suspected before all retries are
                // spent.
                let is_due = next.is_err()
                    || self.failures == 2 && self.suspects(|it| it.has_files_over(fault.clue));
                if is_suspect && is_due { self.inquire(&fault).await.unwrap_or(next) } else { next }
            }
            Cause::Unexplained if !is_proven => {
                let is_first = !mem::replace(&mut self.has_repeated_refusal, true);
                match is_first.then(|| self.back_off(&fault)) {
                    Some(Ok(next)) => Ok(next),
                    _ if is_midway => Err(fault.error),
                    _ => self.inquire(&fault).await.unwrap_or(Err(fault.error)),
                }
            }
            _ if is_midway || fault.cause == Cause::Final => Err(fault.error),
            Cause::ThinkingWithTools => {
                match mem::replace(&mut self.settings.forbids_thinking, true) {
                    false => Ok((
                        Duration::ZERO,
                        "this API takes tools only with thinking turned off".into(),
                    )),
                    true => Err(fault.error),
                }
            }
            Cause::ThinkingLevel => Ok((Duration::ZERO, self.change_level().ok_or(fault.error)?)),
            _ => Ok((at_least(asked), self.repair(fault).await?)),
        }
    }

    fn back_off(&mut self, fault: &Fault) -> Result<Next> {
        self.failures += 1;
        let (retry, random) =
            (self.turn_loop.generation.retry, self.turn.session.setup.host.random());
        let delay = retry.delay(fault, fault.asked_delay(), self.failures, random)?;
        Ok((delay, fault.error.to_string()))
    }

    fn inquiry<'b>(&'b self, fault: &'b Fault) -> Inquiry<'b> {
        Inquiry {
            turn: self.turn,
            endpoint: &self.turn_loop.endpoint,
            request: self.request(),
            fault,
        }
    }

    /// Finds out what draws `fault`, and gives what follows from that, if anything does.
    async fn inquire(&mut self, fault: &Fault) -> Option<Result<Next>> {
        let finding = self.turn.until_cancelled(self.inquiry(fault).run()).await;
        Some(Err(match finding.transpose()? {
            Err(cancelled) => cancelled,
            // The fault may just have passed, so the same request gets one more try before any
            // repair.
            Ok(Finding::Context) => {
                self.suspected = Some(fault.error.kind());
                return Some(Ok((at_least(fault.asked_delay()), fault.error.to_string())));
            }
            Ok(Finding::Message) => self.leave_out(self.suspects(|it| it.without_new()), fault),
            Ok(Finding::Tool(name)) => fault.blaming_tool(&name),
            Ok(Finding::Settings) => fault.advising(
                ErrorKind::Config,
                "it refuses even a greeting, so no message is at fault; check the account, any \
                 gateway and the settings",
            ),
        }))
    }

    fn change_level(&mut self) -> Option<String> {
        let level =
            self.settings.thinking.filter(|_| !mem::replace(&mut self.has_changed_level, true))?;
        self.settings.thinking = Some(level.fallback());
        Some(format!("the model has no thinking level {level}, so {} is used", level.fallback()))
    }

    /// Changes the context so that the API may take it, and says how.
    async fn repair(&mut self, fault: Fault) -> Result<String> {
        // No room that is made elsewhere helps a message that is over the limit by itself.
        if fault.cause == Cause::TooManyTokens && self.is_too_large_alone(&fault).await? {
            return Err(self.leave_out(self.suspects(|it| it.without_new()), &fault));
        }
        if let Some(notice) = self
            .trial
            .advance(&fault, self.suspects(|it| it.repairs(&fault, self.request().provider.tag())))
        {
            return Ok(notice);
        }
        if fault.cause == Cause::Unexplained && self.compact(Keep::LEAST).await? {
            return Ok("the API rejected something in older turns, so they were summarised".into());
        }
        if matches!(fault.cause, Cause::TooManyTokens | Cause::TooManyBytes) {
            if self.make_room().await? {
                return Ok("the context was too large, so older turns were summarised".into());
            }
            // A later summary may well succeed, so nothing is given up for good.
            if let Some(error) = self.settings.summary_error.clone().filter(is_outage) {
                return Err(error);
            }
            if let Some(notice) = self.trial.advance(&fault, self.suspects(|it| it.last_resorts()))
            {
                return Ok(notice);
            }
        }
        Err(self.leave_out(self.suspects(|it| it.blame(fault.cause)), &fault))
    }

    async fn is_too_large_alone(&self, fault: &Fault) -> Result<bool> {
        let (size, has_media) = self.suspects(|it| (tokens(&it.new), it.has_new_media()));
        Ok(match fault.clue {
            Some(Clue::Tokens(limit)) if size > limit => true,
            // Only the API can count media. It is not asked after a quota error, since that would
            // use the quota up.
            _ if has_media && fault.error.kind() == ErrorKind::ContextTooLarge => {
                let inquiry = self.inquiry(fault);
                self.turn.until_cancelled(inquiry.refuses_message()).await? == Some(true)
            }
            _ => false,
        })
    }

    /// Compacts a context that is too large. Attachments give way only if the rest is too little.
    async fn make_room(&mut self) -> Result<bool> {
        let (all, estimate, files) = self.turn.session.journal.read(|history| {
            (history.context_tokens(), tokens(&history.context()), history.file_tokens())
        });
        // The usual share first. Each later compaction leaves at most half of what there was.
        let keep = self.turn_loop.generation.compaction.keep();
        let keep = Keep { tokens: keep.tokens.min(estimate / 4), ..keep };
        let is_mostly_files = files > 0 && estimate.saturating_sub(files) < all / 4;
        Ok(!is_mostly_files && self.compact(keep).await?
            || self.compact(Keep { files: Files::Half, ..keep }).await?)
    }

    async fn compact(&mut self, keep: Keep) -> Result<bool> {
        self.turn_loop.compact_in_turn(self.turn, self.settings, keep).await
    }

    /// Logs what is `blamed` for `fault`, and gives the error for the turn.
    fn leave_out(&self, blamed: Repair, fault: &Fault) -> Error {
        let is_blamed = !blamed.edits.is_empty();
        blamed.log(&self.turn.session);
        match (fault.cause, fault.clue) {
            (Cause::Temporary(_), Some(Clue::Tokens(_))) if is_blamed => {
                fault.advising(ErrorKind::Quota, OVER_QUOTA)
            }
            (Cause::Temporary(_) | Cause::Unexplained, _) if is_blamed => fault.advising(
                ErrorKind::Rejected,
                "it takes others but not this one, which is left out from now on; change the \
                 message or its attachments",
            ),
            (Cause::Unexplained, _) => fault.advising(
                ErrorKind::Rejected,
                "it objects to something earlier in the conversation; rewind or clear the history",
            ),
            _ => fault.error.clone(),
        }
    }

    fn suspects<T>(&self, read: impl FnOnce(&Suspects<'_>) -> T) -> T {
        self.turn.session.journal.read(|history| read(&Suspects::of(history)))
    }
}

/// Whether `error` says nothing about what was sent.
pub(crate) fn is_outage(error: &Error) -> bool {
    use ErrorKind::{Auth, Model, Network, Quota, RateLimit, Server, Timeout};
    matches!(error.kind(), Auth | Model | Network | Quota | RateLimit | Server | Timeout)
}
