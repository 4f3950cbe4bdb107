//! The session's model and thinking level.

use turnkeep_core::backend::{PeerSettings, PeerTurn};

use crate::acp::{Connection, Error, Result, SessionDetails, SessionId};

/// The category of the config option for the thinking level.
pub(super) const THINKING: &str = "thought_level";

/// Applies the conversation's `settings` to a session that has just been opened, and gives the
/// model and thinking level that are then in effect.
pub(super) async fn configure(
    settings: &PeerSettings,
    connection: &Connection,
    id: &SessionId,
) -> Result<Choice> {
    let thinking = settings.thinking.map(|level| level.to_string());
    let configured = Choice { model: settings.model.clone(), thinking };
    configured.apply(connection, id).await?;
    Ok(configured.or(&Choice::current(&connection.session(id).ok_or(Error::Closed)?)))
}

/// A model and a thinking level. `None` leaves that setting as it is.
pub(super) struct Choice {
    model: Option<String>,
    thinking: Option<String>,
}

impl Choice {
    pub fn of(turn: &PeerTurn<'_>) -> Self {
        let thinking = turn.thinking_override().map(|level| level.to_string());
        Self { model: turn.model_override().map(String::from), thinking }
    }

    pub fn or(self, usual: &Self) -> Self {
        Self {
            model: self.model.or_else(|| usual.model.clone()),
            thinking: self.thinking.or_else(|| usual.thinking.clone()),
        }
    }

    /// Changes what differs. The model goes first, since the levels on offer may depend on it.
    pub async fn apply(&self, connection: &Connection, id: &SessionId) -> Result<()> {
        let details = || connection.session(id).ok_or(Error::Closed);
        if let Some(model) = &self.model
            && details()?.model() != Some(model)
        {
            connection.set_model(id, model).await?;
        }
        let (Some(level), details) = (&self.thinking, details()?) else { return Ok(()) };
        match details.option(THINKING) {
            Some(option) if option.setting.current == **level => Ok(()),
            Some(option) if option.setting.available.contains(level) => {
                connection.set_config_option(id, &option.id, level.as_str()).await
            }
            Some(option) => Err(Error::Unsupported(format!(
                "the thinking level `{level}`; it has {:?}",
                option.setting.available
            ))),
            None => {
                Err(Error::Unsupported("a choice of thinking level; leave the level unset".into()))
            }
        }
    }

    fn current(details: &SessionDetails) -> Self {
        let thinking = details.option(THINKING).and_then(|option| option.setting.current.as_str());
        Self { model: details.model().map(String::from), thinking: thinking.map(String::from) }
    }
}
