//! What the log, the steps and the transcript say about decisions.

use serde::{Deserialize, Serialize};

use crate::{Error, Judgement};

/// A round of answers, or the gate's ruling on one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DecisionReport {
    /// The new answers. Empty for a ruling.
    pub answers: Vec<Judgement>,
    /// How long the judge took, in milliseconds.
    pub latency_ms: u64,
    /// Why the judge gave no answers, or a question could not be put.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// What the gate made of a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ruling: Option<Ruling>,
}

/// Why a call ran or did not: a coding agent's, or one that a guard, a stage or `once` governs.
/// A later ruling on the same call replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Ruling {
    /// The call's id.
    pub id: String,
    /// What was ruled.
    pub verdict: Admission,
    /// Who let it run, if it may or did.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub by: Option<Authority>,
    /// Who answered the question about it, as `answer` was told.
    #[serde(rename = "answeredBy", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub answered_by: Option<String>,
    /// The command or the paths of a coding agent's call.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub target: Option<String>,
    /// The facts behind it.
    pub reason: String,
    /// The answers that it rests on, with their certainty.
    pub answers: Vec<Judgement>,
}

/// The gate's word on a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Admission {
    /// It may run, unless a hook refuses it.
    Admitted,
    /// It does not run.
    Refused,
    /// A coding agent ran it without asking.
    Unasked,
    /// A person is asked.
    #[serde(other)]
    Asked,
}

/// Who let a call run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Authority {
    /// A rule, or a guard that needed no judge.
    Rule,
    /// The judge, whose answers made a guard hold.
    Judge,
    /// A person, or whatever answers `on_permission` for one.
    Person,
    /// The command line's `--approve all`.
    Approve,
    /// Nobody: the agent did not ask.
    Nobody,
}
