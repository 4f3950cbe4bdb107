//! The one place that hides credentials: in the log, in steps, in errors and in responses.

mod names;
mod places;
mod spellings;
mod stream;

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use memchr::memmem;

pub(crate) use self::{
    places::{Hide, hide},
    stream::Stream,
};
use crate::util::sync::lock;

const MARK: &[u8] = b"[hidden]";
/// Anything shorter would be found in ordinary words.
const SHORTEST: usize = 8;
/// A provider may give a new token for every request, and the old ones expire.
const MAX_ROTATING: usize = 16;

/// Values that must not be saved or shown. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// Longest first, since one may contain another.
    all: Vec<String>,
    /// Oldest first.
    rotating: Vec<String>,
}

impl Secrets {
    /// Adds `secret`, and says whether it is new and long enough to be told from ordinary text.
    pub fn add(&self, secret: &str) -> bool {
        let (secret, all) = (secret.trim(), &mut lock(&self.0).all);
        let is_new = secret.len() >= SHORTEST && all.iter().all(|known| known != secret);
        if is_new {
            all.insert(all.partition_point(|other| other.len() > secret.len()), secret.into());
        }
        is_new
    }

    /// Adds what is secret in the `value` of a variable, header or parameter called `name`.
    pub fn add_named(&self, name: &str, value: &str) {
        for secret in names::secrets_in(name, value.trim()) {
            if secret.len() >= SHORTEST {
                spellings::of(secret).iter().for_each(|spelling| _ = self.add(spelling));
            }
        }
    }

    /// Adds all of `others`.
    pub fn add_all(&self, others: &Self) {
        let all = lock(&others.0).all.clone();
        all.iter().for_each(|secret| _ = self.add(secret));
    }

    /// These and `others`, apart from both.
    #[must_use]
    pub fn with(&self, others: &Self) -> Self {
        let both = Self::default();
        [self, others].into_iter().for_each(|secrets| both.add_all(secrets));
        both
    }

    /// Adds a token that later ones will replace.
    pub(crate) fn add_rotating(&self, token: &str) {
        if self.add(token) {
            let Known { all, rotating } = &mut *lock(&self.0);
            rotating.push(token.trim().into());
            if rotating.len() > MAX_ROTATING {
                let oldest = rotating.remove(0);
                all.retain(|secret| *secret != oldest);
            }
        }
    }

    /// `text` with a mark in the place of each secret.
    pub fn hide(&self, mut text: String) -> String {
        text.hide(self);
        text
    }

    /// The same for the strings and keys of `json`.
    pub fn hide_in(&self, mut json: serde_json::Value) -> serde_json::Value {
        json.hide(self);
        json
    }

    /// The same for bytes, or `None` if they hold no secret.
    pub fn hidden(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut hidden: Option<Vec<u8>> = None;
        for secret in &lock(&self.0).all {
            let (mut rest, mut out) = (hidden.as_deref().unwrap_or(bytes), Vec::new());
            while let Some(start) = memmem::find(rest, secret.as_bytes()) {
                out.extend_from_slice(&rest[..start]);
                out.extend_from_slice(MARK);
                rest = &rest[start + secret.len()..];
            }
            if !out.is_empty() {
                out.extend_from_slice(rest);
                hidden = Some(out);
            }
        }
        hidden
    }

    /// How much of `bytes` can be passed on while more is to come: all but an end that may turn
    /// out to begin a secret.
    pub fn settled(&self, bytes: &[u8]) -> usize {
        let mut end = bytes.len();
        for secret in lock(&self.0).all.iter().map(String::as_bytes) {
            let whole = memmem::rfind(bytes, secret).map_or(0, |start| start + secret.len());
            let mut starts = whole.max(bytes.len().saturating_sub(secret.len()))..end;
            end = starts.find(|&start| secret.starts_with(&bytes[start..])).unwrap_or(end);
        }
        end
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).all.is_empty()
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets(..)")
    }
}
