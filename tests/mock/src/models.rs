//! What each model accepts.

use crate::Settings;

/// Models of one era share their request rules.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Era {
    /// Up to 2.5: signatures are optional.
    Two,
    /// 3 to 3.5: calls must be signed.
    Three,
    /// From 3.6: no prefill and no sampling settings either.
    Current,
}

/// The values of `thinkingBudget` that a model takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Budget {
    Any,
    NotZero,
    Unsupported,
}

pub(crate) struct Model {
    pub era: Era,
    /// The thinking levels that it takes.
    pub levels: &'static [&'static str],
    pub budget: Budget,
    pub context: usize,
    pub missing: bool,
}

pub(crate) const LEVELS: &[&str] = &["minimal", "low", "medium", "high", "xhigh"];
const MINIMAL_TO_HIGH: &[&str] = &["minimal", "low", "medium", "high"];
const LOW_TO_HIGH: &[&str] = &["low", "medium", "high"];
const LOW_TO_XHIGH: &[&str] = &["low", "medium", "high", "xhigh"];

impl Model {
    pub fn new(id: &str, settings: &Settings) -> Self {
        let target = resolve(id, settings);
        let old = target.starts_with("gemini-1.") || target.starts_with("gemini-2.");
        let gemma = target.starts_with("gemma-");
        let (era, levels, budget): (_, &[&str], _) = match target {
            _ if old => (Era::Two, &[], Budget::Any),
            _ if gemma => (Era::Three, &["minimal", "high"], Budget::Unsupported),
            "gemini-3-pro-preview" | "gemini-3.1-pro-preview" => {
                (Era::Three, LOW_TO_HIGH, Budget::NotZero)
            }
            "gemini-3-flash-preview" | "gemini-3.1-flash-lite" | "gemini-3.5-flash" => {
                (Era::Three, MINIMAL_TO_HIGH, Budget::Any)
            }
            "gemini-3.5-flash-lite" => (Era::Three, MINIMAL_TO_HIGH, Budget::NotZero),
            "gemini-3.6-flash" => (Era::Current, MINIMAL_TO_HIGH, Budget::Any),
            "gemini-3.7-flash" | "gemini-3.8-flash" | "gemini-4-carbon" => {
                (Era::Current, LOW_TO_HIGH, Budget::Any)
            }
            "gemini-4-hydrogen" | "gemini-4-neon" => (Era::Current, LOW_TO_XHIGH, Budget::Any),
            // Helium, and any id we have not heard of, which is likely to be newer still.
            _ => (Era::Current, LEVELS, Budget::Any),
        };
        let retired = old || matches!(target, "gemini-3-pro-preview" | "gemini-4-argon");
        let missing = (retired && !settings.serve_retired)
            || settings.missing_models.iter().any(|missing| missing == id);
        Self { era, levels, budget, context: if gemma { 262_144 } else { 1_048_576 }, missing }
    }
}

/// The id of the model that answers for `id`.
pub(crate) fn resolve<'a>(id: &'a str, settings: &Settings) -> &'a str {
    match id {
        "gemini-flash-latest" => "gemini-3.8-flash",
        "gemini-flash-lite-latest" => "gemini-3.5-flash-lite",
        "gemini-pro-latest" => "gemini-3.1-pro-preview",
        "gemini-2.5-flash" if !settings.serve_retired => "gemini-3.5-flash-lite",
        _ => id,
    }
}
