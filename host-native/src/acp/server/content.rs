//! Between the protocol's content blocks and our parts.

use agent_client_protocol::v1::schema::*;
use turnkeep_core::{Content, Media, Part};

use super::errors::{Answer, Failure};

const TEXT: &str = "text/plain";

pub(super) fn from_prompt(blocks: Vec<ContentBlock>) -> Answer<Content> {
    let mut parts: Vec<Part> = Vec::new();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => parts.push(text.text.into()),
            ContentBlock::Image(ImageContent { mime_type, data, .. })
            | ContentBlock::Audio(AudioContent { mime_type, data, .. }) => {
                parts.push(Media::from_base64(mime_type, data).into());
            }
            // The link is passed on as text. Reading it is left to a tool, which has to pass the
            // gate.
            ContentBlock::ResourceLink(link) => {
                parts.push(format!("[{}]({})", link.name, link.uri).into());
            }
            ContentBlock::Resource(embedded) => {
                let (uri, media) = attachment(embedded.resource)?;
                // The API refuses media with no bytes.
                parts.push(match media.base64() {
                    Some("") => format!("[Attached, and empty: {uri}]").into(),
                    _ => media.named(uri).into(),
                });
            }
            _ => return Err(unknown_kind()),
        }
    }
    Ok(parts.into_iter().collect())
}

/// Text goes as media too, so that the judge of consent cannot take a file for the user's words.
fn attachment(resource: EmbeddedResourceResource) -> Answer<(String, Media)> {
    match resource {
        EmbeddedResourceResource::TextResourceContents(file) => {
            Ok((file.uri, Media::inline(TEXT, file.text)))
        }
        EmbeddedResourceResource::BlobResourceContents(file) => {
            Ok((file.uri, Media::from_base64(file.mime_type.unwrap_or_default(), file.blob)))
        }
        _ => Err(unknown_kind()),
    }
}

fn unknown_kind() -> Failure {
    Failure::invalid("a prompt can hold text, images, audio, resources and links to them".into())
}

pub(super) fn to_block(media: &Media) -> ContentBlock {
    let (mime_type, name) = (media.mime_type(), media.name().unwrap_or("attachment"));
    let Some(data) = media.base64() else {
        let link = ResourceLink::new(name, media.uri().unwrap_or_default());
        return ContentBlock::ResourceLink(link.mime_type(mime_type));
    };
    if mime_type.starts_with("image/") {
        return ContentBlock::Image(ImageContent::new(data, mime_type));
    }
    if mime_type.starts_with("audio/") {
        return ContentBlock::Audio(AudioContent::new(data, mime_type));
    }
    let text = mime_type.starts_with("text/").then(|| String::from_utf8(media.bytes()?).ok());
    ContentBlock::Resource(EmbeddedResource::new(match text.flatten() {
        Some(text) => {
            EmbeddedResourceResource::TextResourceContents(TextResourceContents::new(text, name))
        }
        None => EmbeddedResourceResource::BlobResourceContents(
            BlobResourceContents::new(data, name).mime_type(mime_type),
        ),
    }))
}
