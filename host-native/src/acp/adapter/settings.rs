//! The session's mode, model and thinking level.

use turnkeep_core::backend::{PeerSettings, PeerTurn};

use crate::{
    ErrorKind,
    acp::{Connection, Error, Result, SessionDetails, SessionId},
};

/// The category of the config option for the thinking level.
pub(super) const THINKING: &str = "thought_level";

/// The protocol does not say which modes approve calls by themselves. These are the names that
/// agents give them, in lower case and without punctuation.
const AUTO_APPROVING: [&str; 9] = [
    "acceptedits",
    "agentfullaccess",
    "auto",
    "autoapprove",
    "autoedit",
    "bypass",
    "bypasspermissions",
    "fullaccess",
    "yolo",
];

pub(super) struct Settings {
    pub mode: Option<String>,
    pub conversation: PeerSettings,
}

impl Settings {
    /// Configures a session that has just been opened, and says what it then has.
    pub async fn apply(&self, connection: &Connection, id: &SessionId) -> Result<Choice> {
        let details = connection.session(id).ok_or(Error::Closed)?;
        if let Some(mode) = self.mode.as_deref().filter(|mode| details.mode() != Some(mode)) {
            connection.set_mode(id, mode).await?;
        }
        let PeerSettings { model, thinking, .. } = self.conversation.clone();
        let configured = Choice { model, thinking: thinking.map(|level| level.to_string()) };
        configured.apply(connection, id).await?;
        Ok(configured.or(&Choice::current(&connection.session(id).unwrap_or(details))))
    }

    pub fn check_session(&self, connection: &Connection, id: &SessionId) -> crate::Result<()> {
        let details = connection.session(id);
        details.as_ref().and_then(SessionDetails::mode).map_or(Ok(()), |it| self.check_mode(it))
    }

    /// Refuses a mode in which calls would get past the guards.
    pub fn check_mode(&self, mode: &str) -> crate::Result<()> {
        let name = mode.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
        if !(self.conversation.is_guarded && AUTO_APPROVING.contains(&name.as_str())) {
            return Ok(());
        }
        let problem = format!(
            "in mode `{mode}` the agent acts without asking, so no rule, guard, stage or hook could \
             stop it; choose a mode that asks"
        );
        Err(crate::Error::new(ErrorKind::Config, problem))
    }
}

/// A model and a thinking level. `None` leaves it as it is.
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
