//! Gemini's refusals that a correct client can also get: keys, sizes and what a model supports.

use serde_json::Value;

use super::all_parts;
use super::issued::CORRUPTED;
use crate::json::Proto;
use crate::ledger::Ledger;
use crate::models::{Budget, Model};
use crate::refusal::{Refusal, Verdict, refuse};
use crate::{Request, Settings};

pub(super) fn key(request: &Request, settings: &Settings) -> Verdict {
    match (request.key(), &settings.required_key) {
        (None, _) if !settings.keyless => refuse(
            403,
            "Method doesn't allow unregistered callers (callers without established identity). \
             Please use API Key or other form of API consumer identity to call this API.",
        ),
        (Some(key), Some(required)) if key != required => Err(Refusal {
            reason: Some("API_KEY_INVALID"),
            ..Refusal::blameless(400, "API key not valid. Please pass a valid API key.")
        }),
        _ => Ok(()),
    }
}

pub(super) fn generation(
    request: &Request,
    model: &Model,
    settings: &Settings,
    ledger: &Ledger,
) -> Verdict {
    reachable(request, model.missing, settings)?;
    let body = request.generate_content();
    thinking(body.at("generationConfig").at("thinkingConfig"), model)?;
    for part in all_parts(body) {
        if ledger.rejected.contains(part.text("thoughtSignature")) {
            return refuse(400, CORRUPTED);
        }
        if let Some(data) = part.field("inlineData").or(part.field("fileData")) {
            media(data.text("mimeType"), data.text("fileUri"), settings)?;
        }
    }
    fits(request, settings.context_limit.unwrap_or(model.context))
}

pub(super) fn decision(request: &Request, settings: &Settings) -> Verdict {
    let missing = !request.model.starts_with("gemini-decision-")
        || settings.missing_models.contains(&request.model);
    reachable(request, missing, settings)?;
    for block in request.json.list("input") {
        media(block.text("mimeType"), block.text("uri"), settings)?;
    }
    fits(request, settings.decision_limit)
}

pub(super) fn reachable(request: &Request, model_missing: bool, settings: &Settings) -> Verdict {
    let limit = settings.size_limit;
    if request.body.len() > limit {
        return refuse(400, format!("Request payload size exceeds the limit: {limit} bytes."));
    }
    if model_missing {
        let message = format!(
            "models/{} is not found for API version v1beta, or is not supported for \
             generateContent. Call ModelService.ListModels to see the list of available models \
             and their supported methods.",
            request.model
        );
        return refuse(404, message);
    }
    Ok(())
}

fn thinking(config: &Value, model: &Model) -> Verdict {
    let level = config.text("thinkingLevel").to_ascii_uppercase();
    if !level.is_empty() && !model.levels.iter().any(|known| level.eq_ignore_ascii_case(known)) {
        return refuse(400, format!("Thinking level {level} is not supported for this model."));
    }
    match (model.budget, config.at("thinkingBudget").as_i64()) {
        (Budget::NotZero, Some(0)) => {
            refuse(400, "Budget 0 is invalid. This model only works in thinking mode.")
        }
        (Budget::Unsupported, Some(_)) => {
            refuse(400, "Thinking budget is not supported for this model.")
        }
        _ => Ok(()),
    }
}

fn media(mime_type: &str, uri: &str, settings: &Settings) -> Verdict {
    if settings.expired_files.iter().any(|expired| expired == uri) {
        let id = uri.rsplit('/').next().unwrap_or(uri);
        let message =
            format!("You do not have permission to access the File {id} or it may not exist.");
        return refuse(403, message);
    }
    if !settings.admits(mime_type) {
        return refuse(400, format!("Unsupported MIME type: {mime_type}"));
    }
    Ok(())
}

fn fits(request: &Request, limit: usize) -> Verdict {
    if request.tokens() <= limit {
        return Ok(());
    }
    let message =
        format!("The input token count exceeds the maximum number of tokens allowed ({limit}).");
    refuse(400, message)
}
