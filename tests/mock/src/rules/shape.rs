//! Checks that chat completions and Messages share. Unlike Gemini, they take names in one spelling.

use serde_json::Value;

use crate::json::entries;
use crate::ledger::Ledger;
use crate::refusal::{Verdict, require};
use crate::{Protocol, Settings};

/// Checks that `object`, if present, has none but the space-separated `names`.
pub(super) fn only(object: &Value, at: &str, names: &str) -> Verdict {
    require!(object.is_object() || object.is_null(), "{at}: Input should be an object");
    for (key, _) in entries(object) {
        let path = if at.is_empty() { key.into() } else { format!("{at}.{key}") };
        require!(is_among(key, names), "{path}: Extra inputs are not permitted");
    }
    Ok(())
}

pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

pub(super) fn name(name: &str, at: &str) -> Verdict {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    require!(
        (1..=64).contains(&name.len()) && name.chars().all(is_allowed),
        "{at}: String should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"
    );
    Ok(())
}

/// A client may make an id up, but must not pass on another provider's.
pub(super) fn own_id(id: &str, to: Protocol, ledger: &Ledger, settings: &Settings) -> Verdict {
    let is_foreign = match ledger.other_calls.get(id) {
        Some(issuer) => *issuer != to,
        None => !to.is_gemini() && ledger.calls.contains_key(id),
    };
    require!(settings.trust_foreign || !is_foreign, "The call id {id} is another provider's.");
    Ok(())
}

/// An object in `schema` that is open to properties which it does not list.
pub(super) fn open_object(schema: &Value) -> Option<&Value> {
    crate::json::find(schema, &|it| it["type"] == "object" && it["additionalProperties"] != false)
}
