//! The pieces of a prompt or of an agent's message.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnkeep_core::{Media, Part};

const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// One piece of content. Text, a [`Media`] and a [`Part`] convert into it.
///
/// ```
/// use turnkeep::{Media, acp::Block};
///
/// let prompt: [Block; 2] = ["What is this?".into(), Media::inline("image/png", b"\x89PNG").into()];
/// assert!(matches!(prompt[1], Block::Image { .. }));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Block {
    /// Text, usually Markdown.
    #[non_exhaustive]
    Text {
        /// The text.
        text: String,
    },
    /// An image.
    #[non_exhaustive]
    Image {
        /// Such as `image/png`.
        mime_type: String,
        /// The bytes as base64.
        data: String,
    },
    /// A sound.
    #[non_exhaustive]
    Audio {
        /// Such as `audio/wav`.
        mime_type: String,
        /// The bytes as base64.
        data: String,
    },
    /// Something that the agent fetches itself.
    #[non_exhaustive]
    ResourceLink {
        /// Where it is.
        uri: String,
        /// What to call it.
        name: String,
        /// Its type, if known.
        #[serde(skip_serializing_if = "Option::is_none")]
        mime_type: Option<String>,
    },
    /// A document that travels with the message.
    #[non_exhaustive]
    Resource {
        /// The document.
        resource: Resource,
    },
    /// Any other kind, unaltered.
    #[serde(untagged)]
    Other(Value),
}

impl Block {
    /// A document.
    pub fn resource(resource: Resource) -> Self {
        Self::Resource { resource }
    }

    /// The text of a text block.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }

    /// A text document as plain text, for an agent that takes no documents.
    pub(super) fn inlined(self) -> Self {
        match self {
            Self::Resource { resource: Resource { uri, text: Some(text), .. } } => {
                Self::Text { text: format!("[{uri}]\n{text}\n[End of the attachment]\n") }
            }
            other => other,
        }
    }

    pub(super) fn read(json: &Value) -> Self {
        Self::deserialize(json).unwrap_or_else(|_| Self::Other(json.clone()))
    }
}

impl<P: Into<Part>> From<P> for Block {
    fn from(part: P) -> Self {
        match part.into() {
            Part::Text(text) => Self::Text { text },
            Part::Media(media) => from_media(&media),
            other => Self::Other(serde_json::json!(other)),
        }
    }
}

fn from_media(media: &Media) -> Block {
    let mime_type = media.mime_type().to_owned();
    let Some(data) = media.base64().map(String::from) else {
        let uri = media.uri().unwrap_or_default();
        let name = media.name().unwrap_or(uri).to_owned();
        return Block::ResourceLink { uri: uri.into(), name, mime_type: Some(mime_type) };
    };
    let text = match mime_type.split('/').next() {
        Some("image") => return Block::Image { mime_type, data },
        Some("audio") => return Block::Audio { mime_type, data },
        Some("text") => media.bytes().and_then(|bytes| String::from_utf8(bytes).ok()),
        _ => None,
    };
    let name = utf8_percent_encode(media.name().unwrap_or("file"), NOT_IN_A_NAME);
    let (uri, blob) = (format!("attachment:///{name}"), text.is_none().then_some(data));
    Block::Resource { resource: Resource { uri, mime_type: Some(mime_type), text, blob } }
}

/// A document inside a message: text, or bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Resource {
    /// Where it came from.
    pub uri: String,
    /// Its type, if known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// Its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Its bytes as base64, if it is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob: Option<String>,
}

impl Resource {
    /// The `text` of the document at `uri`.
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self { uri: uri.into(), mime_type: None, text: Some(text.into()), blob: None }
    }
}
