//! What a judge's answer amounts to.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How the id of a consent question begins.
pub(crate) const CONSENT: &str = "confirmed:";

/// What an answer amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Surely true.
    Yes,
    /// Surely false.
    No,
    /// An option was picked.
    Chosen,
    /// The none option was picked.
    None,
    /// A score was given.
    Scored,
    /// Short of the threshold, invalid, or not answered at all.
    #[serde(other)]
    Unsure,
}

/// One question's answer, as guards read it and the transcript shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[non_exhaustive]
pub struct Judgement {
    /// The question's id; for consent, `confirmed:` and the tool's name.
    pub id: String,
    /// What the answer amounts to.
    pub outcome: Outcome,
    /// The boolean, the option's name or the score. `null` when the outcome is `none` or `unsure`.
    pub value: Value,
    /// How sure the model was, from 0 to 1, if it gave a valid answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// Why there is no answer at all, as when the judge is down. Such a question is asked again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unanswered: Option<String>,
}

impl Judgement {
    pub(crate) fn unanswered(id: &str, why: impl Into<String>) -> Self {
        Self { unanswered: Some(why.into()), ..Self::unsure(id, None) }
    }

    pub(crate) fn unsure(id: &str, confidence: Option<f64>) -> Self {
        Self {
            id: id.into(),
            outcome: Outcome::Unsure,
            value: Value::Null,
            confidence,
            unanswered: None,
        }
    }
}
