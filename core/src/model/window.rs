//! Keeps a request from a server that would drop its oldest messages without a word.

use super::fault::{Cause, Clue, Fault};
use crate::ErrorKind;

const ADVICE: &str =
    "send less, or give the server a larger context and set the context window to match";
const TOKENS_PER_IMAGE: u64 = 1_000;
/// Only media in base64 runs on for so long without a space.
const MEDIA_BYTES: usize = 20_000;

/// Fails as a server that reports overflows would, unless `body` leaves an eighth of `window` for
/// the reply.
pub(super) fn check(body: &[u8], window: u64) -> Result<(), Fault> {
    let (size, room) = (most_tokens(body), window - window / 8);
    if size <= room {
        return Ok(());
    }
    let message =
        format!("the request may take {size} tokens, and the context window is {window}; {ADVICE}");
    let fault = Fault::new(ErrorKind::ContextTooLarge, Cause::TooManyTokens, message);
    Err(Fault { clue: Some(Clue::Tokens(room)), advice: ADVICE, ..fault })
}

/// An estimate that errs upwards: digits and other scripts take a token a character.
fn most_tokens(body: &[u8]) -> u64 {
    let in_word = |word: &[u8]| {
        if word.len() > MEDIA_BYTES
            && word.is_ascii()
            && memchr::memmem::find(word, b"base64").is_some()
        {
            return TOKENS_PER_IMAGE;
        }
        let twelfths = |byte: &u8| match byte {
            b'a'..=b'z' => 3,
            b'0'..=b'9' | 0xc0.. => 12,
            0x80.. => 2,
            _ => 6,
        };
        word.iter().map(twelfths).sum::<u64>().div_ceil(12)
    };
    body.split(|&byte| byte == b' ').map(in_word).sum()
}
