//! Text that is cheap to clone, and that may be part of a longer one.

use std::{
    ops::{Deref, Range},
    sync::Arc,
};

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Deserialize)]
#[serde(from = "Arc<str>")]
pub(crate) enum Excerpt {
    Whole(Arc<str>),
    /// Keeps all of the longer text alive.
    Within(Arc<String>, Range<usize>),
}

impl Excerpt {
    /// `part` must be a slice of `text`.
    pub fn within(text: &Arc<String>, part: &str) -> Self {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Self::Within(text.clone(), start..start + part.len())
    }
}

impl From<Arc<str>> for Excerpt {
    fn from(text: Arc<str>) -> Self {
        Self::Whole(text)
    }
}

impl From<String> for Excerpt {
    fn from(text: String) -> Self {
        Self::Whole(text.into())
    }
}

impl Deref for Excerpt {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Whole(text) => text,
            Self::Within(text, range) => &text[range.clone()],
        }
    }
}

impl PartialEq for Excerpt {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Excerpt {}

impl Serialize for Excerpt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}
