//! The forms in which programs print a value.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::util::json;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `secret` as it is, escaped for JSON and for a shell, percent-encoded and percent-decoded.
pub(super) fn of(secret: &str) -> [String; 6] {
    let quoted = json::text(&secret);
    let in_json = &quoted[1..quoted.len() - 1];
    [
        secret.into(),
        in_json.into(),
        in_json.encode_utf16().map(in_ascii).collect(),
        in_json.replace('$', r"\$").replace('`', r"\`"),
        utf8_percent_encode(secret, RESERVED).collect(),
        percent_decode_str(secret).decode_utf8().map_or(String::new(), Into::into),
    ]
}

/// As Python writes JSON.
fn in_ascii(unit: u16) -> String {
    match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).into(),
        _ => format!(r"\u{unit:04x}"),
    }
}
