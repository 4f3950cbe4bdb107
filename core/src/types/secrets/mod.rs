//! The one place that hides credentials: in the log, in steps, in errors and in responses.

mod looks;
mod names;
mod pairs;
mod places;
mod spellings;
mod stream;

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use memchr::memmem;

use self::names::Found;
pub(crate) use self::{
    places::{Hide, hide, hide_printed},
    stream::Stream,
};
use crate::util::sync::lock;

const MARK: &str = "[hidden]";
/// What programs print between a name and its value.
const SEPARATORS: [&str; 17] = [
    "=", "=\"", "='", " = ", " = \"", "\"=\"", "\" = \"", ":", ": ", ": \"", ": '", "\":\"",
    "\": \"", "': '", " => ", "] => ", "\t",
];
/// A provider may give a new token for every request, and the old ones expire.
const MAX_ROTATING: usize = 16;

/// Values that must not be saved or shown. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Clone, Default)]
struct Known {
    /// Longest first, since one may contain another.
    all: Vec<Pattern>,
    /// The tokens that later ones replace, oldest first.
    rotating: Vec<String>,
    /// Passwords that ordinary text may have too. `all` has them only behind their names.
    plain: Vec<String>,
}

#[derive(Clone, PartialEq)]
struct Pattern {
    text: String,
    /// How many bytes at its start only name the secret, and stay.
    kept: usize,
}

impl Known {
    /// Adds `pattern`, and says whether it is new.
    fn add(&mut self, pattern: Pattern) -> bool {
        let is_new = !self.all.contains(&pattern);
        if is_new {
            let place = self.all.partition_point(|other| other.text.len() > pattern.text.len());
            self.all.insert(place, pattern);
        }
        is_new
    }

    fn add_plain(&mut self, name: &str, secret: &str) {
        let under_any_name = [("password", "="), ("password", ": ")];
        for (name, separator) in SEPARATORS.map(|it| (name, it)).into_iter().chain(under_any_name) {
            let text = [name, separator, secret].concat();
            self.add(Pattern { kept: text.len() - secret.len(), text });
        }
        self.plain.push(secret.into());
    }
}

impl Secrets {
    /// Adds `secret`, and says whether it is new and long enough to be told from ordinary text.
    pub fn add(&self, secret: &str) -> bool {
        let secret = secret.trim();
        looks::is_long_enough(secret) && lock(&self.0).add(Pattern { text: secret.into(), kept: 0 })
    }

    /// Adds what is secret in the `value` of a variable, header or parameter called `name`.
    pub fn add_named(&self, name: &str, value: &str) {
        for Found { secret, password_of } in names::secrets_in(name, value.trim()) {
            if looks::is_distinct(secret) {
                spellings::of(secret).iter().for_each(|spelling| _ = self.add(spelling));
            } else if let Some(name) = password_of.filter(|it| !looks::is_stand_in(it, secret)) {
                lock(&self.0).add_plain(&name, secret);
            }
        }
    }

    /// Adds all of `others`.
    pub fn add_all(&self, others: &Self) {
        let Known { all, plain, .. } = lock(&others.0).clone();
        let mut known = lock(&self.0);
        all.into_iter().for_each(|pattern| _ = known.add(pattern));
        known.plain.retain(|secret| !plain.contains(secret));
        known.plain.extend(plain);
    }

    /// A new set of these and `others`. What is later added to it changes neither of them.
    #[must_use]
    pub fn with(&self, others: &Self) -> Self {
        let both = Self::default();
        [self, others].into_iter().for_each(|secrets| both.add_all(secrets));
        both
    }

    /// Adds a token that later ones will replace.
    pub(crate) fn add_rotating(&self, token: &str) {
        if self.add(token) {
            let Known { all, rotating, .. } = &mut *lock(&self.0);
            rotating.push(token.trim().into());
            if rotating.len() > MAX_ROTATING {
                let oldest = rotating.remove(0);
                all.retain(|pattern| pattern.text != oldest);
            }
        }
    }

    /// `text` with a mark in the place of each secret.
    pub fn hide(&self, mut text: String) -> String {
        text.hide(self);
        text
    }

    /// As [`hide`](Self::hide), for a program's output. There a plain password is also hidden if it
    /// has a line to itself.
    pub fn hide_printed(&self, text: String) -> String {
        let (text, known) = (self.hide(text), lock(&self.0));
        if known.plain.is_empty() {
            return text;
        }
        let lines = text.split_inclusive('\n').flat_map(|line| {
            let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
            let (words, end) = rest.split_at(rest.trim_end().len());
            [indent, if known.plain.iter().any(|it| it == words) { MARK } else { words }, end]
        });
        lines.collect()
    }

    /// Hides the secrets in the strings and keys of `json`.
    pub fn hide_in(&self, mut json: serde_json::Value) -> serde_json::Value {
        json.hide(self);
        json
    }

    /// `bytes` with their secrets hidden, or `None` if they hold none.
    pub fn hidden(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut hidden: Option<Vec<u8>> = None;
        for Pattern { text, kept } in &lock(&self.0).all {
            let (mut rest, mut out) = (hidden.as_deref().unwrap_or(bytes), Vec::new());
            while let Some(start) = memmem::find(rest, text.as_bytes()) {
                out.extend_from_slice(&rest[..start + kept]);
                out.extend_from_slice(MARK.as_bytes());
                rest = &rest[start + text.len()..];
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
        for secret in lock(&self.0).all.iter().map(|pattern| pattern.text.as_bytes()) {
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
