//! Hides secrets in text that comes in pieces, which may split one anywhere.

use std::mem;

use super::Secrets;

/// Many words end with the first bytes of some secret. So few bytes give nothing away, and are not
/// held back.
const HARMLESS_BYTES: usize = 3;

#[derive(Default)]
pub(crate) struct Stream {
    /// The end of the text so far, which may turn out to begin a secret.
    open: String,
    /// How much of that has been passed on.
    passed: usize,
}

impl Stream {
    /// What can be passed on now that `piece` has come.
    pub fn push(&mut self, secrets: &Secrets, piece: &str) -> String {
        let Self { open, passed } = mem::take(self);
        let mut text = secrets.hide([&open, piece].concat());
        // If a secret began in what was passed on, its mark stands for that too.
        let passed = if text.starts_with(&open[..passed]) { passed } else { 0 };
        let settled = secrets.settled(text.as_bytes());
        let is_harmless = text.len() - settled <= HARMLESS_BYTES;
        let end = if is_harmless { text.len() } else { settled.max(passed) };
        *self = Self { open: text[settled..].into(), passed: end - settled };
        text.truncate(end);
        text.split_off(passed)
    }

    /// What was held back, now that no more will come.
    pub fn finish(&mut self) -> String {
        let Self { mut open, passed } = mem::take(self);
        open.split_off(passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_split_lets_a_secret_through_or_loses_other_text() {
        let secrets = Secrets::default();
        secrets.add("sésame-opens");
        let text = "sés sésame, sésame-opens s sésame-open";
        let characters = Vec::from_iter(text.chars());
        for size in 1..=characters.len() {
            let mut stream = Stream::default();
            let pieces = characters.chunks(size).map(String::from_iter);
            let shown: String = pieces.map(|piece| stream.push(&secrets, &piece)).collect();
            let shown = shown + &stream.finish();
            let (before, after) = shown.split_once("[hidden]").unwrap();
            assert!("sés sésame, sé".starts_with(before) && before.len() >= 14, "{shown}");
            assert_eq!(after, " s sésame-open");
        }
    }
}
