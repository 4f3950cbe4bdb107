//! What a user sends.

use base64::{Engine, engine::general_purpose::STANDARD};
use reqwest::Url;
use turnkeep_core::backend::MAX_REQUEST_BYTES;

use super::{Error, Result};
use crate::acp::Block;

const IMAGE_TYPES: [&str; 6] =
    ["image/png", "image/jpeg", "image/webp", "image/gif", "image/heic", "image/heif"];

/// One piece of a user's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserContent(Block);

impl UserContent {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text { text: text.into() })
    }

    /// An image whose bytes are in base64: PNG, JPEG, WebP, GIF, HEIC or HEIF.
    pub fn image_base64(media_type: impl Into<String>, data: impl Into<String>) -> Self {
        // The `base64` program wraps its lines.
        let data = data.into().split_ascii_whitespace().collect();
        Self(Block::Image { mime_type: media_type.into().to_ascii_lowercase(), data })
    }

    /// An image's address. It travels as a link, which the CLI reads itself if it is a `file:` URL.
    pub fn image_url(url: impl Into<String>) -> Self {
        let uri = url.into();
        Self(Block::ResourceLink { name: uri.clone(), uri, mime_type: None })
    }

    pub(super) fn into_block(self) -> Result<Block> {
        let problem = match &self.0 {
            Block::Image { mime_type, .. } if !IMAGE_TYPES.contains(&mime_type.as_str()) => {
                format!("has the type `{mime_type}`; use one of {}", IMAGE_TYPES.join(", "))
            }
            Block::Image { data, .. } if data.len() > MAX_REQUEST_BYTES => {
                "takes over 100 MB to send; make it smaller".into()
            }
            Block::Image { data, .. } if data.is_empty() || STANDARD.decode(data).is_err() => {
                "is not base64; encode its bytes, without a `data:` prefix".into()
            }
            Block::ResourceLink { uri, .. } if Url::parse(uri).is_err() => {
                format!("is at `{uri}`, which is not a URL; start it with https:// or file://")
            }
            _ => return Ok(self.0),
        };
        Err(Error::ImageValidation(format!("the image {problem}")))
    }
}
