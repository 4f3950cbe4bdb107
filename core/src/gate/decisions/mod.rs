//! Typed questions that a fast model answers about the conversation.

pub(crate) mod answer;
mod ask;
mod clock;
pub(crate) mod model;
pub(crate) mod question;
mod request;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

pub use self::ask::Round;
pub(crate) use self::{ask::current_answer, ask::is_reserved};
use self::{clock::Clock, clock::SystemClock};
use crate::{
    Decision, DecisionModel, ErrorKind, Judgement, Result, State, host::Host,
    types::judgement::CONSENT, util::gather::gather,
};

pub(crate) const DEFAULT_MODEL: &str = "gemini-decision-1";

/// A bank of named questions. Answers live in a [`State`] and hold for one caller turn, so any
/// number of conversations can share one bank. Cheap to clone.
///
/// ```
/// use std::sync::Arc;
/// use turnkeep_core::*;
///
/// # futures_util::FutureExt::now_or_never(async {
/// let judge = MockDecisionModel::new(|request| Ok(request.answer_all(Answer::boolean(0.95))));
/// let decisions = Decisions::new(Arc::new(judge))
///     .question("refund", Decision::new(Question::boolean("Does the user want money back?")))
///     .standing(["refund"]);
///
/// let conversation = Conversation::from_turns([Line::caller("I was charged twice.")]);
/// let state = State::new();
/// decisions.ask(&decisions.select(&DecisionScope::default()), &conversation, &state).await;
/// assert_eq!(decisions.answer("refund", &state).unwrap().outcome, Outcome::Yes);
/// # }).unwrap();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Decisions {
    judge: Option<Judge>,
    bank: Arc<BTreeMap<String, Decision>>,
    standing: BTreeSet<String>,
    window: usize,
    timeout: Option<Duration>,
}

#[derive(Clone)]
struct Judge {
    model: Arc<dyn DecisionModel>,
    clock: Arc<dyn Clock>,
}

/// The questions that some guards name, and the state keys that they read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DecisionScope {
    /// Question ids.
    pub questions: BTreeSet<String>,
    /// State keys.
    pub reads: BTreeSet<String>,
}

impl Decisions {
    /// No questions, a window of 40 lines, and the model's default timeout, usually 2 s. Consent
    /// gets at least 10 s.
    ///
    /// In a conversation it keeps time by that conversation's host; on its own, by the system's
    /// clock. Where there is none, as in wasm, use [`hosted`](Self::hosted).
    pub fn new(model: Arc<dyn DecisionModel>) -> Self {
        Self { judge: Some(Judge { model, clock: Arc::new(SystemClock) }), ..Self::default() }
    }

    /// Has `model` answer these questions, and keeps time by `host`.
    pub fn hosted(self, host: Host, model: Arc<dyn DecisionModel>) -> Self {
        Self { judge: Some(Judge { model, clock: Arc::new(host) }), ..self }
    }

    /// Adds a question, replacing any with that id.
    pub fn question(mut self, id: impl Into<String>, decision: Decision) -> Self {
        Arc::make_mut(&mut self.bank).insert(id.into(), decision);
        self
    }

    /// Has these questions asked about every message from the user, whether or not a guard
    /// names them.
    pub fn standing<S: Into<String>>(mut self, ids: impl IntoIterator<Item = S>) -> Self {
        self.standing.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Sets how many lines of the conversation the model reads; 0 becomes 1. The caller's last
    /// is always among them.
    pub fn history_turns(self, turns: usize) -> Self {
        Self { window: turns.max(1), ..self }
    }

    /// Sets the deadline for one round of questions, also where consent is among them.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// All questions by id.
    pub fn bank(&self) -> &BTreeMap<String, Decision> {
        &self.bank
    }

    /// The question with this id.
    pub fn get(&self, id: &str) -> Option<&Decision> {
        self.bank.get(id)
    }

    /// How many lines the model reads.
    pub fn history_len(&self) -> usize {
        self.window
    }

    /// The id that the model reports.
    pub fn model_id(&self) -> &str {
        self.model().map_or(DEFAULT_MODEL, |model| model.model_id())
    }

    /// The declared questions that `scope` names, or that write a key it reads.
    pub fn governing(&self, scope: &DecisionScope) -> BTreeSet<String> {
        let governs = |id: &String, decision: &Decision| {
            scope.questions.contains(id)
                || decision.writes.as_ref().is_some_and(|key| scope.reads.contains(key))
        };
        let governing = self.bank.iter().filter(|(id, decision)| governs(id, decision));
        gather(governing.map(|(id, _)| id.clone()))
    }

    /// The [governing](Self::governing) questions, and the declared standing ones.
    pub fn select(&self, scope: &DecisionScope) -> BTreeSet<String> {
        let mut ids = self.governing(scope);
        ids.extend(self.standing.iter().filter(|id| self.bank.contains_key(*id)).cloned());
        ids
    }

    /// The answer to question `id` for the current caller turn, if it was asked.
    pub fn answer(&self, id: &str, state: &State) -> Option<Judgement> {
        current_answer(id, state)
    }

    /// Finds an invalid question or an undeclared standing one. Opening a conversation does this.
    pub fn check(&self) -> Result<()> {
        let invalid = |id: &str, problem: &str| {
            ErrorKind::Config.because(format!("decisions.{id}: {problem}"))
        };
        for (id, decision) in self.bank.iter() {
            if id.trim().is_empty() || id.starts_with(CONSENT) {
                return Err(invalid(id, "an id cannot be blank or start with `confirmed:`"));
            }
            decision.check().map_err(|problem| invalid(id, &problem))?;
        }
        match self.standing.iter().find(|id| !self.bank.contains_key(*id)) {
            Some(id) => Err(invalid(id, "it is standing, but no such question is declared")),
            None if self.timeout == Some(Duration::ZERO) => {
                Err(ErrorKind::Config.because("the decision timeout must be above zero"))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn model(&self) -> Option<&Arc<dyn DecisionModel>> {
        self.judge.as_ref().map(|judge| &judge.model)
    }
}

/// A bank without a model of its own. The conversation that it is given to has it answered by
/// Gemini's Decisions API, with that conversation's key and base URL.
impl Default for Decisions {
    fn default() -> Self {
        Self {
            judge: None,
            bank: Arc::default(),
            standing: BTreeSet::new(),
            window: 40,
            timeout: None,
        }
    }
}

impl fmt::Debug for Decisions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decisions")
            .field("model", &self.model_id())
            .field("questions", &self.bank.keys())
            .field("standing", &self.standing)
            .field("history_turns", &self.window)
            .field("timeout", &self.timeout(false))
            .finish()
    }
}
