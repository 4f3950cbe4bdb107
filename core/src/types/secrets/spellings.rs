//! The forms in which programs print a value.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::util::json;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `secret` as it is, escaped for JSON, percent-encoded and percent-decoded.
pub(super) fn of(secret: &str) -> [String; 4] {
    let quoted = json::text(&secret);
    [
        secret.into(),
        quoted[1..quoted.len() - 1].into(),
        utf8_percent_encode(secret, RESERVED).collect(),
        percent_decode_str(secret).decode_utf8().map_or(String::new(), Into::into),
    ]
}
