//! The size that limits count: JSON's bytes, plus roughly what its values take once parsed.
//!
//! Bytes alone would not bound memory, since `[{},{},…]` grows fiftyfold. This decides which
//! histories open, so no release may count more for the same text.

use serde_json::Value;

/// For each item or field after the first of its list or object.
pub(super) const PER_VALUE: u64 = 32;
/// For each list or object.
pub(crate) const PER_CONTAINER: u64 = 128;

/// The cap on JSON from outside that is parsed in one piece, and on a reply.
pub(crate) const MAX: u64 = 128 << 20;

/// Whether `json` is over [`MAX`]. Nearly all is too short to need counting.
pub(crate) fn is_too_large(json: &[u8]) -> bool {
    json.len() as u64 > MAX / (PER_CONTAINER + 1) && of_json(json) > MAX
}

/// The footprint of `json`, which need not be valid. Counting allocates nothing.
pub(crate) fn of_json(json: &[u8]) -> u64 {
    let (mut size, mut rest) = (json.len() as u64, json);
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b',' => size += PER_VALUE,
            b'[' | b'{' => size += PER_CONTAINER,
            b'"' => rest = after_string(rest),
            _ => {}
        }
    }
    size
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(index) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[index] == b'"' {
            return &rest[index + 1..];
        }
        rest = rest.get(index + 2..).unwrap_or_default();
    }
    &[]
}

/// About the same as [`of_json`] gives for its JSON.
pub(crate) fn of_value(value: &Value) -> u64 {
    let within: u64 = match value {
        Value::String(text) => return of_text(text) + 2,
        Value::Array(items) => items.iter().map(|item| of_value(item) + PER_VALUE).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| of_text(key) + of_value(value) + PER_VALUE).sum()
        }
        _ => return 4,
    };
    within + PER_CONTAINER
}

/// The length of `text` once it is escaped for JSON.
pub(crate) fn of_text(text: &str) -> u64 {
    let escaped = |byte| match byte {
        b'\n' | b'\r' | b'\t' | b'"' | b'\\' => 2,
        ..b' ' => 6,
        _ => 1,
    };
    text.bytes().map(escaped).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_structure_outside_strings_counts() {
        let json = br#"{"a,[\"{":["\\",1]}"#;
        assert_eq!(of_json(json), json.len() as u64 + 2 * 128 + 32);
        assert_eq!(of_json(br#"["[\"#), 4 + 128);
    }
}
