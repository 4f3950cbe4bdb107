//! What a decision model says, and what that amounts to.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::question::{Decision, NONE, Posed, Question};
use crate::{
    Judgement, Outcome,
    util::{gather::gather, json::Object},
};

/// Keeps 0.1 on the right side of 1 − 0.9.
const ROUNDING: f64 = 1e-9;

/// A decision model's answer to one question.
///
/// From JSON it is read as `{ type, … }` with the fields below; `type` is `boolean`, `choice`,
/// `score` or `refusal`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
#[non_exhaustive]
pub enum Answer {
    /// To a boolean question.
    Boolean {
        /// The probability of `true`.
        probability: f64,
    },
    /// To a choice.
    Choice {
        /// The name of the option picked.
        choice: String,
        /// The probability of each option, if known.
        probabilities: BTreeMap<String, f64>,
        /// How sure the model is. Without it, the picked option's probability counts.
        confidence: Option<f64>,
    },
    /// To a score.
    Score {
        /// The level, which may lie between two.
        score: f64,
        /// The probability of each level from 0 up, if known.
        probabilities: Vec<f64>,
        /// How sure the model is. The probability on the levels around `score` counts if higher.
        confidence: Option<f64>,
    },
    /// The model would not answer.
    Refusal,
}

impl Answer {
    /// `true` with this probability.
    pub fn boolean(probability: f64) -> Self {
        Self::Boolean { probability }
    }

    /// The option called `name`.
    pub fn choice(name: impl Into<String>, confidence: f64) -> Self {
        Self::Choice {
            choice: name.into(),
            probabilities: BTreeMap::new(),
            confidence: Some(confidence),
        }
    }

    /// The level `value`.
    pub fn score(value: f64, confidence: f64) -> Self {
        Self::Score { score: value, probabilities: Vec::new(), confidence: Some(confidence) }
    }

    /// Reads an answer by the field it has, which serves the Decisions API's form too.
    pub(crate) fn from_json(json: &Value) -> Option<Self> {
        let (listed, confidence) = (&json["probabilities"], json["confidence"].as_f64());
        if json["type"] == "refusal" {
            Some(Self::Refusal)
        } else if let Some(choice) = json["choice"].as_str() {
            let named = listed.as_object().into_iter().flat_map(Object::iter);
            let probabilities =
                gather(named.filter_map(|(name, p)| Some((name.clone(), p.as_f64()?))));
            Some(Self::Choice { choice: choice.into(), probabilities, confidence })
        } else if let Some(score) = json["score"].as_f64() {
            let at = |level: usize| {
                listed.get(level).or(listed.get(level.to_string())).and_then(Value::as_f64)
            };
            let levels =
                (0..255).rev().find(|&level| at(level).is_some()).map_or(0, |last| last + 1);
            let probabilities = (0..levels).map(|level| at(level).unwrap_or(0.0)).collect();
            Some(Self::Score { score, probabilities, confidence })
        } else {
            json["probability"].as_f64().or(json["noul"].as_f64()).map(Self::boolean)
        }
    }
}

impl TryFrom<Value> for Answer {
    type Error = &'static str;

    fn try_from(json: Value) -> Result<Self, Self::Error> {
        Self::from_json(&json).ok_or("an answer needs a `probability`, a `choice` or a `score`")
    }
}

impl Judgement {
    /// Weighs `answer`, and gives the value that the decision's `writes` key gets, if any.
    pub(crate) fn of(
        id: &str,
        decision: &Decision,
        posed: &Posed,
        answer: Option<&Answer>,
    ) -> (Self, Option<Value>) {
        let reading = match answer {
            None => return (Self::unanswered(id, "the judge gave no answer"), None),
            Some(Answer::Refusal) => {
                return (Self::unanswered(id, "the judge refused to answer"), None);
            }
            Some(answer) => read(posed, answer).filter(|reading| is_probability(reading.certainty)),
        };
        match reading {
            Some(Reading { outcome, value, written, certainty })
                if certainty + ROUNDING >= decision.threshold() =>
            {
                (Self { outcome, value, ..Self::unsure(id, Some(certainty)) }, written)
            }
            reading => (Self::unsure(id, reading.map(|reading| reading.certainty)), None),
        }
    }
}

struct Reading {
    outcome: Outcome,
    value: Value,
    written: Option<Value>,
    certainty: f64,
}

/// `None` for an answer that does not fit the question.
fn read(posed: &Posed, answer: &Answer) -> Option<Reading> {
    let plain = |outcome, value: Value, certainty| Reading {
        outcome,
        written: Some(value.clone()),
        value,
        certainty,
    };
    match (&posed.question, answer) {
        (Question::Boolean { .. }, &Answer::Boolean { probability })
            if is_probability(probability) =>
        {
            Some(match probability > 0.5 {
                true => plain(Outcome::Yes, true.into(), probability),
                false => plain(Outcome::No, false.into(), 1.0 - probability),
            })
        }
        (
            Question::Choice { options, .. },
            Answer::Choice { choice, probabilities, confidence },
        ) => {
            let index = options.iter().position(|(name, _)| name == choice)?;
            let certainty = confidence
                .or(probabilities.get(choice).copied())
                .filter(|_| probabilities.values().all(|&p| is_probability(p)))?;
            let written = posed.values.get(index).cloned();
            Some(match written.is_none() && choice == NONE {
                true => Reading { outcome: Outcome::None, value: Value::Null, written, certainty },
                false => Reading {
                    outcome: Outcome::Chosen,
                    value: choice.as_str().into(),
                    written,
                    certainty,
                },
            })
        }
        (
            Question::Score { levels, .. },
            &Answer::Score { score, ref probabilities, confidence },
        ) => {
            let is_valid = (0.0..=(levels.len() - 1) as f64).contains(&score)
                && probabilities.iter().chain(&confidence).all(|&p| is_probability(p));
            let around = (score.floor() as usize..=score.ceil() as usize)
                .filter_map(|level| probabilities.get(level));
            let certainty = confidence.unwrap_or(0.0).max(around.sum::<f64>().min(1.0));
            is_valid.then(|| plain(Outcome::Scored, score.into(), certainty))
        }
        _ => None,
    }
}

fn is_probability(number: f64) -> bool {
    (0.0..=1.0).contains(&number)
}
