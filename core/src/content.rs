//! What a message is made of.

use std::{fmt, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};

use crate::{ErrorKind, Result, json::footprint};

/// The most that the API takes in one request.
pub(crate) const MAX_REQUEST_BYTES: usize = 100_000_000;
/// What the object around a part counts for in a history.
const PART_FOOTPRINT: u64 = 200;

/// A message: text and media, in order. A string converts into it.
///
/// ```
/// use turnkeep_core::{Content, Media};
///
/// let content = Content::from("What is this?").with(Media::inline("image/png", b"\x89PNG"));
/// assert_eq!(content.parts().len(), 2);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Content {
    parts: Vec<Part>,
}

impl Content {
    /// Adds a part at the end.
    #[must_use]
    pub fn with(mut self, part: impl Into<Part>) -> Self {
        self.parts.push(part.into());
        self
    }

    /// The parts, in order.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The text parts, with a blank line between them.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            Part::Media(_) => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    pub(crate) fn media(&self) -> impl Iterator<Item = &Media> {
        self.parts.iter().filter_map(|part| match part {
            Part::Media(media) => Some(media),
            Part::Text(_) => None,
        })
    }

    /// About what it adds to a history.
    pub(crate) fn footprint(&self) -> u64 {
        self.parts.iter().map(Part::footprint).sum()
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.parts.iter().all(Part::is_blank)
    }

    /// Drops blank text, which the API rejects, and refuses what could never be sent.
    pub(crate) fn checked(mut self) -> Result<Self> {
        self.parts.retain(|part| !part.is_blank());
        if self.parts.is_empty() {
            return Err(ErrorKind::InvalidInput.because("the message is empty; send text or media"));
        }
        self.media().try_for_each(Media::check)?;
        let size = self.text().len() + self.media().map(Media::size).sum::<usize>();
        if size > MAX_REQUEST_BYTES {
            return Err(ErrorKind::Limit.because(format!(
                "the message takes {} MB to send and the limit is 100 MB; \
                 upload large files and attach them by URI",
                size.div_ceil(1_000_000)
            )));
        }
        Ok(self)
    }
}

impl<P: Into<Part>> From<P> for Content {
    fn from(part: P) -> Self {
        Self::default().with(part)
    }
}

impl<P: Into<Part>> FromIterator<P> for Content {
    fn from_iter<I: IntoIterator<Item = P>>(parts: I) -> Self {
        Self { parts: parts.into_iter().map(Into::into).collect() }
    }
}

/// One piece of a [`Content`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Plain text.
    Text(String),
    /// An image, document, audio or video, inline or by URI.
    Media(Media),
}

impl Part {
    fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.trim().is_empty())
    }

    fn footprint(&self) -> u64 {
        match self {
            Self::Text(text) => PART_FOOTPRINT + footprint::of_text(text),
            Self::Media(media) => media.footprint(),
        }
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Media> for Part {
    fn from(media: Media) -> Self {
        Self::Media(media)
    }
}

/// An image, document, audio or video: inline bytes or a file URI. Cheap to clone.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Media {
    /// The MIME type, such as `image/png`.
    mime_type: String,
    /// The bytes as base64, for inline media.
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Arc<str>>,
    /// Where the API finds the file, for media that is not inline.
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    /// A name to show people.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

impl Media {
    /// Media that travels inside the request.
    pub fn inline(mime_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(mime_type, STANDARD.encode(bytes))
    }

    /// Inline media whose bytes are already base64.
    pub fn from_base64(mime_type: impl Into<String>, data: impl Into<Arc<str>>) -> Self {
        Self { mime_type: mime_type.into(), data: Some(data.into()), uri: None, name: None }
    }

    /// A file that the API fetches itself, such as one uploaded to the Files API.
    pub fn file(mime_type: impl Into<String>, uri: impl Into<String>) -> Self {
        Self { mime_type: mime_type.into(), data: None, uri: Some(uri.into()), name: None }
    }

    /// Gives it a name to show in the transcript.
    #[must_use]
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// The MIME type, such as `image/png`.
    pub fn mime_type(&self) -> &str {
        &self.mime_type
    }

    /// The bytes of inline media, as base64.
    pub fn base64(&self) -> Option<&str> {
        self.data.as_deref()
    }

    /// The bytes of inline media. `None` for a file URI, or for data that is not base64.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(self.base64()?).ok()
    }

    /// The URI of media that is not inline.
    pub fn uri(&self) -> Option<&str> {
        self.uri.as_deref()
    }

    /// The name given with [`named`](Self::named).
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The bytes it adds to a request.
    pub(crate) fn size(&self) -> usize {
        self.base64().or(self.uri()).map_or(0, str::len)
    }

    /// About what it adds to a history.
    pub(crate) fn footprint(&self) -> u64 {
        let texts = [Some(self.mime_type()), self.base64(), self.uri(), self.name()];
        2 * PART_FOOTPRINT + texts.into_iter().flatten().map(footprint::of_text).sum::<u64>()
    }

    /// A few words that tell it from other media.
    pub(crate) fn label(&self) -> &str {
        self.name().or(self.uri()).unwrap_or(&self.mime_type)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let problem = if !self.mime_type.contains('/') {
            "needs a MIME type such as image/png"
        } else if self.data.is_some() && self.uri.is_some() {
            "has both data and a URI; give one"
        } else if self.size() == 0 {
            "is empty"
        } else {
            return Ok(());
        };
        Err(ErrorKind::InvalidInput.because(format!("the attachment `{}` {problem}", self.label())))
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Media")
            .field("mime_type", &self.mime_type)
            .field("base64_len", &self.base64().map(str::len))
            .field("uri", &self.uri)
            .field("name", &self.name)
            .finish()
    }
}
