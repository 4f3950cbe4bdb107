//! The bytes of a history in memory.

use std::sync::Arc;

use super::{entry::Entry, format::HEADER};
use crate::util::json::{self, footprint};

/// The header and whole lines, in two parts. What was loaded never moves, so that the history's
/// files can point into it and a new line does not copy it.
pub struct Log {
    loaded: Option<Arc<String>>,
    added: Vec<u8>,
}

impl Default for Log {
    fn default() -> Self {
        Self { loaded: None, added: HEADER.to_vec() }
    }
}

impl Log {
    /// A log that holds no memory, not even a header.
    pub const FREED: Self = Self { loaded: None, added: Vec::new() };

    pub(super) fn loaded(text: Arc<String>) -> Self {
        Self { loaded: Some(text), added: Vec::new() }
    }

    /// The loaded part or the added one. It uses no stack, since a wasm trap may have left none.
    #[inline(always)]
    pub fn part(&self, is_second: bool) -> &[u8] {
        match &self.loaded {
            _ if is_second => self.added.as_slice(),
            Some(text) => text.as_bytes(),
            None => &[],
        }
    }

    /// Adds a line for `entry`, and gives that line's footprint.
    pub(crate) fn append(&mut self, entry: &Entry) -> u64 {
        let start = self.added.len();
        json::write(&mut self.added, entry);
        self.added.push(b'\n');
        footprint::of_json(&self.added[start..])
    }

    pub(super) fn append_line(&mut self, line: &[u8]) {
        self.added.extend_from_slice(line);
        self.added.push(b'\n');
    }

    /// A copy of the bytes from `start` on.
    pub(crate) fn bytes_from(&self, start: usize) -> Vec<u8> {
        let loaded = self.part(false);
        let within = start.min(loaded.len());
        [&loaded[within..], &self.added[start - within..]].concat()
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        if self.loaded.is_none() { self.added } else { self.bytes_from(0) }
    }

    /// The lines after the header.
    pub(super) fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let parts = [false, true].into_iter().map(|is_second| self.part(is_second));
        parts.flat_map(|part| part.split_inclusive(|&byte| byte == b'\n')).skip(1)
    }
}
