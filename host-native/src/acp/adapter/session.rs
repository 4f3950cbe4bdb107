//! Keeps the agent's session and our log in step.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnkeep_core::backend::PeerTurn;

use super::{Recipe, settings::Choice};
use crate::{
    ErrorKind,
    acp::{Connection, Error, Result, SessionDetails, SessionId},
};

pub(super) struct Session {
    pub id: SessionId,
    /// The model and thinking level of a turn with no override.
    pub usual: Choice,
    /// Whether it has had no prompt yet.
    pub is_blank: bool,
    agent: Option<String>,
    /// Why the log's session was not reopened. `None` once this is the log's session.
    why_new: Option<String>,
}

/// What the log keeps of a session.
#[derive(Serialize, Deserialize)]
struct Saved {
    agent: Option<String>,
    id: SessionId,
}

impl Session {
    /// Reopens the `saved` session, or else starts a new one, and gives it its settings.
    pub async fn open(
        connection: &Connection,
        recipe: &Recipe,
        saved: Option<Value>,
    ) -> Result<Self> {
        let agent = connection.agent().and_then(|agent| agent.name.clone());
        let reopened = match saved.map(serde_json::from_value::<Saved>) {
            None => Err("they were exchanged without it".into()),
            Some(Ok(saved)) if saved.agent == agent => {
                reopen(connection, recipe, &saved.id).await?
            }
            Some(_) => Err("the conversation was last with another agent".into()),
        };
        let (SessionDetails { id, .. }, why_new) = match reopened {
            Ok(details) => (details, None),
            Err(why) => (connection.new_session_with(&recipe.setup).await?, Some(why)),
        };
        let usual = recipe.settings.apply(connection, &id).await?;
        Ok(Self { id, usual, is_blank: why_new.is_some(), agent, why_new })
    }

    /// Whether the log has forgotten this session, so that the agent has to as well.
    pub fn was_cleared(&self, turn: &PeerTurn<'_>) -> bool {
        self.why_new.is_none() && turn.saved_session().is_none()
    }

    /// Makes a new session the log's, and tells the user if there is a past that it does not know.
    pub async fn save(&mut self, turn: &PeerTurn<'_>) -> crate::Result<()> {
        let Some(why) = self.why_new.take() else { return Ok(()) };
        if turn.has_past() {
            turn.notice(format!(
                "The agent starts afresh and does not know the earlier messages, because {why}."
            ));
        }
        turn.save_session(json!(Saved { agent: self.agent.clone(), id: self.id.clone() })).await
    }
}

/// The inner error says why the session is out of reach for good. A fault that may pass is the
/// outer one, since starting afresh would give the session up.
async fn reopen(
    connection: &Connection,
    recipe: &Recipe,
    id: &SessionId,
) -> Result<Result<SessionDetails, String>> {
    match connection.reopen_session(id, &recipe.setup).await {
        Ok(details) => Ok(Ok(details)),
        Err(Error::Unsupported(_)) => Ok(Err("it cannot reopen a session".into())),
        Err(Error::Refused { error, .. }) if error.kind() == ErrorKind::Protocol => {
            Ok(Err(format!("it could not reopen its session: {error}")))
        }
        Err(error) => Err(error),
    }
}
