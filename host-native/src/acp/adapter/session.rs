//! Keeps the agent's session and our log in step.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnkeep_core::backend::PeerTurn;

use super::{
    Recipe,
    settings::{Choice, configure},
};
use crate::{
    ErrorKind,
    acp::{Connection, Error, Result, SessionDetails, SessionId, SessionSetup},
};

pub(super) struct AgentSession {
    pub id: SessionId,
    /// The model and thinking level of a turn with no override.
    pub usual: Choice,
    /// Whether it has had no prompt yet.
    pub is_blank: bool,
    agent: Option<String>,
    folder: String,
    /// Why the log's session was not reopened. `None` once this is the log's session.
    why_new: Option<String>,
}

/// What the log keeps of a session.
#[derive(Serialize, Deserialize)]
struct Saved {
    agent: Option<String>,
    id: SessionId,
    folder: String,
}

impl Saved {
    /// The folder in which to reopen the session, when the user asks for `cwd`. Agents file their
    /// sessions by folder and would not find this one in another, so a move is allowed only if the
    /// old folder is gone.
    fn folder_for<'a>(&'a self, cwd: &'a str) -> Result<&'a str> {
        let folder = &self.folder;
        if !Path::new(folder).exists() {
            return Ok(cwd);
        }
        if fs::canonicalize(folder).ok() == fs::canonicalize(cwd).ok() {
            // The saved spelling is used, since the agent may not resolve symbolic links.
            return Ok(folder);
        }
        Err(Error::InvalidInput(format!(
            "this conversation belongs to the folder {folder}, and the agent would forget it in \
             {cwd}; make that folder the working directory, or start a new conversation"
        )))
    }
}

impl AgentSession {
    /// Reopens the `saved` session, or else starts a new one, and gives it its settings.
    pub async fn open(
        connection: &Connection,
        recipe: &Recipe,
        saved: Option<Value>,
    ) -> Result<Self> {
        let agent = connection.agent().and_then(|agent| agent.name.clone());
        let mut setup = recipe.setup.clone();
        let reopened = match saved.map(serde_json::from_value::<Saved>) {
            None => Err("they were exchanged without it".into()),
            Some(Ok(saved)) if saved.agent == agent => {
                setup.cwd = saved.folder_for(&setup.cwd)?.into();
                reopen(connection, &setup, &saved).await?
            }
            Some(_) => Err("the conversation was last with another agent".into()),
        };
        let (SessionDetails { id, .. }, why_new) = match reopened {
            Ok(details) => (details, None),
            Err(why) => (connection.new_session_with(&setup).await?, Some(why)),
        };
        recipe.modes.start(connection, &id, |mode| recipe.launcher.names_mode(mode)).await?;
        let usual = configure(&recipe.settings, connection, &id).await?;
        Ok(Self { id, usual, is_blank: why_new.is_some(), agent, folder: setup.cwd, why_new })
    }

    /// Whether the log has forgotten this session, so that the agent has to as well.
    pub fn was_cleared(&self, turn: &PeerTurn<'_>) -> bool {
        self.why_new.is_none() && turn.saved_session().is_none()
    }

    /// Saves this session's id in the log, and tells the user if the agent does not know the
    /// earlier messages.
    pub async fn save(&mut self, turn: &PeerTurn<'_>) -> crate::Result<()> {
        if let Some(why) = self.why_new.take()
            && turn.has_past()
        {
            turn.notice(format!(
                "The agent starts afresh and does not know the earlier messages, because {why}."
            ));
        }
        let (agent, folder) = (self.agent.clone(), self.folder.clone());
        let saved = json!(Saved { agent, id: self.id.clone(), folder });
        if turn.saved_session().as_ref() != Some(&saved) {
            turn.save_session(saved).await?;
        }
        Ok(())
    }
}

/// The inner error says why the session can never be reopened. A fault that may pass is the outer
/// error, since starting afresh would lose the session.
async fn reopen(
    connection: &Connection,
    setup: &SessionSetup,
    saved: &Saved,
) -> Result<Result<SessionDetails, String>> {
    match connection.reopen_session(&saved.id, setup).await {
        Ok(details) => Ok(Ok(details)),
        Err(Error::Unsupported(_)) => Ok(Err("it cannot reopen a session".into())),
        Err(Error::Refused { error, .. }) if error.kind() == ErrorKind::Protocol => {
            let folder = &saved.folder;
            if *folder != setup.cwd {
                return Ok(Err(format!("its session was in the folder {folder}, which is gone")));
            }
            // The Gemini CLI goes on to advise flags of its own.
            let reason = error.reason();
            let reason = reason.lines().next().unwrap_or_default().trim_end_matches('.');
            Ok(Err(format!("it could not reopen its session ({reason})")))
        }
        Err(error) => Err(error),
    }
}
