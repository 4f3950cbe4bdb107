//! The shape and limits of a decision request.

use serde_json::Value;

use super::known_fields;
use super::parts::is_base64;
use crate::json::{Proto, entries};
use crate::refusal::{Refusal, Verdict, require};

pub(super) fn check(body: &Value) -> Verdict {
    known_fields(body, "", "model input questions")?;
    require!(!body.text("model").is_empty(), "model is required.");
    match body.at("input") {
        Value::String(text) => require!(!text.is_empty(), "input is required."),
        _ => {
            require!(!body.list("input").is_empty(), "input is required.");
            body.list("input").iter().try_for_each(check_block)?;
        }
    }
    let questions = body["questions"].as_object();
    require!(
        questions.is_some_and(|questions| (1..=1000).contains(&questions.len())),
        "questions must hold between 1 and 1000 questions."
    );
    questions.into_iter().flatten().try_for_each(|(id, question)| check_question(id, question))
}

fn check_block(block: &Value) -> Verdict {
    match block.text("type") {
        "text" => require!(block["text"].is_string(), "input: a text block needs text."),
        "image" | "audio" | "video" | "document" => require!(
            block.has("uri") || (is_base64(block.text("data")) && block.has("mime_type")),
            "input: a media block needs a uri, or base64 data and a mime_type."
        ),
        other => return Err(Refusal::violation(format!("input: unknown content type {other:?}."))),
    }
    Ok(())
}

fn check_question(id: &str, question: &Value) -> Verdict {
    require!(
        (1..=64).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        "question id {id:?} must match [A-Za-z0-9_-]{{1,64}}."
    );
    let at = format!("questions.{id}");
    known_fields(question, &at, "type instructions criteria")?;
    require!(is_filled(&question["instructions"]), "{at}.instructions must be non-empty text.");
    let criteria = question.at("criteria");
    let at = format!("{at}.criteria");
    match question.text("type") {
        "noul" => check_noul(criteria, &at),
        "choice" => check_choice(criteria, &at),
        "score" => check_score(criteria, &at),
        other => Err(Refusal::violation(format!("questions.{id}: unknown type {other:?}."))),
    }
}

fn check_noul(criteria: &Value, at: &str) -> Verdict {
    known_fields(criteria, at, "true_description false_description")?;
    require!(entries(criteria).all(|(_, text)| text.is_string()), "{at} must hold strings.");
    Ok(())
}

fn check_choice(criteria: &Value, at: &str) -> Verdict {
    let options = criteria.as_object();
    require!(
        options.is_some_and(|options| (2..=255).contains(&options.len())),
        "{at} must hold between 2 and 255 options."
    );
    for (id, description) in options.into_iter().flatten() {
        require!(
            (1..=128).contains(&id.len())
                && id.trim() == id
                && id.chars().all(|c| c.is_ascii() && !c.is_ascii_control()),
            "{at}: option id {id:?} must be 1 to 128 ASCII characters, without control \
             characters or outer spaces."
        );
        require!(description.is_string(), "{at}.{id}: the description must be a string.");
    }
    Ok(())
}

fn check_score(criteria: &Value, at: &str) -> Verdict {
    let levels = criteria.as_array().map_or(&[][..], Vec::as_slice);
    require!((2..=255).contains(&levels.len()), "{at} must hold between 2 and 255 levels.");
    require!(levels.iter().all(is_filled), "{at}: every level must be non-empty text.");
    Ok(())
}

fn is_filled(text: &Value) -> bool {
    text.as_str().is_some_and(|text| !text.trim().is_empty())
}
