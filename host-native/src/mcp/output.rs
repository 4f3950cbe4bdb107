//! A server's result, as the model gets it.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};
use turnkeep_core::{BoxError, Media, ToolContext};

pub(super) fn read(result: CallToolResult, context: &ToolContext) -> Result<Value, BoxError> {
    let (mut lines, mut has_media) = (Vec::new(), false);
    let mut attach = |mime_type: String, data: String| {
        has_media = true;
        if data.is_empty() || !mime_type.contains('/') {
            return "[Media with no data or no type was left out.]".to_owned();
        }
        let line = format!("[Attached: {mime_type}]");
        context.attach(Media::from_base64(mime_type, data));
        line
    };
    for block in result.content {
        lines.push(match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::Image(image) => attach(image.mime_type, image.data),
            ContentBlock::Audio(audio) => attach(audio.mime_type, audio.data),
            ContentBlock::ResourceLink(link) => format!("[{}]({})", link.name, link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    format!("{uri}:\n{text}")
                }
                ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                    format!("{uri}: {}", attach(mime_type.unwrap_or_default(), blob))
                }
                _ => UNKNOWN.into(),
            },
            _ => UNKNOWN.into(),
        });
    }
    // Beside media, structured content repeats its base64, which would flood the context.
    let output = merge(lines.join("\n"), result.structured_content.filter(|_| !has_media));
    match (result.is_error, output) {
        (Some(true), Value::String(text)) if text.is_empty() => Err("The tool failed.".into()),
        (Some(true), Value::String(text)) => Err(text.into()),
        (Some(true), other) => Err(other.to_string().into()),
        (_, output) => Ok(output),
    }
}

pub(super) const UNKNOWN: &str = "[Content of an unknown kind was left out.]";

/// Most servers say the same thing in both forms, and the model need not read it twice.
fn merge(text: String, structured: Option<Value>) -> Value {
    let Some(data) = structured else { return text.into() };
    let is_repeated = text.is_empty()
        || serde_json::from_str::<Value>(&text).is_ok_and(|parsed| parsed == data)
        || data.as_object().is_some_and(|fields| fields.values().any(|field| *field == *text));
    if is_repeated { data } else { json!({ "text": text, "data": data }) }
}
