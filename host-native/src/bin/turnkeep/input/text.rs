//! Text as people save it.

pub use turnkeep_core::attachment::{decode, is_utf16};

/// Like [`decode`], for a history, whose last line a crash may have torn anywhere.
pub fn normalise(bytes: &[u8]) -> Result<Vec<u8>, String> {
    // A power cut can leave zeros there.
    let is_torn = !is_utf16(bytes) && (str::from_utf8(bytes).is_err() || bytes.ends_with(&[0]));
    let whole = bytes.iter().rposition(|&byte| byte == b'\n').filter(|_| is_torn);
    decode(whole.map_or(bytes, |end| &bytes[..=end])).map(String::into_bytes)
}
