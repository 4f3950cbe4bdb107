//! Text as people save it: UTF-8, or UTF-16 with its byte order mark, with any line ends.

use std::borrow::Cow;

/// The text that `bytes` hold, with `\n` for line ends, or why they hold none.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, is_damaged) = read(bytes);
    if is_utf16(bytes) && is_damaged {
        return Err("it is damaged UTF-16; save it as UTF-8".into());
    }
    // Real text has a few control characters at most, such as a terminal's colours.
    let controls = text.bytes().filter(is_control).count();
    if text.contains('\0') || controls * 5 > text.len() * 2 {
        return Err(
            "it holds NUL bytes or control characters, as binary data or UTF-16 without a \
                    byte order mark does; save it as UTF-8"
                .into(),
        );
    }
    if is_damaged {
        // Older encodings cannot be told apart, and a wrong guess would go unnoticed.
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        return Err(format!("line {} is not UTF-8; save it as UTF-8", valid.split('\n').count()));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Whether `bytes` begin with the byte order mark of UTF-16.
pub fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}

/// Whether `bytes`, which do not decode, are still more like text than like binary data.
pub(super) fn is_nearly(bytes: &[u8]) -> bool {
    is_utf16(bytes) || !bytes.iter().any(is_control)
}

fn is_control(byte: &u8) -> bool {
    *byte < b' ' && !b"\t\n\x0c\r\x1b".contains(byte)
}

#[cfg(feature = "encodings")]
fn read(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    (text, is_damaged)
}

#[cfg(not(feature = "encodings"))]
fn read(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes));
    let is_damaged = matches!(text, Cow::Owned(_));
    (text, is_damaged)
}
