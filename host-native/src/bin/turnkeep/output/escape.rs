//! Keeps text from commanding the terminal.
//!
//! Control characters are replaced one by one, so a sequence that is split between two pieces of a
//! stream is as harmless as a whole one. Pipes get the same, since most end at a terminal.

/// `text` with a visible symbol, such as `␛`, for each control character but newline and tab.
pub fn text(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let visible = |c: char| match c {
        '\n' | '\t' => Some(c),
        '\r' => None,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)),
        _ if c.is_control() => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(c),
    };
    text.chars().filter_map(visible).collect()
}

/// `line` with nothing unseen in it, for what a person approves: line ends, and characters that
/// reorder text or take no room, are spelt out too.
pub fn exact(line: &str) -> String {
    let is_unseen = |c| {
        matches!(c, '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}'
            | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
    };
    let spell = |c: char| match c {
        '\n' => "␊".into(),
        '\r' => "␍".into(),
        _ if is_unseen(c) => c.escape_unicode().to_string(),
        _ => c.into(),
    };
    text(&line.chars().map(spell).collect::<String>())
}

/// The same JSON, with the control characters that JSON itself allows written as escapes.
pub fn json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c.is_control() {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => escaped.push(c),
        }
    }
    escaped
}

/// `text` on one line.
pub fn line(text: &str) -> String {
    text.replace(['\n', '\t'], " ")
}

/// The start of `text`, on one line.
pub fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => line(&text[..end]) + "…",
        None => line(text),
    }
}
