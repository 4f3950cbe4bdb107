//! Guards: conditions on answers, state and consent.

use serde::Deserialize;
use serde_json::Value;

use crate::{DecisionScope, gate::state::path_keys};

/// A condition that admits a tool call or a change of stage.
///
/// It is true, false or unknown. An unsure, stale or missing answer is unknown, [`not`] leaves it
/// so, and only a true guard holds.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
#[must_use]
pub struct Guard(pub(crate) Condition);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Confirmed(Confirmed),
    Decided { question: String, expect: Expect },
    IsSet(String),
    Eq { path: String, value: Value },
    ArgEq { argument: String, path: String },
    CalledOk(String),
    All(Vec<Guard>),
    Any(Vec<Guard>),
    Not(Box<Guard>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expect {
    Is(bool),
    Option(String),
    Within { at_least: Option<f64>, at_most: Option<f64> },
}

/// The guard for consent, as [`confirmed`] makes it. It converts into a [`Guard`].
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Confirmed {
    pub(crate) wording: Option<String>,
    pub(crate) threshold: Option<f64>,
    pub(crate) asks: bool,
}

impl Confirmed {
    /// Replaces the question put to the judge. The tool and its exact arguments still follow it.
    pub fn wording(self, question: impl Into<String>) -> Self {
        Self { wording: Some(question.into()), ..self }
    }

    /// Sets how sure the judge must be: above 0.5, and 0.85 by default.
    pub fn at_least(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Turns a call that the user has not agreed to into a question that shows its arguments. They
    /// reply by typing, or through [`answer`](crate::Agent::answer). With no judge, only the latter
    /// counts.
    pub fn ask(self) -> Self {
        Self { asks: true, ..self }
    }
}

impl From<Confirmed> for Guard {
    fn from(confirmed: Confirmed) -> Self {
        Self(Condition::Confirmed(confirmed))
    }
}

/// Holds when the user, in their latest message, agreed to this very call. One yes admits the
/// tool with those arguments once, and any newer message voids it.
pub fn confirmed() -> Confirmed {
    Confirmed::default()
}

/// Holds when the answer to `question` is `yes`, `chosen` or `scored`.
///
/// It binds no arguments and is never spent, so it suits routing and intent, not consent.
pub fn decided(question: impl Into<String>) -> Guard {
    expecting(question, Expect::Is(true))
}

/// Holds when the answer to `question` is `no` or `none`.
pub fn decided_no(question: impl Into<String>) -> Guard {
    expecting(question, Expect::Is(false))
}

/// Holds when `option` was chosen for `question`.
pub fn decided_option(question: impl Into<String>, option: impl Into<String>) -> Guard {
    expecting(question, Expect::Option(option.into()))
}

/// Holds when `question` was scored `bound` or more.
pub fn decided_at_least(question: impl Into<String>, bound: f64) -> Guard {
    expecting(question, Expect::Within { at_least: Some(bound), at_most: None })
}

/// Holds when `question` was scored `bound` or less.
pub fn decided_at_most(question: impl Into<String>, bound: f64) -> Guard {
    expecting(question, Expect::Within { at_least: None, at_most: Some(bound) })
}

/// Holds when the state has a value at `key`, which may go on with fields and indexes.
///
/// Here and in [`eq`] and [`arg_eq`], an unset key that a question writes is unknown until that
/// question has a sure answer.
pub fn is_set(key: impl Into<String>) -> Guard {
    Guard(Condition::IsSet(key.into()))
}

/// Holds when the state has `value` at `key`.
pub fn eq(key: impl Into<String>, value: impl Into<Value>) -> Guard {
    Guard(Condition::Eq { path: key.into(), value: value.into() })
}

/// Holds when the call has `argument`, and the state has the same value at `key`.
pub fn arg_eq(argument: impl Into<String>, key: impl Into<String>) -> Guard {
    Guard(Condition::ArgEq { argument: argument.into(), path: key.into() })
}

/// Holds once a call of `tool` has succeeded, even one that was rewound or cleared away.
pub fn called_ok(tool: impl Into<String>) -> Guard {
    Guard(Condition::CalledOk(tool.into()))
}

/// Holds when all of `guards` do.
pub fn all(guards: impl IntoIterator<Item = Guard>) -> Guard {
    Guard(Condition::All(guards.into_iter().collect()))
}

/// Holds when any of `guards` does.
pub fn any(guards: impl IntoIterator<Item = Guard>) -> Guard {
    Guard(Condition::Any(guards.into_iter().collect()))
}

/// Holds when `guard` is false. An unknown one stays unknown.
pub fn not(guard: Guard) -> Guard {
    Guard(Condition::Not(Box::new(guard)))
}

pub(super) fn expecting(question: impl Into<String>, expect: Expect) -> Guard {
    Guard(Condition::Decided { question: question.into(), expect })
}

impl Guard {
    /// The questions that it names and the state keys that it reads.
    pub fn scope(&self) -> DecisionScope {
        scope_of([self])
    }

    pub(crate) fn consent(&self) -> Option<&Confirmed> {
        self.conditions().into_iter().find_map(|condition| match condition {
            Condition::Confirmed(confirmed) => Some(confirmed),
            _ => None,
        })
    }

    /// Its own condition, and all that are nested in it.
    pub(super) fn conditions(&self) -> Vec<&Condition> {
        let nested = match &self.0 {
            Condition::All(guards) | Condition::Any(guards) => guards.as_slice(),
            Condition::Not(guard) => std::slice::from_ref(&**guard),
            _ => &[],
        };
        [&self.0].into_iter().chain(nested.iter().flat_map(Self::conditions)).collect()
    }
}

pub(crate) fn scope_of<'a>(guards: impl IntoIterator<Item = &'a Guard>) -> DecisionScope {
    let mut scope = DecisionScope::default();
    for condition in guards.into_iter().flat_map(Guard::conditions) {
        match condition {
            Condition::Decided { question, .. } => drop(scope.questions.insert(question.clone())),
            Condition::IsSet(path) | Condition::Eq { path, .. } | Condition::ArgEq { path, .. } => {
                scope.reads.extend(path_keys(path).map(str::to_owned));
            }
            _ => {}
        }
    }
    scope
}
