//! Tells our own stored bytes from another writer's, without keeping a copy of them.

use crate::util::json::{FNV_START, fnv};

/// The length of some bytes, and their hash. It guards against accidents only.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Fingerprint(usize, u64);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(0, FNV_START)
    }
}

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self::default().and(bytes)
    }

    /// That of the same bytes with `more` after them.
    pub fn and(self, more: &[u8]) -> Self {
        Self(self.0 + more.len(), fnv(self.1, more))
    }
}

/// What a write of unknown outcome can leave behind: `base`, and any start of `added`.
pub(super) struct Trace {
    pub base: Fingerprint,
    pub added: Vec<u8>,
}

impl Trace {
    pub fn explains(&self, stored: &[u8]) -> bool {
        stored.split_at_checked(self.base.0).is_some_and(|(base, added)| {
            self.added.starts_with(added) && Fingerprint::of(base) == self.base
        })
    }
}
