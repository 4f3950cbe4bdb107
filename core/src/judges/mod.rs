//! The decision models that Gemini offers.

mod chat;
mod decisions_api;

use std::sync::Arc;

pub use self::{chat::GeminiChatDecisionModel, decisions_api::GeminiDecisionModel};
use crate::{Config, DecisionModel, Result, gate::decisions::DEFAULT_MODEL, host::Host};

/// A decision model that is settled when the conversation opens, with its key and base URL.
#[derive(Clone)]
pub(crate) enum JudgeChoice {
    Api(String),
    Chat(String),
    Own(Arc<dyn DecisionModel>),
}

impl Config {
    /// The model that a conversation with these settings puts its questions to.
    pub(crate) fn judge(&self, host: &Host) -> Result<Arc<dyn DecisionModel>> {
        let api = |model: &str| GeminiDecisionModel::new(host.clone(), self)?.model(model);
        Ok(match (&self.judge, self.gate.decisions.model()) {
            (Some(JudgeChoice::Own(model)), _) | (None, Some(model)) => model.clone(),
            (Some(JudgeChoice::Chat(model)), _) => {
                Arc::new(GeminiChatDecisionModel::new(host.clone(), self, model)?)
            }
            (Some(JudgeChoice::Api(model)), _) => Arc::new(api(model)?),
            (None, None) => Arc::new(api(DEFAULT_MODEL)?),
        })
    }
}
