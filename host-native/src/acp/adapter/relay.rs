//! Passes one turn's events on, from the prompt to the agent's answer.

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::Value;
use tokio::time::sleep;
use turnkeep_core::backend::PeerTurn;

use super::{Recipe, calls::Calls, cancelled, quirks::Quirks};
use crate::{
    Error, ErrorKind, Media, Result, Usage,
    acp::{
        self, Block, Chunk, Connection, Event, Events, Resource, SessionId, StopReason,
        TurnOutcome, Update,
    },
};

/// How long an agent has to confirm a cancel, and to report on the calls that were running.
pub(super) const CANCEL_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Relay<'a> {
    pub recipe: &'a Recipe,
    pub connection: &'a Connection,
    pub session: &'a SessionId,
    pub turn: &'a PeerTurn<'a>,
}

impl Relay<'_> {
    pub async fn run(&self, events: &mut Events) -> Result<()> {
        let cancelling = async {
            self.turn.signal().cancelled().await;
            self.cancel();
            sleep(CANCEL_GRACE).await;
        };
        // The cancel goes first: an agent takes a dropped question for a refusal, and goes on.
        let ending = tokio::select! {
            biased;
            () = cancelling => Err(cancelled()),
            ending = self.follow(events) => ending,
        };
        if self.turn.signal().is_cancelled() { Err(cancelled()) } else { ending }
    }

    async fn follow(&self, events: &mut Events) -> Result<()> {
        let mut calls = Calls::new(self.turn);
        let mut questions = FuturesUnordered::new();
        let ending = loop {
            let event = tokio::select! {
                // A question reaches the gate before the updates that follow it are shown.
                biased;
                Some(answered) = questions.next() => match answered {
                    Ok(()) => continue,
                    Err(error) => break Err(error),
                },
                event = events.next() => event,
            };
            match event {
                Some(Event::Permission(request)) if request.session_id == *self.session => {
                    questions.push(calls.asked(request).decide(|| self.cancel()));
                }
                Some(Event::Update(news)) if news.session_id == *self.session => {
                    if let Update::TurnEnded(outcome) = news.update {
                        break self.conclude(outcome);
                    }
                    if let Err(error) = self.show(news.update, news.raw, &mut calls).await {
                        self.cancel();
                        break Err(error);
                    }
                }
                Some(_) => {}
                None => break self.conclude(Err(self.connection.closed().await)),
            }
        };
        // They have all been cancelled by now, and only have to say so.
        while questions.next().await.is_some() {}
        ending
    }

    async fn show(&self, update: Update, raw: Value, calls: &mut Calls<'_>) -> Result<()> {
        let (turn, settings) = (self.turn, &self.recipe.settings);
        let quirks = Quirks::of(self.connection);
        match update {
            Update::Message(chunk) => match quirks.new_mode(&chunk) {
                Some(mode) => {
                    turn.other(raw);
                    settings.check_mode(mode)?;
                }
                None => self.say(chunk, raw, PeerTurn::text),
            },
            Update::Thought(chunk) => match quirks.retry(&chunk) {
                Some((attempt, delay_ms, reason)) => turn.retry(attempt, delay_ms, reason),
                None => self.say(chunk, raw, PeerTurn::thought),
            },
            Update::ToolCall(call) => calls.announced(call).await,
            Update::ToolCallUpdate(call) => calls.updated(call).await,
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
                settings.check_session(self.connection, self.session)?;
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
