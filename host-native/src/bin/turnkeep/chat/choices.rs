//! `/model`, `/thinking` and `/mode`. Core takes the first two for one turn, so they are repeated
//! before each.

use turnkeep::{Agent, Result, ThinkingLevel, internal::Modes};

use crate::{backend::setup::Configured, exit::usage};

/// Goes back to what the chat started with.
const DEFAULT: &str = "default";

pub struct Choices {
    configured: Configured,
    modes: Modes,
    model: Option<String>,
    thinking: Option<ThinkingLevel>,
}

impl Choices {
    pub fn new(configured: Configured, modes: Modes) -> Self {
        Self { configured, modes, model: None, thinking: None }
    }

    /// Sets the model, unless `id` is empty, and says which it is.
    pub fn model(&mut self, agent: &Agent, id: &str) -> Result<String> {
        if !id.is_empty() {
            let model = (id != DEFAULT).then(|| id.to_owned());
            agent.set_model_override(model.clone())?;
            self.model = model;
        }
        let model = self.model.as_deref().or(self.configured.model.as_deref());
        Ok(format!("Model: {}", model.unwrap_or("the agent's own")))
    }

    /// Sets the thinking level, unless `level` is empty, and says which it is.
    pub fn thinking(&mut self, agent: &Agent, level: &str) -> Result<String> {
        if !level.is_empty() {
            let level = (level != DEFAULT).then(|| level.parse()).transpose()?;
            agent.set_thinking_override(level)?;
            self.thinking = level;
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

    pub fn apply(&self, agent: &Agent) -> Result<()> {
        if self.model.is_some() {
            agent.set_model_override(self.model.clone())?;
        }
        if self.thinking.is_some() {
            agent.set_thinking_override(self.thinking)?;
        }
        Ok(())
    }
}
