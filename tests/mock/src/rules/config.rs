//! `generationConfig`.

use serde_json::Value;

use super::known_fields;
use super::tools::check_openapi;
use crate::json::{Proto, entries, find};
use crate::models::{Era, LEVELS, Model};
use crate::refusal::{Verdict, require};

const FIELDS: &str = "stopSequences responseMimeType responseSchema responseJsonSchema \
    responseModalities candidateCount maxOutputTokens temperature topP topK seed presencePenalty \
    frequencyPenalty responseLogprobs logprobs enableEnhancedCivicAnswers speechConfig \
    thinkingConfig imageConfig mediaResolution";

pub(super) fn check(config: &Value, model: &Model) -> Verdict {
    known_fields(config, "generation_config", FIELDS)?;
    for name in ["temperature", "topP", "topK"] {
        require!(
            !config.has(name) || model.era != Era::Current,
            "{name} is not supported for this model."
        );
    }
    require!(
        !config.has("candidateCount") || model.era == Era::Two,
        "Multiple candidates is not enabled for this model."
    );
    require!(
        !config.has("presencePenalty") && !config.has("frequencyPenalty"),
        "Penalty is not enabled for this model."
    );
    require!(
        config.field("maxOutputTokens").is_none_or(|max| max.as_u64() > Some(0)),
        "* GenerateContentRequest.generation_config.max_output_tokens: max_output_tokens must be \
         positive."
    );
    check_thinking(config.at("thinkingConfig"))?;
    check_output(config)
}

fn check_thinking(thinking: &Value) -> Verdict {
    const AT: &str = "generation_config.thinking_config";
    known_fields(thinking, AT, "includeThoughts thinkingBudget thinkingLevel")?;
    let Some(level) = thinking.field("thinkingLevel") else { return Ok(()) };
    require!(
        LEVELS.iter().any(|known| thinking.text("thinkingLevel").eq_ignore_ascii_case(known)),
        "Invalid value at '{AT}.thinking_level', {level}"
    );
    require!(
        !thinking.has("thinkingBudget"),
        "You can only set only one of thinking budget and thinking level."
    );
    Ok(())
}

fn check_output(config: &Value) -> Verdict {
    check_openapi(config.at("responseSchema"), "generation_config.response_schema")?;
    let Some(schema) = config.field("responseJsonSchema") else { return Ok(()) };
    require!(
        !config.has("responseSchema"),
        "response_schema and response_json_schema are mutually exclusive."
    );
    require!(
        config.text("responseMimeType") == "application/json",
        "response_json_schema needs the response mime type 'application/json'."
    );
    let ref_with_sibling = |value: &Value| {
        value["$ref"].is_string() && entries(value).any(|(key, _)| !key.starts_with('$'))
    };
    require!(
        find(schema, &ref_with_sibling).is_none(),
        "response_json_schema: a schema with $ref may only have other keys that start with $."
    );
    Ok(())
}
