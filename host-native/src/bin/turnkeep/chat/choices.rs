//! `/model`, `/thinking` and `/mode`. Core takes the first two for one turn, so they are repeated
//! before each.

use turnkeep::{Agent, Result, ThinkingLevel, internal::Modes};

use crate::{
    backend::{remembered::Remembered, setup::Configured},
    exit::usage,
    store::Session,
};

/// Goes back to what the chat started with.
const DEFAULT: &str = "default";

pub struct Choices {
    session: Session,
    configured: Configured,
    remembered: Remembered,
    modes: Modes,
    model: Option<String>,
    thinking: Option<ThinkingLevel>,
}

impl Choices {
    pub fn new(
        session: Session,
        configured: Configured,
        remembered: Remembered,
        modes: Modes,
    ) -> Self {
        Self { session, configured, remembered, modes, model: None, thinking: None }
    }

    /// Sets the model, unless `id` is empty, and says which it is.
    pub async fn model(&mut self, agent: &Agent, id: &str) -> Result<String> {
        if !id.is_empty() {
            let model = (id != DEFAULT).then(|| id.to_owned());
            if !self.is_coding_agent() {
                self.remembered.place().apply(turnkeep::config_from_env()).model(id).check()?;
            }
            agent.set_model_override(model.clone())?;
            self.model = model;
            self.remember_if_begun(agent).await?;
        }
        let model = self.model.as_deref().or(self.configured.model.as_deref());
        let offered = self.modes.models();
        let offer = if offered.is_empty() {
            String::new()
        } else {
            format!(" (of {})", offered.join(", "))
        };
        Ok(format!("Model: {}{offer}", model.unwrap_or("the agent's own")))
    }

    /// Sets the thinking level, unless `level` is empty, and says which it is.
    pub async fn thinking(&mut self, agent: &Agent, level: &str) -> Result<String> {
        if !level.is_empty() {
            let level = (level != DEFAULT).then(|| level.parse()).transpose()?;
            agent.set_thinking_override(level)?;
            self.thinking = level;
            self.remember_if_begun(agent).await?;
        }
        let level = self.thinking.map(|it| it.to_string()).or(self.configured.thinking.clone());
        Ok(format!("Thinking: {}", level.as_deref().unwrap_or("the model's own")))
    }

    /// Sets a coding agent's mode, unless `id` is empty, and says which it is.
    pub fn mode(&self, id: &str) -> Result<String> {
        if self.modes.list().1.is_empty() {
            return Err(usage("/mode is unsupported: this agent has no modes"));
        }
        if !id.is_empty() {
            self.modes.choose(id)?;
        }
        let (mode, offered) = self.modes.list();
        Ok(format!("Mode: {} (of {})", mode.unwrap_or_default(), offered.join(", ")))
    }

    pub fn is_coding_agent(&self) -> bool {
        self.remembered.is_coding_agent()
    }

    /// A chat with no message leaves nothing on disk.
    async fn remember_if_begun(&self, agent: &Agent) -> Result<()> {
        if agent.transcript().is_empty() { Ok(()) } else { self.remember().await }
    }

    async fn remember(&self) -> Result<()> {
        let mut remembered = self.remembered.clone();
        remembered.choose(self.model.clone(), self.thinking);
        remembered.save(&self.session).await
    }

    pub async fn apply(&self, agent: &Agent) -> Result<()> {
        self.remember().await?;
        if self.model.is_some() {
            agent.set_model_override(self.model.clone())?;
        }
        if self.thinking.is_some() {
            agent.set_thinking_override(self.thinking)?;
        }
        Ok(())
    }
}
