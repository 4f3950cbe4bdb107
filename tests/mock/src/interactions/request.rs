//! The generateContent request that asks the same as an Interactions request.

use serde_json::{Value, json};

use super::{present, with_rest};
use crate::json::Proto;

pub(crate) fn translate(body: &Value) -> Value {
    let (functions, built_in): (Vec<_>, Vec<_>) =
        body.list("tools").iter().partition(|tool| tool["type"] == "function");
    let is_mixed = !functions.is_empty() && !built_in.is_empty();
    let declarations: Vec<_> = functions.into_iter().map(declaration).collect();
    let functions =
        (!declarations.is_empty()).then(|| json!({"functionDeclarations": declarations}));
    let built_in = built_in.iter().map(|tool| json!({camel_case(tool.text("type")): {}}));
    let tools: Vec<_> = functions.into_iter().chain(built_in).collect();

    present(json!({
        "systemInstruction": body.field("system_instruction").map(|text| json!({"parts": [{"text": text}]})),
        "tools": (!tools.is_empty()).then_some(tools),
        "toolConfig": is_mixed.then(|| json!({"includeServerSideToolInvocations": true})),
        "generationConfig": config(body),
        "safetySettings": body["safety_settings"],
        "continuationToken": body["continuation_token"],
        "contents": contents(body),
    }))
}

fn declaration(tool: &Value) -> Value {
    present(json!({
        "name": tool["name"],
        "description": tool["description"],
        "parametersJsonSchema": tool["parameters"],
    }))
}

fn config(body: &Value) -> Option<Value> {
    let filled = |object| Some(present(object)).filter(|object| *object != json!({}));
    let (config, format) = (&body["generation_config"], &body["response_format"]);
    let thinking = filled(json!({
        "thinkingLevel": config["thinking_level"],
        "includeThoughts": (config["thinking_summaries"] == "auto").then_some(true),
    }));
    filled(json!({
        "maxOutputTokens": config["max_output_tokens"],
        "thinkingConfig": thinking,
        "responseMimeType": format["mime_type"],
        "responseJsonSchema": format["schema"],
        "temperature": config["temperature"],
        "topP": config["top_p"],
        "seed": config["seed"],
    }))
}

/// A run of the model's steps is one content, and so is a run of results.
fn contents(body: &Value) -> Vec<Value> {
    if let Some(text) = body["input"].as_str() {
        return vec![json!({"role": "user", "parts": [{"text": text}]})];
    }
    let runs = body.list("input").chunk_by(|a, b| side(a) == side(b) && side(a) != "user_input");
    let content = |run: &[Value]| {
        let mut parts: Vec<_> = run.iter().flat_map(parts).collect();
        // The signature that generateContent wants on the first call sits on a step before it.
        if let Some(call) = parts.iter().position(|part| part.has("functionCall"))
            && let Some(signed) = parts[..=call].iter().rfind(|part| part.has("thoughtSignature"))
        {
            parts[call]["thoughtSignature"] = signed["thoughtSignature"].clone();
        }
        json!({"role": if side(&run[0]) == "model" { "model" } else { "user" }, "parts": parts})
    };
    runs.map(content).collect()
}

fn side(step: &Value) -> &str {
    match step.text("type") {
        kind @ ("user_input" | "function_result") => kind,
        _ => "model",
    }
}

fn parts(step: &Value) -> Vec<Value> {
    let mut part = match step.text("type") {
        "user_input" | "model_output" => return step.list("content").iter().map(block).collect(),
        "function_result" => result(step),
        "thought" => {
            let text: String = step.list("summary").iter().map(|b| b.text("text")).collect();
            json!({"text": text, "thought": true})
        }
        "function_call" => {
            json!({"functionCall": {"id": step["id"], "name": step["name"], "args": step["arguments"]}})
        }
        _ => json!({"step": step}),
    };
    part["thoughtSignature"] = step["signature"].clone();
    vec![present(part)]
}

fn block(block: &Value) -> Value {
    let part = match block.text("type") {
        "text" => json!({"text": block["text"]}),
        _ if block.has("data") => {
            json!({"inlineData": {"mimeType": block["mime_type"], "data": block["data"]}})
        }
        _ if block.has("uri") => {
            json!({"fileData": {"mimeType": block["mime_type"], "fileUri": block["uri"]}})
        }
        "function_result" => return result(block),
        _ => return json!({"block": block}),
    };
    with_rest(part, block, "type text mime_type data uri resolution annotations")
}

/// In a list of blocks, the first text is the output and the next is a note.
fn result(step: &Value) -> Value {
    let blocks = step["result"].as_array().map_or(&[][..], Vec::as_slice);
    let (texts, media): (Vec<_>, Vec<_>) = blocks.iter().partition(|b| b["type"] == "text");
    let key = if step["is_error"] == true { "error" } else { "output" };
    let output = match (texts.first(), step["result"].as_object()) {
        (Some(text), _) => &text["text"],
        (_, Some(wrapper)) if wrapper.keys().eq(["output"]) => &wrapper["output"],
        _ => &step["result"],
    };
    let mut response = json!({key: output});
    if let Some(note) = texts.get(1) {
        response["note"] = note["text"].clone();
    }
    let media: Vec<_> = media.into_iter().map(block).collect();
    json!({"functionResponse": present(json!({
        "id": step["call_id"],
        "name": step["name"],
        "response": response,
        "parts": (!media.is_empty()).then_some(media),
    }))})
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| {
        let mut letters = word.chars();
        let initial = letters.next().map(|letter| letter.to_ascii_uppercase());
        name.chars().chain(initial).chain(letters).collect()
    })
}
