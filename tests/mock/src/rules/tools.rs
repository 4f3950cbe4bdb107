//! `tools` and `toolConfig`.

use std::collections::HashSet;

use serde_json::Value;

use super::known_fields;
use crate::json::{Proto, entries, is_one_of};
use crate::models::{Era, Model};
use crate::refusal::{Verdict, require};

const BUILT_IN: &str =
    "googleSearch googleSearchRetrieval urlContext codeExecution fileSearch googleMaps computerUse";
const DECLARATION: &str =
    "name description behavior parameters parametersJsonSchema response responseJsonSchema";
const OPENAPI: &str = "type format title description nullable enum items minItems maxItems \
    properties required minProperties maxProperties minLength maxLength pattern example anyOf \
    propertyOrdering default minimum maximum";

pub(super) fn check(body: &Value, model: &Model, is_vertex: bool) -> Verdict {
    let mut names = HashSet::new();
    let mut built_in = false;
    for (index, tool) in body.list("tools").iter().enumerate() {
        let at = format!("tools[{index}]");
        known_fields(tool, &at, &format!("functionDeclarations {BUILT_IN}"))?;
        built_in |= entries(tool).any(|(key, _)| is_one_of(key, BUILT_IN));
        for (index, function) in tool.list("functionDeclarations").iter().enumerate() {
            check_function(function, &format!("{at}.function_declarations[{index}]"))?;
            let name = function.text("name");
            require!(names.insert(name), "Duplicate function declaration found: {name}");
        }
    }

    const FIELDS: &str = "functionCallingConfig retrievalConfig includeServerSideToolInvocations";
    let config = body.at("toolConfig");
    known_fields(config, "tool_config", FIELDS)?;
    let server_side = *config.at("includeServerSideToolInvocations") == true;
    require!(!server_side || !is_vertex, "Vertex AI has no include_server_side_tool_invocations.");
    require!(
        !server_side || model.era != Era::Two,
        "Tool call context circulation is not enabled for this model."
    );
    require!(
        server_side || is_vertex || !built_in || names.is_empty(),
        "Please enable tool_config.include_server_side_tool_invocations to use Built-in tools \
         with Function calling."
    );
    config.field("functionCallingConfig").map_or(Ok(()), |calling| check_calling(calling, &names))
}

fn check_function(function: &Value, at: &str) -> Verdict {
    known_fields(function, at, DECLARATION)?;
    let name = function.text("name");
    require!(
        name.len() <= 128
            && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c)),
        "* GenerateContentRequest.{at}.name: Invalid function name. Must start with a letter or \
         an underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons \
         (:), or dashes (-), with a maximum length of 128."
    );
    let (openapi, schema) = (function.field("parameters"), function.field("parametersJsonSchema"));
    require!(
        openapi.is_none() || schema.is_none(),
        "{at}: parameters and parameters_json_schema are mutually exclusive."
    );
    require!(
        openapi.or(schema).is_none_or(|root| root.text("type").eq_ignore_ascii_case("object")),
        "{at}: the parameters schema must be of type object."
    );
    check_openapi(function.at("parameters"), &format!("{at}.parameters"))
}

/// The older schema fields are protobuf messages, so other JSON Schema keywords are unknown names.
pub(super) fn check_openapi(schema: &Value, at: &str) -> Verdict {
    known_fields(schema, at, OPENAPI)?;
    for (index, (_, property)) in entries(schema.at("properties")).enumerate() {
        check_openapi(property, &format!("{at}.properties[{index}].value"))?;
    }
    for key in ["items", "anyOf"] {
        schema.list(key).iter().try_for_each(|item| check_openapi(item, &format!("{at}.{key}")))?;
    }
    Ok(())
}

fn check_calling(calling: &Value, declared: &HashSet<&str>) -> Verdict {
    const AT: &str = "tool_config.function_calling_config";
    known_fields(calling, AT, "mode allowedFunctionNames")?;
    require!(!declared.is_empty(), "Function calling config is set without function_declarations.");
    let mode = calling.text("mode").to_ascii_uppercase();
    require!(
        matches!(mode.as_str(), "" | "AUTO" | "ANY" | "NONE" | "VALIDATED"),
        "Invalid value at '{AT}.mode', {mode:?}"
    );
    for name in calling.list("allowedFunctionNames") {
        require!(
            matches!(mode.as_str(), "ANY" | "VALIDATED"),
            "Please set allowed_function_names only when function calling mode is ANY or VALIDATED."
        );
        require!(
            name.as_str().is_some_and(|name| declared.contains(name)),
            "allowed_function_names must be a subset of the function_declarations names: {name}"
        );
    }
    Ok(())
}
