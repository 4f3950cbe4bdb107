//! The checks that the service makes before it answers.

mod chat_completions;
mod config;
mod decisions;
mod history;
mod interactions;
mod issued;
mod limits;
mod messages;
mod other_limits;
mod parts;
mod shape;
mod tools;

use serde_json::Value;

use crate::json::{Proto, entries, is_one_of};
use crate::ledger::Ledger;
use crate::models::Model;
use crate::refusal::{Refusal, Verdict, require};
use crate::request::Endpoint;
use crate::{Protocol, Request, Settings};

const FIELDS: &str = "model contents systemInstruction tools toolConfig safetySettings \
    generationConfig cachedContent continuationToken serviceTier store";

/// The key is checked first. The client's mistakes come next, so that no limit can hide one.
pub(crate) fn check(request: &Request, settings: &Settings, ledger: &Ledger) -> Verdict {
    let body = &request.json;
    if request.endpoint == Endpoint::Unknown {
        let message = format!("mock-gemini: no such endpoint: {}", request.path);
        return Err(Refusal { code: 404, ..Refusal::violation(message) });
    }
    check_key_header(request)?;
    if !request.protocol.is_gemini() {
        return check_other(request, settings, ledger);
    }
    limits::key(request, settings)?;
    require!(body.is_object(), "Invalid JSON payload received. Root element must be a message.");
    if request.endpoint == Endpoint::Decisions {
        decisions::check(body)?;
        return limits::decision(request, settings);
    }

    let model = Model::new(&request.model, settings);
    if request.endpoint == Endpoint::CountTokens {
        known_fields(body, "", "contents generateContentRequest")?;
        parts::check(body.field("generateContentRequest").unwrap_or(body))?;
        return limits::reachable(request, model.missing, settings);
    }
    if request.is_interaction() {
        interactions::check(body, settings)?;
    } else {
        known_fields(body, "", FIELDS)?;
    }
    let holds_history = !body.has("previous_interaction_id");
    let body = request.generate_content();
    parts::check(body)?;
    if holds_history {
        history::check(body.list("contents"), &model)?;
    }
    issued::check(request, ledger, settings)?;
    tools::check(body, &model, request.is_for_vertex())?;
    config::check(body.at("generationConfig"), &model)?;
    limits::generation(request, &model, settings, ledger)
}

/// Checks a request to chat completions or Messages.
fn check_other(request: &Request, settings: &Settings, ledger: &Ledger) -> Verdict {
    other_limits::key(request, settings)?;
    require!(!request.model.is_empty(), "model: Field required");
    require!(request.endpoint == Endpoint::Stream, "mock-gemini: only `stream: true` is served");
    match request.protocol {
        Protocol::Messages => messages::check(request, ledger, settings)?,
        _ => chat_completions::check(&request.json, ledger, settings)?,
    }
    other_limits::generation(request, settings, ledger)
}

/// A key in another provider's header is likely to be that provider's key.
fn check_key_header(request: &Request) -> Verdict {
    let protocol = request.protocol;
    for (name, is_own) in
        [("x-goog-api-key", protocol.is_gemini()), ("x-api-key", protocol == Protocol::Messages)]
    {
        require!(is_own || !request.headers.contains_key(name), "{name} is another API's header.");
    }
    Ok(())
}

/// Checks that `message`, if present, is an object with none but the space-separated `names`.
fn known_fields(message: &Value, at: &str, names: &str) -> Verdict {
    require!(message.is_object() || message.is_null(), "Invalid value at '{at}': {message}");
    let place = if at.is_empty() { String::new() } else { format!(" at '{at}'") };
    for (key, _) in entries(message) {
        require!(
            is_one_of(key, names),
            "Invalid JSON payload received. Unknown name \"{key}\"{place}: Cannot find field."
        );
    }
    Ok(())
}

/// Every part of the history, the media inside function responses included.
fn all_parts(body: &Value) -> impl Iterator<Item = &Value> {
    let parts = body.list("contents").iter().flat_map(|content| content.list("parts"));
    parts.flat_map(|part| [part].into_iter().chain(part.at("functionResponse").list("parts")))
}

/// A content's values of one part kind, such as `functionCall`.
fn of_kind<'a>(content: &'a Value, kind: &str) -> Vec<&'a Value> {
    content.list("parts").iter().filter_map(|part| part.field(kind)).collect()
}
