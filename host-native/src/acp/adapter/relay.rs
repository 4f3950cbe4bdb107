//! Passes one turn's events on, from the prompt to the agent's answer.

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use turnkeep_core::backend::PeerTurn;

use super::{Recipe, calls::Calls, cancelled, quirks::Quirks};
use crate::{
    Error, ErrorKind, Media, Result, Usage,
    acp::{
        self, Block, Chunk, Connection, Event, Events, Resource, SessionId, StopReason,
        TurnOutcome, Update, known::KnownAgent, outcome::read_usage,
    },
};

/// How long an agent has to confirm a cancel, and to report on the calls that were running.
pub(super) const CANCEL_GRACE: Duration = Duration::from_secs(2);
/// How long an agent may be silent between reporting a call as running and asking about it.
const QUESTION_WAIT: Duration = Duration::from_secs(2);
/// How long we listen for text that an unknown agent sends just after its answer to the prompt.
const LATE_TEXT_WAIT: Duration = Duration::from_millis(50);

pub(super) struct Relay<'a> {
    pub recipe: &'a Recipe,
    pub connection: &'a Connection,
    pub session: &'a SessionId,
    pub turn: &'a PeerTurn<'a>,
}

impl Relay<'_> {
    /// Sets `is_lost` if the agent did nothing but say that it does not know the session.
    pub async fn run(&self, events: &mut Events, is_lost: &mut bool) -> Result<()> {
        let cancelling = async {
            self.turn.signal().cancelled().await;
            self.cancel();
            sleep(CANCEL_GRACE).await;
        };
        // The cancel goes first: an agent takes a dropped question for a refusal, and goes on.
        let ending = tokio::select! {
            biased;
            () = cancelling => Err(cancelled()),
            ending = self.follow(events, is_lost) => ending,
        };
        match ending {
            Err(error) if error.kind() == ErrorKind::Unasked => Err(error),
            _ if self.turn.signal().is_cancelled() => Err(cancelled()),
            ending => ending,
        }
    }

    async fn follow(&self, events: &mut Events, is_lost: &mut bool) -> Result<()> {
        let mut calls =
            Calls::new(self.turn, KnownAgent::of(self.connection), &self.recipe.setup.cwd);
        let mut questions = FuturesUnordered::new();
        // Why the agent was told to stop, and until when its reports are still recorded.
        let mut breach: Option<(Error, Instant)> = None;
        let mut has_begun = false;
        let ending = loop {
            let deadline = breach.as_ref().map(|(_, deadline)| *deadline);
            let verdict = tokio::select! {
                // A question reaches the gate before the updates that follow it are shown.
                biased;
                Some(answered) = questions.next() => match answered {
                    Ok(()) => continue,
                    Err(error) => break Err(error),
                },
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break Ok(()),
                event = events.next() => match event {
                    Some(Event::Permission(request)) if request.session_id == *self.session => {
                        has_begun = true;
                        questions.push(calls.asked(request).decide(|| self.cancel()));
                        continue;
                    }
                    Some(Event::Update(news)) if news.session_id == *self.session => match news.update {
                        Update::TurnEnded(outcome) => {
                            *is_lost = !has_begun && outcome.as_ref().is_err_and(denies_session);
                            break self.conclude(outcome);
                        }
                        update => {
                            has_begun |= update.is_conversation();
                            self.show(update, news.raw, &mut calls).await
                        }
                    },
                    Some(_) => continue,
                    None => break self.conclude(Err(self.connection.closed().await)),
                },
                () = sleep(QUESTION_WAIT), if calls.awaits_question() => calls.stop_waiting().await,
            };
            if let Err(error) = verdict {
                self.cancel();
                self.turn.stopping();
                breach.get_or_insert((error, Instant::now() + CANCEL_GRACE));
            }
        };
        // The open questions have all been cancelled by now, and only have to log that.
        while questions.next().await.is_some() {}
        if ending.is_ok() && breach.is_none() && KnownAgent::of(self.connection).is_unknown() {
            let _ = timeout(CANCEL_GRACE, self.take_late_text(events)).await;
        }
        // After a cancel, a call that was announced early may just not have got to its question.
        let is_cut_short =
            breach.is_some() || ending.as_ref().is_err_and(|it| it.kind() == ErrorKind::Cancelled);
        let is_unclear = is_cut_short && KnownAgent::of(self.connection).announces_early;
        let left_running = if is_unclear { Ok(()) } else { calls.stop_waiting().await };
        breach.map_or(left_running, |(error, _)| Err(error)).and(ending)
    }

    async fn take_late_text(&self, events: &mut Events) {
        while let Ok(Some(Event::Update(news))) = timeout(LATE_TEXT_WAIT, events.next()).await {
            if let (Update::Message(chunk), true) = (news.update, news.session_id == *self.session)
            {
                self.say(chunk, news.raw, PeerTurn::text);
            }
        }
    }

    async fn show(&self, update: Update, raw: Value, calls: &mut Calls<'_>) -> Result<()> {
        let (turn, modes) = (self.turn, &self.recipe.modes);
        let quirks = Quirks::of(self.connection);
        let usage = &raw["_meta"]["usage"];
        if usage.is_object() && KnownAgent::of(self.connection).counts_in_text {
            turn.usage(read_usage(usage, 0));
        }
        match update {
            Update::Message(chunk) => match quirks.new_mode(&chunk) {
                Some(mode) => {
                    turn.other(raw);
                    modes.check(mode)?;
                }
                None => self.say(chunk, raw, PeerTurn::text),
            },
            Update::Thought(chunk) => match quirks.retry(&chunk) {
                Some((attempt, delay_ms, reason)) => turn.retry(attempt, delay_ms, reason),
                None => self.say(chunk, raw, PeerTurn::thought),
            },
            Update::ToolCall(call) => calls.announced(call).await?,
            Update::ToolCallUpdate(call) => calls.updated(call).await?,
            Update::Plan(entries) => turn.plan(entries),
            Update::Usage { used, .. } => {
                let mut usage = Usage::default();
                usage.context_tokens = used;
                turn.usage(usage);
            }
            // The log already has what the user said.
            Update::User(_) | Update::TurnEnded(_) => {}
            Update::Other(data) => {
                turn.other(data);
                modes.check_session(self.connection, self.session)?;
            }
        }
        Ok(())
    }

    fn say<'t>(&'t self, chunk: Chunk, raw: Value, write: fn(&PeerTurn<'t>, String)) {
        if chunk.reset {
            self.turn.withdraw("the agent starts its reply again".into());
        }
        match chunk.content {
            Block::Text { text } => write(self.turn, text),
            Block::Image { mime_type, data } | Block::Audio { mime_type, data } => {
                self.turn.media(Media::from_base64(mime_type, data));
            }
            Block::Resource {
                resource: Resource { uri, mime_type: Some(mime_type), blob: Some(data), .. },
            } => self.turn.media(Media::from_base64(mime_type, data).named(uri)),
            _ => self.turn.other(raw),
        }
    }

    fn conclude(&self, outcome: acp::Result<TurnOutcome>) -> Result<()> {
        let outcome = outcome.map_err(|error| self.recipe.launcher.explain(error))?;
        if let Some(usage) = outcome.usage {
            self.turn.usage(usage);
        }
        let (kind, problem) = match outcome.stop_reason {
            StopReason::EndTurn | StopReason::Other(_) => return Ok(()),
            StopReason::Cancelled => return Err(cancelled()),
            StopReason::MaxTokens => {
                (ErrorKind::Truncated, "the agent reached its cap on tokens; ask it to go on")
            }
            StopReason::MaxTurnRequests => {
                (ErrorKind::Truncated, "the agent reached its cap on model calls; ask it to go on")
            }
            StopReason::Refusal => {
                (ErrorKind::Blocked, "the agent refused to go on; ask in another way")
            }
        };
        Err(Error::new(kind, problem))
    }

    fn cancel(&self) {
        self.connection.cancel_turn(self.session);
    }
}

/// The protocol has no code for an unknown session, so each agent words it in its own way.
fn denies_session(error: &acp::Error) -> bool {
    const NOT_FOUND: i32 = -32002;
    let acp::Error::Refused { error, .. } = error else { return false };
    let reason = error.reason().to_lowercase();
    let names_it = ["session", "thread", "conversation"].iter().any(|word| reason.contains(word));
    error.kind() == ErrorKind::Protocol && (names_it || error.code == NOT_FOUND)
}
