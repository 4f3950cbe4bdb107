//! The shape of each content and part, taken alone.

use serde_json::Value;

use super::known_fields;
use crate::json::{Proto, entries, find, is_one_of};
use crate::refusal::{Verdict, require};

const DATA: &str = "text inlineData fileData functionCall functionResponse executableCode \
    codeExecutionResult toolCall toolResponse";
const METADATA: &str = "thought thoughtSignature partMetadata videoMetadata mediaResolution";
const RESULT_TYPES: &str = "image/png image/jpeg image/webp application/pdf text/plain";
const STRUCT: &str = "type.googleapis.com/google.protobuf.Struct";

pub(super) fn check(body: &Value) -> Verdict {
    let contents = body.list("contents");
    require!(!contents.is_empty(), "* GenerateContentRequest.contents: contents is not specified");
    for (index, content) in contents.iter().enumerate() {
        let role = content.field("role").map_or(Some("user"), Value::as_str);
        require!(matches!(role, Some("user" | "model")), "Please use a valid role: user, model.");
        check_content(content, &format!("contents[{index}]"), role == Some("model"))?;
    }
    // The service ignores the role of a system instruction.
    body.field("systemInstruction")
        .map_or(Ok(()), |content| check_content(content, "system_instruction", false))
}

fn check_content(content: &Value, at: &str, from_model: bool) -> Verdict {
    known_fields(content, at, "role parts")?;
    let parts = content.list("parts");
    require!(
        !parts.is_empty(),
        "* GenerateContentRequest.{at}.parts: contents.parts must not be empty."
    );
    for (index, part) in parts.iter().enumerate() {
        check_part(part, &format!("{at}.parts[{index}]"), from_model)?;
    }
    Ok(())
}

fn check_part(part: &Value, at: &str, from_model: bool) -> Verdict {
    // The service takes back whatever it sent, and it may be newer than this mock.
    if !from_model {
        known_fields(part, at, &format!("{DATA} {METADATA}"))?;
    }
    let kinds = entries(part).filter(|(key, _)| is_one_of(key, DATA)).count();
    require!(kinds <= 1, "Invalid value at '{at}' (oneof), oneof field 'data' is already set.");
    let has_data = match part.field("text") {
        Some(Value::String(text)) => {
            !text.trim().is_empty() || !part.text("thoughtSignature").is_empty()
        }
        Some(_) => false,
        None => entries(part).any(|(key, _)| !is_one_of(key, METADATA)),
    };
    require!(
        has_data,
        "* GenerateContentRequest.{at}.data: required oneof field 'data' must have one \
         initialized field"
    );

    if let Some(blob) = part.field("inlineData") {
        if !from_model {
            known_fields(blob, &format!("{at}.inline_data"), "mimeType data displayName")?;
        }
        require!(!blob.text("mimeType").is_empty(), "{at}.inline_data.mime_type must be set.");
        require!(
            is_base64(blob.text("data")),
            "Invalid value at '{at}.inline_data.data' (TYPE_BYTES), Base64 decoding failed"
        );
    }
    if let Some(file) = part.field("fileData") {
        known_fields(file, &format!("{at}.file_data"), "mimeType fileUri displayName")?;
        require!(!file.text("fileUri").is_empty(), "{at}.file_data.file_uri must be set.");
    }
    if let Some(call) = part.field("functionCall") {
        require!(from_model, "{at}: a function call must have the role 'model'.");
        require!(
            !call.text("name").is_empty(),
            "* GenerateContentRequest.{at}.function_call.name: Name cannot be empty."
        );
        require!(
            call.field("args").is_none_or(Value::is_object),
            "Invalid value at '{at}.function_call.args' ({STRUCT})"
        );
    }
    if let Some(result) = part.field("functionResponse") {
        require!(!from_model, "{at}: a function response must have the role 'user'.");
        check_result(result, &format!("{at}.function_response"))?;
    }
    Ok(())
}

fn check_result(result: &Value, at: &str) -> Verdict {
    known_fields(result, at, "id name response parts willContinue scheduling")?;
    require!(
        !result.text("name").is_empty(),
        "* GenerateContentRequest.{at}.name: Name cannot be empty."
    );
    let response = result.at("response");
    require!(response.is_object(), "Invalid value at '{at}.response' ({STRUCT}), {response}");

    let media = result.list("parts");
    for (index, part) in media.iter().enumerate() {
        let at = format!("{at}.parts[{index}]");
        known_fields(part, &at, "inlineData")?;
        check_part(part, &at, false)?;
        let mime_type = part.at("inlineData").text("mimeType");
        require!(
            RESULT_TYPES.split(' ').any(|known| known == mime_type),
            "Unsupported MIME type in {at}: {mime_type}"
        );
    }
    let names: Vec<_> =
        media.iter().filter_map(|p| p.at("inlineData").field("displayName")).collect();
    let dangling =
        find(response, &|value| value.get("$ref").is_some_and(|name| !names.contains(&name)));
    require!(
        dangling.is_none(),
        "The referenced name {} in function_response.response does not match to a display_name \
         in the function_response.parts.",
        dangling.map_or(&Value::Null, |value| &value["$ref"])
    );
    Ok(())
}

/// Protobuf takes either alphabet, with or without padding.
pub(super) fn is_base64(data: &str) -> bool {
    let digits = data.trim_end_matches('=');
    let padding = data.len() - digits.len();
    !digits.is_empty()
        && digits.len() % 4 != 1
        && (padding == 0 || (padding <= 2 && data.len().is_multiple_of(4)))
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte))
}
