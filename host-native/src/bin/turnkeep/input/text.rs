//! Text as people save it.

pub use turnkeep_core::attachment::{decode, is_utf16};

/// Like [`decode`], but leaves UTF-8 as it is: a crash may tear a history anywhere.
pub fn normalise(bytes: &[u8]) -> Result<Vec<u8>, String> {
    // No JSON has a NUL, so the decoder can say what such a file is.
    let is_other = is_utf16(bytes) || bytes.iter().take(2).any(|&byte| byte == 0);
    if is_other { decode(bytes).map(String::into_bytes) } else { Ok(bytes.into()) }
}
