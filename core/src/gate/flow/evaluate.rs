//! Three-valued evaluation of guards, with the reason when one does not hold.

use serde_json::Value;

use super::guard::{Condition, Expect, Guard};
use crate::{
    Decisions, Judgement, Outcome, State,
    gate::{
        decisions::current_answer,
        state::{follow, path_keys},
    },
    util::json,
};

/// Ordered so that `all` is the minimum and `any` the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    False,
    Unknown,
    True,
}

/// A truth, and the fact behind it in words for the model.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub truth: Truth,
    pub because: String,
}

impl Finding {
    pub fn new(truth: Truth, because: impl Into<String>) -> Self {
        Self { truth, because: because.into() }
    }

    fn either(holds: bool, if_true: String, if_false: String) -> Self {
        if holds { Self::new(Truth::True, if_true) } else { Self::new(Truth::False, if_false) }
    }
}

/// What a guard may look at.
pub(crate) struct Facts<'a> {
    pub state: &'a State,
    pub decisions: &'a Decisions,
    pub args: &'a Value,
    pub consent: Finding,
    /// What to take every `decided` for, once a call has waited for a person. The judge's answers
    /// are by now about other words, so each counts as whatever lets the call pass.
    pub assumed: Option<bool>,
    pub has_succeeded: &'a dyn Fn(&str) -> Option<bool>,
}

impl Guard {
    /// Evaluates it on the answers and values in `state`, apart from any conversation. `None` is
    /// unknown, as are the guards that need a call or a history. For tests, and not stable.
    #[doc(hidden)]
    pub fn holds(&self, decisions: &Decisions, state: &State) -> Option<bool> {
        let consent = Finding::new(Truth::Unknown, "there is no call to agree to");
        let facts = Facts {
            state,
            decisions,
            args: &Value::Null,
            consent,
            assumed: None,
            has_succeeded: &|_| None,
        };
        Some(self.evaluate(&facts).truth)
            .filter(|&truth| truth != Truth::Unknown)
            .map(|truth| truth == Truth::True)
    }

    pub(crate) fn evaluate(&self, facts: &Facts<'_>) -> Finding {
        match &self.0 {
            Condition::Confirmed(_) => facts.consent.clone(),
            Condition::Decided { question, expect } => match facts.assumed {
                Some(holds) => Finding::either(holds, String::new(), String::new()),
                None => decided(question, expect, facts),
            },
            Condition::IsSet(path) => {
                on_state(path, facts, |_| Finding::new(Truth::True, format!("`{path}` is set")))
            }
            Condition::Eq { path, value } => on_state(path, facts, |found| {
                let wanted = json::text(value);
                Finding::either(
                    json::same(found, value),
                    format!("`{path}` is {wanted}"),
                    format!("`{path}` is not {wanted}"),
                )
            }),
            Condition::ArgEq { .. } if facts.args.is_null() => {
                Finding::new(Truth::Unknown, "there is no call")
            }
            Condition::ArgEq { argument, path } => on_state(path, facts, |found| {
                let given = facts.args.get(argument).or_else(|| follow(facts.args, argument));
                Finding::either(
                    given.is_some_and(|given| json::same(given, found)),
                    format!("the argument `{argument}` matches `{path}`"),
                    format!("the argument `{argument}` does not match `{path}`"),
                )
            }),
            Condition::CalledOk(tool) => match (facts.has_succeeded)(tool) {
                Some(has) => Finding::either(
                    has,
                    format!("`{tool}` has succeeded"),
                    format!("`{tool}` has not succeeded yet"),
                ),
                None => {
                    Finding::new(Truth::Unknown, format!("nobody knows whether `{tool}` succeeded"))
                }
            },
            Condition::All(guards) => combine(guards, facts, Truth::True, Truth::min),
            Condition::Any(guards) => combine(guards, facts, Truth::False, Truth::max),
            Condition::Not(guard) => {
                let (assumed, consent) = (facts.assumed.map(|it| !it), facts.consent.clone());
                let Finding { truth, because } =
                    guard.evaluate(&Facts { assumed, consent, ..*facts });
                let truth = match truth {
                    Truth::False => Truth::True,
                    Truth::Unknown => Truth::Unknown,
                    Truth::True => Truth::False,
                };
                Finding { truth, because }
            }
        }
    }
}

fn combine(
    guards: &[Guard],
    facts: &Facts<'_>,
    start: Truth,
    pick: fn(Truth, Truth) -> Truth,
) -> Finding {
    let findings: Vec<_> = guards.iter().map(|guard| guard.evaluate(facts)).collect();
    let truth = findings.iter().map(|finding| finding.truth).fold(start, pick);
    let deciding = findings.iter().filter(|finding| finding.truth == truth);
    Finding::new(
        truth,
        deciding.map(|finding| finding.because.as_str()).collect::<Vec<_>>().join(", and "),
    )
}

fn on_state(path: &str, facts: &Facts<'_>, test: impl FnOnce(&Value) -> Finding) -> Finding {
    if let Some(found) = facts.state.at_path(path) {
        return test(&found);
    }
    // A key that is unset only for want of a sure answer must not satisfy a `not`.
    let mut writers = facts.decisions.bank().iter().filter(|(_, decision)| {
        decision.writes.as_ref().is_some_and(|written| path_keys(path).any(|key| key == written))
    });
    match writers.find_map(|(id, _)| sure_answer(id, facts.state).err()) {
        Some(why) => {
            Finding::new(Truth::Unknown, format!("`{path}` could not be determined ({why})"))
        }
        None => Finding::new(Truth::False, format!("`{path}` is not set")),
    }
}

fn decided(id: &str, expect: &Expect, facts: &Facts<'_>) -> Finding {
    let wording = facts.decisions.get(id).map_or(id, |decision| decision.question().instructions());
    let Judgement { outcome, value, .. } = match sure_answer(id, facts.state) {
        Ok(answer) => answer,
        Err(why) => {
            let because = format!("the answer to \"{wording}\" is not known ({why})");
            return Finding::new(Truth::Unknown, because);
        }
    };
    let holds = match (outcome, expect) {
        (Outcome::No | Outcome::None, Expect::Is(expected)) => !expected,
        (_, Expect::Is(expected)) => *expected,
        (_, Expect::Option(option)) => outcome == Outcome::Chosen && value == *option,
        (_, Expect::Within { at_least, at_most }) => value.as_f64().is_some_and(|score| {
            at_least.is_none_or(|bound| score >= bound)
                && at_most.is_none_or(|bound| score <= bound)
        }),
    };
    let answer = if value.is_null() { "none of the options".into() } else { json::text(&value) };
    Finding::new(
        if holds { Truth::True } else { Truth::False },
        format!("the answer to \"{wording}\" is {answer}"),
    )
}

/// The answer to `id` for the user's latest message, or why there is none to go by.
fn sure_answer(id: &str, state: &State) -> Result<Judgement, String> {
    match current_answer(id, state) {
        None => Err("it was not asked about the user's latest message".into()),
        Some(Judgement { outcome: Outcome::Unsure, unanswered, .. }) => {
            Err(unanswered.unwrap_or_else(|| "the judge is unsure".into()))
        }
        Some(answer) => Ok(answer),
    }
}
