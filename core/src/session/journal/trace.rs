//! Tells our own stored bytes from another writer's, without keeping a copy of them.

/// The length of some bytes, and their hash. It guards against accidents only.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Fingerprint {
    length: usize,
    /// The hash of the whole eight-byte words. Hashing byte by byte would slow down every opening.
    hash: u64,
    /// The bytes after the last whole word.
    rest: u64,
}

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self::default().and(bytes)
    }

    /// The fingerprint of the same bytes with `more` after them.
    pub fn and(mut self, mut more: &[u8]) -> Self {
        while let [byte, after @ ..] = more {
            self.rest |= u64::from(*byte) << (self.length % 8 * 8);
            (self.length, more) = (self.length + 1, after);
            if self.length.is_multiple_of(8) {
                let (mut hash, length) = (mix(self.hash, self.rest), more.len());
                while let &[a, b, c, d, e, f, g, h, ref after @ ..] = more {
                    (hash, more) = (mix(hash, u64::from_le_bytes([a, b, c, d, e, f, g, h])), after);
                }
                self = Self { length: self.length + length - more.len(), hash, rest: 0 };
            }
        }
        self
    }
}

#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // Multiplying spreads a change only to higher bits, so the high half is folded back in.
    product ^ (product >> 32)
}

/// What a write of unknown outcome can leave behind: `base`, and any start of `added`.
pub(super) struct Trace {
    pub base: Fingerprint,
    pub added: Vec<u8>,
}

impl Trace {
    pub fn explains(&self, stored: &[u8]) -> bool {
        stored.split_at_checked(self.base.length).is_some_and(|(base, added)| {
            self.added.starts_with(added) && Fingerprint::of(base) == self.base
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_depends_on_every_byte_and_not_on_how_they_came() {
        let bytes = *b"some words, and a few bytes more.\n";
        for at in 0..bytes.len() {
            assert_eq!(Fingerprint::of(&bytes[..at]).and(&bytes[at..]), Fingerprint::of(&bytes));
            let mut changed = bytes;
            changed[at] ^= 0x80;
            assert_ne!(Fingerprint::of(&changed), Fingerprint::of(&bytes));
        }
    }
}
