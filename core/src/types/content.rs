//! What a message is made of.

use std::{fmt, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};

use super::{
    attachment,
    excerpt::Excerpt,
    secrets::{Hide, Secrets},
};
use crate::{ErrorKind, Result, util::json::footprint};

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

    pub(crate) fn media_mut(&mut self) -> impl Iterator<Item = &mut Media> {
        self.parts.iter_mut().filter_map(|part| match part {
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
        for part in &mut self.parts {
            if let Part::Media(media) = part {
                *media = media.identified()?;
            }
        }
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
    /// A file, inline or by URI.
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

/// A text file, image, document, audio or video: inline bytes or a file URI. Cheap to clone.
///
/// When inline media is sent, its bytes and name settle its type, so the one given may be wrong or
/// empty. Text goes as UTF-8 text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Media {
    /// The MIME type, such as `image/png`.
    mime_type: String,
    /// The bytes as base64, for inline media.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(as = "Option<String>", optional))]
    data: Option<Excerpt>,
    /// Where the API finds the file, for media that is not inline.
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    /// The file's name, which people are shown and the model is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// `true` on a draft that the model made while it was thinking.
    #[serde(skip_serializing_if = "Option::is_none")]
    thought: Option<bool>,
}

impl Media {
    /// Media that travels inside the request.
    pub fn inline(mime_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(mime_type, STANDARD.encode(bytes))
    }

    /// Inline media whose bytes are already base64.
    pub fn from_base64(mime_type: impl Into<String>, data: impl Into<Arc<str>>) -> Self {
        let (mime_type, data) = (mime_type.into(), Some(Excerpt::Whole(data.into())));
        Self { mime_type, data, uri: None, name: None, thought: None }
    }

    /// A file that the API fetches itself, such as one uploaded to the Files API.
    pub fn file(mime_type: impl Into<String>, uri: impl Into<String>) -> Self {
        let (mime_type, uri) = (mime_type.into(), Some(uri.into()));
        Self { mime_type, data: None, uri, name: None, thought: None }
    }

    /// Gives it a name, which the transcript shows and the model is told.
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

    /// Whether it is a draft that the model made while it was thinking, and no part of the answer.
    pub fn is_thought(&self) -> bool {
        self.thought == Some(true)
    }

    pub(crate) fn in_thought(self, is_thought: bool) -> Self {
        Self { thought: is_thought.then_some(true), ..self }
    }

    /// Swaps the data for `same`, an equal text that is held elsewhere, to save a copy.
    pub(crate) fn keep_data_as(&mut self, same: Excerpt) {
        self.data = Some(same);
    }

    pub(crate) fn is_text(&self) -> bool {
        self.mime_type.starts_with("text/")
    }

    /// The contents of an inline text file.
    pub(crate) fn text(&self) -> Option<String> {
        String::from_utf8(self.is_text().then(|| self.bytes())??).ok()
    }

    /// The same file under another type, and with other `bytes` if there are any.
    pub(crate) fn retyped(&self, mime_type: &str, bytes: Option<&[u8]>) -> Self {
        let data = bytes.map(|bytes| STANDARD.encode(bytes).into()).or_else(|| self.data.clone());
        Self { mime_type: mime_type.into(), data, thought: None, ..self.clone() }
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

    /// The file as a tool's result holds it. One that cannot be sent becomes a note that says why.
    pub(crate) fn checked(&self) -> Result<Self> {
        if self.size() == 0 {
            return self.identified();
        }
        Ok(attachment::identify(self).unwrap_or_else(|why| attachment::stand_in(self, &why)))
    }

    /// The file under its true type, or an error if it cannot be sent.
    fn identified(&self) -> Result<Self> {
        attachment::identify(self).map_err(|problem| {
            let message = format!("the attachment `{}` cannot be sent: {problem}", self.label());
            ErrorKind::InvalidInput.because(message)
        })
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Media")
            .field("mime_type", &self.mime_type)
            .field("base64_len", &self.base64().map(str::len))
            .field("uri", &self.uri)
            .field("name", &self.name)
            .field("thought", &self.is_thought())
            .finish()
    }
}

impl Hide for Content {
    fn hide(&mut self, secrets: &Secrets) {
        self.parts.iter_mut().for_each(|part| match part {
            Part::Text(text) => text.hide(secrets),
            Part::Media(media) => media.hide(secrets),
        });
    }
}

impl Hide for Media {
    fn hide(&mut self, secrets: &Secrets) {
        self.name.hide(secrets);
        self.uri.hide(secrets);
        let text = self.is_text().then(|| self.bytes()).flatten();
        if let Some(hidden) = text.and_then(|text| secrets.hidden(&text)) {
            self.data = Some(STANDARD.encode(hidden).into());
        }
    }
}
