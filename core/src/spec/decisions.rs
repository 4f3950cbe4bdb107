//! Questions and their judge, as data.

use std::{fmt, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::set;
use crate::{
    Config, Decision, Decisions, ErrorKind, ProviderKind, Question, Result, judges::JudgeChoice,
};

/// A question that the judge answers about the conversation.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct DecisionSpec {
    /// The kind of answer.
    #[serde(rename = "type")]
    kind: QuestionKind,
    /// The question.
    instructions: String,
    /// For a boolean, `{ true, false }`; for a choice, descriptions by name; for a score, the levels.
    #[cfg_attr(
        feature = "typescript",
        ts(type = "Record<string, string> | readonly string[]", optional)
    )]
    criteria: Option<Value>,
    /// The certainty below which the outcome is `unsure`. 0.85 for a boolean, else 0.6.
    #[serde(alias = "at_least")]
    at_least: Option<f64>,
    /// The state key that gets a sure answer. It outlasts the turn, so it is no use for consent.
    writes: Option<String>,
    /// Describes one more option for a choice, which gives the outcome `none`.
    #[serde(alias = "or_none")]
    or_none: Option<String>,
    /// The path of an array in the state that holds a choice's options.
    #[serde(alias = "options_from")]
    options_from: Option<String>,
    /// Has it asked about every message, whether or not a guard names it.
    standing: Option<bool>,
}

/// The kind of a question.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum QuestionKind {
    Boolean,
    Choice,
    Score,
}

impl DecisionSpec {
    pub fn add_to(self, decisions: Decisions, id: &str) -> Result<Decisions> {
        let question = self.question().map_err(|expected| {
            ErrorKind::Config.because(format!("decisions.{id}.criteria: expected {expected}"))
        })?;
        let mut decision = set(Decision::new(question), self.at_least, Decision::at_least);
        decision = set(decision, self.writes, Decision::writes);
        decision = set(decision, self.or_none, Decision::or_none);
        decision = set(decision, self.options_from, Decision::options_from);
        Ok(decisions.question(id, decision).standing((self.standing == Some(true)).then_some(id)))
    }

    fn question(&self) -> Result<Question, &'static str> {
        let (instructions, criteria) =
            (&self.instructions, self.criteria.as_ref().unwrap_or(&Value::Null));
        let listed = criteria
            .as_array()
            .and_then(|items| items.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let named: Option<Vec<_>> = criteria.as_object().and_then(|fields| {
            fields.iter().map(|(name, text)| Some((name.as_str(), text.as_str()?))).collect()
        });
        match self.kind {
            QuestionKind::Boolean if criteria.is_null() => Ok(Question::boolean(instructions)),
            QuestionKind::Boolean => match named.as_deref() {
                Some([("true", yes), ("false", no)] | [("false", no), ("true", yes)]) => {
                    Ok(Question::boolean(instructions).when(*yes, *no))
                }
                _ => Err("{ true, false }, each with what that answer means"),
            },
            QuestionKind::Choice => {
                let undescribed =
                    listed.map(|names| names.into_iter().map(|name| (name, "")).collect());
                let options = named.or(undescribed).or(criteria.is_null().then(Vec::new));
                Ok(Question::choice(
                    instructions,
                    options.ok_or("the description of each option, by name")?,
                ))
            }
            QuestionKind::Score => {
                Ok(Question::score(instructions, listed.ok_or("a list of levels, lowest first")?))
            }
        }
    }
}

/// Who answers the questions, and on how much of the conversation.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct JudgeSpec {
    /// Who serves the judge. Another provider or `baseUrl` is not given the conversation's key.
    provider: Option<ProviderKind>,
    /// Where its requests go.
    #[serde(alias = "base_url")]
    base_url: Option<String>,
    /// Its own key.
    #[serde(alias = "api_key")]
    #[cfg_attr(feature = "typescript", ts(type = "string", optional))]
    api_key: Option<Key>,
    /// How many tokens its context holds. For Ollama, 4,096 by default.
    #[serde(alias = "context_window")]
    context_window: Option<u64>,
    /// On Gemini, a model of the Decisions API: `gemini-decision-1` by default. On any other
    /// provider, a chat model.
    model: Option<String>,
    /// A chat model, on Gemini too. It is slower than the Decisions API.
    #[serde(alias = "chat_model")]
    chat_model: Option<String>,
    /// The deadline for its answers. By default 10,000 for consent and 2,000 for other questions,
    /// or 20,000 for a chat model.
    #[serde(alias = "timeout_ms")]
    timeout_ms: Option<u64>,
    /// How many messages and tool results the judge reads. 40 by default.
    #[serde(alias = "history_turns")]
    history_turns: Option<usize>,
    /// What it needs to know to judge consent and cannot see in the conversation.
    facts: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(transparent)]
struct Key(String);

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

impl JudgeSpec {
    pub fn apply(self, mut config: Config) -> Result<Config> {
        if self.model.is_some() && self.chat_model.is_some() {
            return Err(ErrorKind::Config.because("judge: set `model` or `chatModel`, not both"));
        }
        let place = &mut config.judge_place;
        let mut own = Config { provider: place.own.clone(), ..Config::new() };
        own = set(own, self.base_url, Config::base_url);
        own = set(own, self.api_key.map(|key| key.0), Config::api_key);
        place.own = set(own, self.context_window, Config::context_window).provider;
        place.kind = self.provider.or(place.kind);
        config.judge = self
            .model
            .map(JudgeChoice::Named)
            .or(self.chat_model.map(JudgeChoice::Chat))
            .or(config.judge);
        let decisions = set(config.gate.decisions, self.history_turns, Decisions::history_turns);
        config.gate.decisions =
            set(decisions, self.timeout_ms.map(Duration::from_millis), Decisions::with_timeout);
        Ok(set(config, self.facts, |config, facts| {
            config.consent_facts(move |_| std::future::ready(Ok(facts.clone())))
        }))
    }
}
