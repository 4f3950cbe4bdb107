//! Signatures, call ids and continuation tokens must come back as the mock issued them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::{all_parts, of_kind, shape};
use crate::json::{Proto, entries, is_one_of};
use crate::ledger::Ledger;
use crate::refusal::{Verdict, require};
use crate::{Request, Settings};

pub(super) const CORRUPTED: &str = "Corrupted thought signature.";
const DUMMIES: [&str; 2] =
    ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];

pub(super) fn check(request: &Request, ledger: &Ledger, settings: &Settings) -> Verdict {
    let body = request.generate_content();
    for part in all_parts(body) {
        let (call, result) = (part.at("functionCall"), part.at("functionResponse"));
        shape::own_id(call.text("id"), request.protocol, ledger, settings)?;
        require!(
            settings.trust_foreign
                || !request.is_for_vertex()
                || !call.has("id") && !result.has("id"),
            "Invalid JSON payload received. Unknown name \"id\": Cannot find field."
        );
    }
    if !settings.trust_foreign {
        all_parts(body).try_for_each(|part| check_signature(part, ledger))?;
        // Interactions needs an id on every call, so there a client has to make some up.
        if !request.is_interaction() {
            all_parts(body).try_for_each(|part| check_id(part, ledger))?;
        }
        check_batches(body.list("contents"), ledger)?;
    }
    if body.has("continuationToken") {
        match ledger.continuations.get(body.text("continuationToken")) {
            Some(first) => require!(
                without_token(&first.json) == without_token(&request.json),
                "The request does not match the one that the continuation token is for."
            ),
            None => require!(settings.trust_foreign, "Invalid continuation token."),
        }
    }
    Ok(())
}

fn check_signature(part: &Value, ledger: &Ledger) -> Verdict {
    let signature = part.text("thoughtSignature");
    require!(
        !part.has("thoughtSignature")
            || ledger.signatures.contains(signature)
            || ledger.rejected.contains(signature)
            || DUMMIES.iter().any(|d| signature == *d || signature == STANDARD.encode(d)),
        "{CORRUPTED}"
    );
    Ok(())
}

fn check_id(part: &Value, ledger: &Ledger) -> Verdict {
    let call = part.at("functionCall");
    require!(
        !call.has("id") || ledger.calls.contains_key(call.text("id")),
        "function_call.id {} was not issued by the API.",
        call.at("id")
    );
    Ok(())
}

/// Catches "call, result, call, result" where the two calls came in one reply.
fn check_batches(contents: &[Value], ledger: &Ledger) -> Verdict {
    for window in contents.windows(3) {
        let earlier = of_kind(&window[0], "functionCall");
        let later = of_kind(&window[2], "functionCall");
        let (Some(earlier), Some(later)) = (earlier.last(), later.first()) else { continue };
        let sibling = ledger.calls.get(later.text("id")).and_then(Option::as_deref);
        require!(
            sibling != Some(earlier.text("id")),
            "Parallel function calls must be sent back in one content, before their responses."
        );
    }
    Ok(())
}

fn without_token(body: &Value) -> BTreeMap<&str, &Value> {
    entries(body).filter(|(key, _)| !is_one_of(key, "continuationToken")).collect()
}
