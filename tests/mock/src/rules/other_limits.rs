//! The refusals of `limits.rs`, as chat completions and Messages word them.

use super::all_parts;
use crate::json::Proto;
use crate::ledger::{self, Ledger};
use crate::refusal::{Verdict, refuse};
use crate::{Protocol, Request, Settings};

pub(super) const INVALID_SIGNATURE: &str = "Invalid `signature` in `thinking` block";
pub(super) const UNVERIFIED: &str = "The encrypted content could not be verified.";
const CONTEXT: usize = 1_048_576;

pub(super) fn key(request: &Request, settings: &Settings) -> Verdict {
    match (request.key(), &settings.required_key) {
        (None, _) if !settings.keyless => refuse(401, "You didn't provide an API key."),
        (Some(key), Some(required)) if key != required => refuse(401, "API key is invalid."),
        _ => Ok(()),
    }
}

pub(super) fn generation(request: &Request, settings: &Settings, ledger: &Ledger) -> Verdict {
    let is_messages = request.protocol == Protocol::Messages;
    if request.body.len() > settings.size_limit {
        return refuse(413, "Request exceeds the maximum allowed number of bytes.");
    }
    if settings.missing_models.contains(&request.model) {
        return refuse(404, format!("model: {}", request.model));
    }
    signatures(request, settings, ledger)?;
    for part in all_parts(request.generate_content()) {
        let (kind, uri) = (part["inlineData"].text("mimeType"), part["fileData"].text("fileUri"));
        if !settings.admits(kind) {
            return refuse(400, format!("Unsupported MIME type: {kind}"));
        }
        if settings.expired_files.iter().any(|gone| gone == uri) {
            let at =
                if is_messages { "messages.0.content.0.image.source" } else { "Invalid image" };
            return refuse(400, format!("{at}: the file cannot be read"));
        }
    }
    match (request.tokens(), settings.context_limit.unwrap_or(CONTEXT)) {
        (size, limit) if size <= limit => Ok(()),
        (size, limit) if is_messages => {
            refuse(400, format!("prompt is too long: {size} tokens > {limit} maximum"))
        }
        (size, limit) => refuse(
            400,
            format!(
                "This model's maximum context length is {limit} tokens. However, your messages \
                 resulted in {size} tokens."
            ),
        ),
    }
}

fn signatures(request: &Request, settings: &Settings, ledger: &Ledger) -> Verdict {
    let messages = request.json.list("messages");
    for (index, message) in messages.iter().enumerate() {
        if ledger::chat_signatures(message).any(|it| ledger.rejected.contains(it)) {
            return refuse(400, UNVERIFIED);
        }
        for signature in message.list("content").iter().filter_map(ledger::block_signature) {
            let has_moved = ledger
                .thought(signature, Protocol::Messages)
                .is_some_and(|thought| thought.request.json.list("messages") != &messages[..index]);
            if ledger.rejected.contains(signature) || settings.bind_signatures && has_moved {
                return refuse(400, format!("messages.{index}: {INVALID_SIGNATURE}"));
            }
        }
    }
    Ok(())
}
