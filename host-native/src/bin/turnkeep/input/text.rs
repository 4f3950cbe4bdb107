//! Text as people save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ends.

/// The text that `bytes` hold, with `\n` for line ends, or why they hold none.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let text = String::from_utf8(normalise(bytes)?).map_err(|error| {
        // Older encodings cannot be told apart, and a wrong guess would go unnoticed.
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save it as UTF-8")
    })?;
    if text.contains('\0') { Err("it holds NUL bytes; save it as UTF-8".into()) } else { Ok(text) }
}

/// Like [`decode`], but leaves invalid UTF-8 in place: a crash may tear a history anywhere.
pub fn normalise(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let transcoded = utf16_order(bytes).map(|order| from_utf16(bytes, order)).transpose()?;
    let bytes = transcoded.as_ref().map_or(bytes, String::as_bytes);
    let mut rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).iter().peekable();
    let mut clean = Vec::with_capacity(bytes.len());
    while let Some(&byte) = rest.next() {
        if byte == b'\r' {
            rest.next_if_eq(&&b'\n');
        }
        clean.push(if byte == b'\r' { b'\n' } else { byte });
    }
    Ok(clean)
}

pub fn is_utf16(bytes: &[u8]) -> bool {
    utf16_order(bytes).is_some()
}

type ByteOrder = fn([u8; 2]) -> u16;

/// Without a mark, UTF-16 shows as mostly Latin letters that each have a zero beside them.
fn utf16_order(bytes: &[u8]) -> Option<ByteOrder> {
    let start = &bytes.as_chunks().0[..(bytes.len() / 2).min(512)];
    [u16::from_le_bytes as ByteOrder, u16::from_be_bytes].into_iter().find(|order| {
        let units = || start.iter().copied().map(order);
        let latin = units().filter(|unit| matches!(unit, 0x09..=0x0D | 0x20..=0xFF)).count();
        units().next() == Some(0xFEFF) || (latin * 2 > start.len() && units().all(|unit| unit > 8))
    })
}

fn from_utf16(bytes: &[u8], order: ByteOrder) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(order)).collect::<Result<_, _>>();
    text.ok()
        .filter(|_| odd.is_empty())
        .ok_or_else(|| "it is damaged UTF-16; save it as UTF-8".into())
}
