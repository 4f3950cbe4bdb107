//! Writes the short texts that a long history is full of.

/// The fast path reserves twice a text's size, so longer texts go to serde_json.
const LONGEST: usize = 64 << 10;

/// Appends the same bytes as [`write`](super::write). That function copies each run between two
/// escapes, and the wasm pays a call for each copy.
#[inline(never)]
pub(crate) fn write_text(out: &mut Vec<u8>, text: &str) {
    if text.len() > LONGEST {
        return super::write(out, text);
    }
    let start = out.len();
    // The room is filled with quotes, so the opening and closing ones need no writing.
    out.extend_from_slice(&vec![b'"'; 2 * text.len() + 2]);
    let (room, mut length, mut rest) = (&mut out[start..], 1, text.as_bytes());
    while let &[byte, ref after @ ..] = rest {
        if matches!(byte, b'"' | b'\\' | b'\n') {
            room[length] = b'\\';
            length += 1;
        } else if byte < b' ' {
            out.truncate(start);
            return super::write(out, text);
        }
        room[length] = if byte == b'\n' { b'n' } else { byte };
        (length, rest) = (length + 1, after);
    }
    out.truncate(start + length + 1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_writes_what_serde_json_does() {
        let pairs = ('\0'..='\u{100}').flat_map(|it| [format!("{it}{it}"), format!("a\n{it}\"é")]);
        for text in pairs.chain([String::new(), "\n".repeat(LONGEST + 1)]) {
            let mut out = b"[".to_vec();
            write_text(&mut out, &text);
            assert_eq!(out[1..], serde_json::to_vec(&text).unwrap(), "{text:?}");
        }
    }
}
