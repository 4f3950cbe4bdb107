//! All that the page can ask of a conversation. None names a program, a folder or a model.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use turnkeep::{Content, Error, ErrorKind, IfBusy, Result};

use super::room::Room;
use crate::approval::person_says;

/// The empty braces matter: serde lets a unit variant have unknown fields.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    Send { content: Content },
    Stop {},
    Answer { id: String, allow: bool },
    Settle { id: String, outcome: Outcome },
    Rewind { turn: u64 },
    Compact {},
    Clear {},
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
            Self::Send { content } => {
                room.started().await?.chat_with(content, IfBusy::Interrupt)?;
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
                room.started().await?.settle(&id, outcome).await?;
            }
            Self::Rewind { turn } => {
                let agent = room.started().await?;
                agent.cancel_turn();
                agent.wait_for_idle().await?;
                agent.rewind(turn).await?;
            }
            Self::Compact {} => {
                // A clone, so that a slow summary holds up no other command.
                let agent = room.started().await?.clone();
                return Ok(json!({"compacted": agent.compact().await?}));
            }
            Self::Clear {} => {
                let agent = room.started().await?;
                agent.cancel_turn();
                agent.clear_history()?;
            }
        }
        Ok(json!({}))
    }
}

/// An answer names its call, so one from a tab that is behind cannot admit another.
async fn answer(room: &Room, id: &str, is_allowed: bool) -> Result<()> {
    let question = room.if_running().await.and_then(|mut running| {
        running.questions().extract_if(.., |question| question.waiting_call() == Some(id)).next()
    });
    let problem = "that call no longer waits for an answer; it was answered or withdrawn";
    question.ok_or(Error::new(ErrorKind::InvalidInput, problem))?.answer(person_says(is_allowed));
    Ok(())
}
