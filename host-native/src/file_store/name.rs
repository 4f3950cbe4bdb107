//! From an id to the stem of its file names, and back. This is a released format: see
//! `docs/command-line.md`.

use std::fmt::Write;

use percent_encoding::percent_decode_str;
use turnkeep_core::{Error, ErrorKind, Result};

/// File systems allow 255 bytes, and the extension needs some.
const MAX_STEM_BYTES: usize = 240;

/// Escapes all but `a-z`, `0-9`, `-` and `_`, so that a stem cannot leave the folder and no file
/// system, however it folds case or accents, takes two ids for one.
pub(super) fn encode(id: &str) -> Result<String> {
    let mut stem = String::new();
    for (index, byte) in id.bytes().enumerate() {
        let is_plain = matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if is_plain && !(index == 0 && is_windows_device(id)) {
            stem.push(byte.into());
        } else {
            write!(stem, "%{byte:02X}").expect("a string takes every write");
        }
    }
    let problem = if id.trim().is_empty() {
        "the conversation's name is empty; give it one".into()
    } else if stem.len() > MAX_STEM_BYTES {
        format!(
            "the conversation's name is too long: as a file name it takes {} bytes, and the limit \
             is {MAX_STEM_BYTES}; choose a shorter one",
            stem.len()
        )
    } else {
        return Ok(stem);
    };
    Err(Error::new(ErrorKind::InvalidInput, problem))
}

/// The id that has this stem, or `None` for a file that is not ours.
pub(super) fn decode(stem: &str) -> Option<String> {
    let id = percent_decode_str(stem).decode_utf8().ok()?;
    (encode(&id).ok()? == stem).then(|| id.into_owned())
}

/// Windows reserves these names, whatever extension follows.
fn is_windows_device(id: &str) -> bool {
    matches!(
        id.as_bytes(),
        b"con"
            | b"prn"
            | b"aux"
            | b"nul"
            | [b'c', b'o', b'm', b'0'..=b'9']
            | [b'l', b'p', b't', b'0'..=b'9']
    )
}
