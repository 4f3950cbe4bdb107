//! The shape of an Interactions request. The other rules are checked on its translation.

use serde_json::Value;

use crate::Settings;
use crate::json::{Proto, entries, is_one_of};
use crate::models::LEVELS;
use crate::refusal::{Refusal, Verdict, require};

const FIELDS: &str = "model input stream store system_instruction tools generation_config \
    response_format safety_settings continuation_token previous_interaction_id service_tier labels";
const CONFIG: &str = "max_output_tokens thinking_level thinking_summaries tool_choice seed \
    stop_sequences temperature top_p stream_function_call_arguments";
const BUILT_IN: &str = "google_search url_context code_execution";

pub(super) fn check(body: &Value, settings: &Settings) -> Verdict {
    known_fields(body, "", FIELDS)?;
    require!(!body.text("model").is_empty(), "model is required.");
    require!(
        settings.allow_stored || (body["store"] == false && !body.has("previous_interaction_id")),
        "mock-gemini: store must be false, or the service keeps the conversation."
    );
    require!(
        body.field("system_instruction").is_none_or(Value::is_string),
        "system_instruction must be a string."
    );
    check_config(&body["generation_config"])?;
    let format = &body["response_format"];
    known_fields(format, "response_format", "type mime_type schema")?;
    require!(format.is_null() || format["type"] == "text", "response_format.type must be 'text'.");
    for (index, tool) in body.list("tools").iter().enumerate() {
        let (at, kind) = (format!("tools[{index}]"), tool.text("type"));
        require!(kind == "function" || is_one_of(kind, BUILT_IN), "{at}: unknown type {kind:?}.");
        let fields = if kind == "function" { "type name description parameters" } else { "type" };
        known_fields(tool, &at, fields)?;
    }
    for (index, setting) in body.list("safety_settings").iter().enumerate() {
        known_fields(setting, &format!("safety_settings[{index}]"), "type threshold method")?;
    }
    if body["input"].is_string() {
        return Ok(());
    }
    let mut steps = body.list("input").iter().enumerate();
    steps.try_for_each(|(index, step)| check_step(step, &format!("input[{index}]")))
}

fn check_config(config: &Value) -> Verdict {
    known_fields(config, "generation_config", CONFIG)?;
    for (name, values) in [("thinking_level", LEVELS), ("thinking_summaries", &["auto", "none"])] {
        require!(
            !config.has(name) || values.contains(&config.text(name)),
            "The value {} is not supported for 'generation_config.{name}'.",
            config[name]
        );
    }
    Ok(())
}

fn check_step(step: &Value, at: &str) -> Verdict {
    require!(!step.text("type").is_empty(), "{at}.type is required.");
    let needs = |name: &str| {
        require!(!step.text(name).is_empty(), "{at}.{name} is required.");
        Ok::<_, Refusal>(())
    };
    match step.text("type") {
        "user_input" => {
            known_fields(step, at, "type content")?;
            return check_blocks(&step["content"], &format!("{at}.content"), false);
        }
        "function_result" => return check_result(step, at),
        "model_output" => check_blocks(&step["content"], &format!("{at}.content"), true)?,
        "thought" => {
            needs("signature")?;
            if step.has("summary") {
                check_blocks(&step["summary"], &format!("{at}.summary"), true)?;
            }
        }
        "function_call" => {
            needs("id")?;
            require!(step["arguments"].is_object(), "{at}.arguments must be an object.");
        }
        _ => {}
    }
    could_be_issued(step, at)
}

fn check_result(step: &Value, at: &str) -> Verdict {
    known_fields(step, at, "type call_id name result is_error")?;
    require!(!step.text("call_id").is_empty(), "{at}.call_id is required.");
    match &step["result"] {
        Value::String(_) | Value::Object(_) => Ok(()),
        blocks @ Value::Array(_) => check_blocks(blocks, &format!("{at}.result"), false),
        _ => Err(Refusal::violation(format!("{at}.result must be text, an object or content."))),
    }
}

fn check_blocks(blocks: &Value, at: &str, from_model: bool) -> Verdict {
    let blocks = blocks.as_array().map_or(&[][..], Vec::as_slice);
    require!(!blocks.is_empty(), "{at} must not be empty.");
    for (index, block) in blocks.iter().enumerate() {
        let at = format!("{at}[{index}]");
        match block.text("type") {
            _ if from_model => could_be_issued(block, &at)?,
            "text" => {
                known_fields(block, &at, "type text")?;
                require!(!block.text("text").trim().is_empty(), "{at}.text is required.");
            }
            "image" | "audio" | "video" | "document" => check_media(block, &at)?,
            // The service has been seen to take a result here too.
            "function_result" => check_result(block, &at)?,
            other => return Err(Refusal::violation(format!("{at}: unknown type {other:?}."))),
        }
    }
    Ok(())
}

fn check_media(block: &Value, at: &str) -> Verdict {
    known_fields(block, at, "type mime_type data uri resolution")?;
    require!(block.has("data") != block.has("uri"), "{at} needs either data or a uri.");
    let mime_type = block.text("mime_type").to_ascii_lowercase();
    let family = mime_type.split('/').next().filter(|f| is_one_of(f, "image audio video"));
    require!(
        mime_type.is_empty() || block["type"] == family.unwrap_or("document"),
        "{at}: the type does not go with the mime_type {mime_type:?}."
    );
    Ok(())
}

/// The service takes back whatever it sent, and it may be newer than this mock. But it never sends
/// a name in camelCase, which would be generateContent's.
fn could_be_issued(object: &Value, at: &str) -> Verdict {
    require!(!object.text("type").is_empty(), "{at}.type is required.");
    entries(object).try_for_each(|(key, _)| known(!key.contains(char::is_uppercase), key, at))
}

/// Unlike generateContent, this API takes one spelling only.
fn known_fields(object: &Value, at: &str, names: &str) -> Verdict {
    require!(object.is_object() || object.is_null(), "Invalid value at '{at}': {object}");
    entries(object).try_for_each(|(key, _)| known(is_one_of(key, names), key, at))
}

fn known(is_known: bool, key: &str, at: &str) -> Verdict {
    let place = if at.is_empty() { String::new() } else { format!(" at '{at}'") };
    require!(is_known, "Unknown parameter '{key}'{place}.");
    Ok(())
}
