//! All that the page can ask of a conversation. None names a program or a folder.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use turnkeep::{AnswerOptions, Content, Error, ErrorKind, IfBusy, Result, SendOptions};

use super::{choices::Chosen, room::Room};
use crate::approval::person_says;

/// The empty braces matter: serde lets a unit variant have unknown fields.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    Send { content: Content, after: Option<u64>, replace: Option<u64> },
    Stop {},
    Answer { id: String, allow: bool },
    Settle { id: String, outcome: Outcome },
    Rewind { turn: u64 },
    Regenerate { turn: u64, after: Option<u64> },
    Resume {},
    ShowVersion { turn: u64 },
    Compact {},
    Clear {},
    Choose { mode: Option<String>, model: Option<String> },
    Release {},
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Output(Value),
    Error(String),
}

impl Command {
    pub async fn execute(self, room: Arc<Room>) -> Result<Value> {
        match self {
            Self::Send { content, after, replace } => {
                let agent = &room.started().await?.agent;
                let options = after.into_iter().fold(IfBusy::Interrupt.into(), SendOptions::after);
                let options = replace.into_iter().fold(options, SendOptions::replace);
                if let Some(model) = room.chosen().model {
                    agent.set_model_override(Some(model))?;
                }
                agent.chat_with(content, options)?;
            }
            Self::Stop {} => {
                if let Some(running) = room.if_running().await {
                    running.conversation.agent.cancel_turn();
                }
            }
            Self::Answer { id, allow } => answer(&room, &id, allow).await?,
            Self::Settle { id, outcome } => {
                let outcome = match outcome {
                    Outcome::Output(output) => Ok(output),
                    Outcome::Error(reason) => Err(reason),
                };
                room.started().await?.agent.settle(&id, outcome).await?;
            }
            Self::Rewind { turn } => {
                let agent = &room.started().await?.agent;
                agent.cancel_turn();
                agent.wait_for_idle().await?;
                agent.rewind(turn).await?;
            }
            Self::Regenerate { turn, after } => {
                let options = after.into_iter().fold(SendOptions::new(), SendOptions::after);
                room.started().await?.agent.regenerate(turn, options)?;
            }
            Self::Resume {} => {
                let agent = &room.started().await?.agent;
                // Another tab may have been first.
                return Ok(json!({"resumed": agent.resume()?.is_some() || !agent.is_idle()}));
            }
            Self::ShowVersion { turn } => room.started().await?.agent.show_version(turn).await?,
            Self::Compact {} => {
                // A clone, so that a slow summary holds up no other command.
                let agent = room.started().await?.agent.clone();
                return Ok(json!({"compacted": agent.try_compact().await?}));
            }
            Self::Clear {} => {
                let agent = &room.started().await?.agent;
                agent.cancel_turn();
                agent.clear_history()?;
            }
            Self::Choose { mode, model } => room.choose(Chosen { mode, model }).await?,
            Self::Release {} => return Ok(json!({"command": room.release().await?})),
        }
        Ok(json!({}))
    }
}

/// An answer names its call, so one from a tab that is behind cannot admit another.
async fn answer(room: &Arc<Room>, id: &str, is_allowed: bool) -> Result<()> {
    let verdict = person_says(is_allowed);
    if !room.bridge.offer_for(&room.session.name)?.keeps_context {
        return room.started().await?.agent.answer(id, verdict, AnswerOptions::new()).map(drop);
    }
    let question = room.if_running().await.and_then(|mut running| {
        running.questions().extract_if(.., |question| question.waiting_call() == Some(id)).next()
    });
    let problem = "that call no longer waits for an answer; it was answered or withdrawn";
    question.ok_or(Error::new(ErrorKind::InvalidInput, problem))?.answer(verdict);
    Ok(())
}
