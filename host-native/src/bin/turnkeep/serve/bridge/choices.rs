//! A coding agent's mode and model, as the page chooses them among those that the agent offers.

use serde::Serialize;
use turnkeep::{Error, ErrorKind, Result, internal::Modes};

/// What was chosen for one conversation. It lasts until the server stops.
#[derive(Clone, Default)]
pub struct Chosen {
    pub mode: Option<String>,
    pub model: Option<String>,
}

/// The mode and the model of the next turn, and those on offer.
#[derive(Clone, Serialize)]
pub struct Choices {
    mode: Option<String>,
    modes: Vec<String>,
    /// The modes in which the agent acts without asking.
    unasking: Vec<String>,
    model: Option<String>,
    models: Vec<String>,
}

impl Chosen {
    /// Takes in what `new` says, unless the agent does not offer that or a rule forbids it.
    pub fn change(&mut self, new: Self, modes: &Modes) -> Result<()> {
        if let Some(model) = new.model.as_ref().filter(|it| !modes.models().contains(it)) {
            let message = format!("this agent does not offer the model `{model}`");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        new.mode.iter().try_for_each(|mode| modes.choose(mode))?;
        *self =
            Self { mode: new.mode.or(self.mode.take()), model: new.model.or(self.model.take()) };
        Ok(())
    }
}

impl Choices {
    pub fn of(agent: &Modes) -> Self {
        let (mode, modes) = agent.list();
        let unasking = modes.iter().filter(|mode| agent.acts_unasked(mode)).cloned().collect();
        Self { mode, modes, unasking, model: agent.model(), models: agent.models() }
    }

    /// These choices with the configured `model`, so that they hold for any conversation of the
    /// agent and not only for the session that they came from.
    pub fn in_general(self, model: Option<String>) -> Self {
        Self { model, ..self }
    }

    pub fn with(self, Chosen { mode, model }: Chosen) -> Self {
        Self { mode: mode.or(self.mode), model: model.or(self.model), ..self }
    }
}
