//! Who judges consent and answers the questions.

use std::sync::Arc;

use crate::{
    Config, DecisionModel, ErrorKind, GeminiChatDecisionModel, GeminiDecisionModel, ProviderKind,
    Result, ThinkingLevel,
    gate::{decisions::DEFAULT_MODEL, policy::Gate},
    host::Host,
    model::settings::Generation,
    providers::choice::Choice,
    util::build::{IS_FULL, LACKING},
};

/// A decision model that is settled when the conversation opens, with its key and base URL.
#[derive(Clone)]
pub(crate) enum JudgeChoice {
    /// A model of the Decisions API on Gemini, and a chat model on any other provider.
    Named(String),
    Chat(String),
    Own(Arc<dyn DecisionModel>),
}

/// Where the judge is. What it leaves open follows the conversation's provider, whenever that is set.
#[derive(Clone, Default)]
pub(crate) struct JudgePlace {
    pub kind: Option<ProviderKind>,
    pub own: Choice,
    /// Whether `own` is complete, so that nothing is taken from the conversation's provider.
    pub is_whole: bool,
}

impl Config {
    /// The model that a conversation with these settings puts its questions to.
    pub(crate) fn judge(&self, host: &Host) -> Result<Arc<dyn DecisionModel>> {
        if !IS_FULL {
            return Err(ErrorKind::Config.because(LACKING));
        }
        let provider = self.judge_provider();
        let is_gemini = provider.kind == ProviderKind::Gemini;
        let api = |model| decisions_api(host, &provider)?.model(model);
        Ok(match (&self.judge, self.gate.decisions.model()) {
            (Some(JudgeChoice::Own(model)), _) | (None, Some(model)) => model.clone(),
            (Some(JudgeChoice::Named(model)), _) if is_gemini => Arc::new(api(model)?),
            (Some(JudgeChoice::Named(model) | JudgeChoice::Chat(model)), _) => {
                Arc::new(chat(host, &provider, model)?)
            }
            (None, None) => Arc::new(api(DEFAULT_MODEL)?),
        })
    }

    /// The gate, with its judge if it has a use for one and one can be had.
    pub(crate) fn hosted_gate(&self, host: &Host) -> Result<Gate> {
        let has_judge = self.judge.is_some()
            || self.gate.decisions.model().is_some()
            || self.judge_provider().kind == ProviderKind::Gemini;
        let mut gate = self.gate.clone();
        if gate.needs_judge() || gate.uses_judge() && has_judge {
            gate.decisions = self.hosted_decisions(host)?;
        }
        Ok(gate)
    }

    /// Finds what is wrong with the judge's settings, apart from its key.
    pub(crate) fn check_judge(&self) -> Result<()> {
        let provider = self.judge_provider();
        match &self.judge {
            Some(JudgeChoice::Named(model) | JudgeChoice::Chat(model)) => {
                provider.endpoint(model)?.models(model).map(drop)
            }
            None if self.gate.needs_judge() && self.gate.decisions.model().is_none() => {
                has_decisions_api(&provider)
            }
            _ => Ok(()),
        }
    }

    fn judge_provider(&self) -> Choice {
        let (JudgePlace { kind, own, is_whole }, shared) =
            (self.judge_place.clone(), &self.provider);
        let kind = kind.unwrap_or(shared.kind);
        let mut choice = match kind != shared.kind || own.base_url.is_some() {
            _ if is_whole => own.clone(),
            true => shared.switched_to(kind),
            false => shared.clone(),
        };
        choice.base_url = own.base_url.or(choice.base_url);
        choice.context_window = own.context_window.or(choice.context_window);
        if own.access.key.is_some() {
            (choice.access.key, choice.access.source) = (own.access.key, own.access.source);
        }
        choice.access.tokens.clone_from(&shared.access.tokens);
        choice
    }
}

impl GeminiDecisionModel {
    /// `gemini-decision-1`, with the credentials, base URL and headers of `config`.
    pub fn new(host: Host, config: &Config) -> Result<Self> {
        decisions_api(&host, &config.provider)
    }
}

impl GeminiChatDecisionModel {
    /// The chat model `model`, with the provider, credentials, base URL and headers of `config`.
    pub fn new(host: Host, config: &Config, model: &str) -> Result<Self> {
        chat(&host, &config.provider, model)
    }
}

fn decisions_api(host: &Host, provider: &Choice) -> Result<GeminiDecisionModel> {
    has_decisions_api(provider)?;
    let endpoint = provider.endpoint(DEFAULT_MODEL)?;
    endpoint.check().map(|()| GeminiDecisionModel::at(host.clone(), endpoint))
}

fn chat(host: &Host, provider: &Choice, model: &str) -> Result<GeminiChatDecisionModel> {
    let (endpoint, _) =
        provider.resolve(Generation { model: model.into(), ..Generation::default() })?;
    endpoint.check()?;
    let (model, _) = endpoint.models(model)?;
    // Elsewhere, a model that cannot think refuses a level.
    let thinks = matches!(provider.kind, ProviderKind::Gemini | ProviderKind::Vertex);
    Ok(GeminiChatDecisionModel::at(
        host.clone(),
        endpoint,
        model,
        thinks.then_some(ThinkingLevel::Low),
    ))
}

fn has_decisions_api(provider: &Choice) -> Result<()> {
    if provider.kind == ProviderKind::Gemini {
        return Ok(());
    }
    Err(ErrorKind::Config.because(format!(
        "consent and decisions need a judge, and the provider `{}` has no default one. Name a chat \
         model as `judge.model`, use Gemini's with `judge.provider`, bring your own, or have a \
         person asked with the rule `ask`",
        provider.kind
    )))
}
