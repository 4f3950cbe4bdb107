//! The saved form of a log: a header line, then one JSON entry a line.

use std::sync::Arc;

use serde_json::Value;

use super::{History, entry::Entry, log::Log, room};
use crate::{
    Error, ErrorKind, Result,
    types::excerpt::Excerpt,
    util::json::{self, Document, ReadError, footprint},
};

const VERSION: u64 = 2;
pub(crate) const HEADER: &[u8] = b"{\"format\":\"turnkeep\",\"version\":2}\n";
/// Version 2 only adds to version 1, so a new header is all that an upgrade takes.
const FIRST_HEADER: &[u8] = b"{\"format\":\"turnkeep\",\"version\":1}\n";
const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A history that was read, and its bytes in a form that can be appended to.
#[derive(Default)]
pub(crate) struct Loaded {
    pub history: History,
    pub log: Log,
    /// Whether the log is just what was read.
    pub is_verbatim: bool,
}

/// Reads a history. `bytes` become its log, and its files stay in them, so neither is copied.
///
/// A last line that a crash tore is dropped. Damage anywhere else is an error.
pub(crate) fn read(mut bytes: Vec<u8>) -> Result<Loaded> {
    let is_whole = bytes.starts_with(HEADER) && bytes.ends_with(b"\n");
    if bytes.starts_with(BOM) {
        bytes.drain(..BOM.len());
    }
    if HEADER.starts_with(&bytes) || FIRST_HEADER.starts_with(&bytes) {
        return Ok(Loaded { is_verbatim: is_whole, ..Loaded::default() });
    }
    room::check_size(bytes.len() as u64)?;
    check_header(&bytes[..memchr::memchr(b'\n', &bytes).unwrap_or(bytes.len())])?;
    if bytes.starts_with(FIRST_HEADER) {
        bytes[..HEADER.len()].copy_from_slice(HEADER);
    }
    end_last_line(&mut bytes)?;
    let text = Arc::new(into_text(bytes)?);

    let mut history = History::default();
    let length = load_lines(&mut history, &text)?;
    if text.as_bytes().starts_with(HEADER) && text.len() == HEADER.len() + length {
        return Ok(Loaded { history, log: Log::loaded(text), is_verbatim: is_whole });
    }
    let mut log = Log::default();
    lines(&text).for_each(|(line, _)| log.append_line(line.as_bytes()));
    Ok(Loaded { history, log, is_verbatim: false })
}

pub(super) fn entries(log: &Log) -> impl Iterator<Item = Entry> {
    let entry = |line| parse(str::from_utf8(line).ok()?).ok();
    log.lines().map(move |line| entry(line).expect("it was read or written before").0)
}

/// Gives a last line that is whole its line break, and drops one that is torn.
fn end_last_line(bytes: &mut Vec<u8>) -> Result<()> {
    let start = line_start(bytes);
    let last = bytes[start..].trim_ascii();
    room::check_size(footprint::of_json(last))?;
    if Document::parse(last).is_ok() {
        bytes.reserve_exact(1);
        bytes.push(b'\n');
    } else {
        bytes.truncate(start);
    }
    Ok(())
}

fn into_text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).or_else(|error| {
        let valid = error.utf8_error().valid_up_to();
        let mut before = error.into_bytes();
        before.truncate(line_start(&before[..valid]));
        let number = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        // An earlier line may be damaged too, and the error has to name the first.
        read(before)?;
        Err(damaged(number, "it is not UTF-8"))
    })
}

/// Where the line that follows the last line break begins.
fn line_start(bytes: &[u8]) -> usize {
    bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
}

/// The lines that hold entries, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.split('\n').map(str::trim_ascii).zip(1..).skip(1).filter(|(line, _)| !line.is_empty())
}

/// Applies every line to `history`, and gives their length without blank lines and white space.
#[inline(never)]
fn load_lines(history: &mut History, text: &Arc<String>) -> Result<usize> {
    let mut length = 0;
    for (line, number) in lines(text) {
        load_line(history, line, number, text)?;
        length += line.len() + 1;
    }
    Ok(length)
}

// A wasm engine optimises the whole of a function that runs for every line, which can take longer
// than the reading. So such functions are small, and not inlined.
#[inline(never)]
fn load_line(history: &mut History, line: &str, number: usize, text: &Arc<String>) -> Result<()> {
    // Parsing takes memory, so a line that may pass the limit is measured before it.
    if !room::fits(history.size + line.len() as u64 * (footprint::PER_CONTAINER + 1) + 1) {
        room::check_size(history.size + footprint::of_json(line.as_bytes()) + 1)?;
    }
    let (mut entry, size) = parse(line).map_err(|error| unreadable(number, error))?;
    history.size += size + 1;
    share_files(&mut entry, line, text);
    history.load(entry).map_err(|problem| damaged(number, problem))
}

/// Has the files of `entry` point at their data in its `line` of `text`, in place of a copy.
#[inline(never)]
fn share_files(entry: &mut Entry, line: &str, text: &Arc<String>) {
    let mut strings = line.split('"');
    entry.for_each_file(&mut |file| {
        if let Some(data) = file.base64()
            && let Some(found) = strings.find(|string| *string == data)
        {
            file.keep_data_as(Excerpt::within(text, found));
        }
    });
}

/// The entry on `line`, and the line's footprint.
fn parse(line: &str) -> Result<(Entry, u64), ReadError> {
    let document = Document::parse_text(line)?;
    // The commonest kinds bypass the derived reader of `Entry`, which is large.
    let entry = match document.root().only_field() {
        Some(("user", content)) => json::read_tree(content).map(Entry::User),
        Some(("draft", text)) => json::read_tree(text).map(Entry::Draft),
        Some(("reply", reply)) => json::read_tree(reply).map(Entry::Reply),
        Some(("turn_end", ending)) => json::read_tree(ending).map(Entry::TurnEnd),
        _ => json::read_tree(document.root()),
    };
    Ok((entry?, document.footprint()))
}

fn check_header(line: &[u8]) -> Result<()> {
    let header: Value = json::read(line).unwrap_or_default();
    match (header["format"].as_str(), header["version"].as_u64()) {
        (Some("turnkeep"), Some(1..=VERSION)) => Ok(()),
        (Some("turnkeep"), Some(version)) if version > VERSION => Err(ErrorKind::NewerFormat
            .because(format!(
                "the history has format version {version} and this release reads up to {VERSION}; \
                 upgrade turnkeep to open it"
            ))),
        _ => Err(ErrorKind::Corrupt.because("line 1 is not the header of a turnkeep history")),
    }
}

#[inline(never)]
fn unreadable(line: usize, error: ReadError) -> Error {
    damaged(line, &json::clip(&error.to_string(), 120))
}

fn damaged(line: usize, problem: &str) -> Error {
    ErrorKind::Corrupt.because(format!(
        "the history is damaged at line {line} ({problem}); nothing was changed, \
         and a copy cut off before that line will open"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TURN: &str = r#"{"turn_start":{"turn":1,"origin":"user","at":1}}"#;

    fn history(lines: &[&str]) -> Vec<u8> {
        [HEADER, lines.join("\n").as_bytes()].concat()
    }

    #[test]
    fn files_stay_in_the_log_unless_they_are_written_with_escapes() {
        let file = |data| format!(r#"{{"media":{{"mimeType":"image/png","data":"{data}"}}}}"#);
        let message = format!(r#"{{"user":[{},{},{}]}}"#, file("AAAA"), file("BB"), file(r"C\/"));
        let Loaded { history, log, .. } = read(history(&[TURN, &message, ""])).unwrap();
        let files = history.items[1].media().into_iter().filter_map(|file| file.base64());
        let shared = files.map(|it| (it, log.part(false).as_ptr_range().contains(&it.as_ptr())));
        assert_eq!(Vec::from_iter(shared), [("AAAA", true), ("BB", true), ("C/", false)]);
    }

    #[test]
    fn only_tidy_bytes_are_verbatim() {
        let tidy = history(&[TURN, ""]);
        assert!(read(tidy.clone()).unwrap().is_verbatim);
        for untidy in [
            history(&[TURN]),
            history(&[TURN, "", ""]),
            history(&[&format!("{TURN}\r")]),
            history(&[TURN, r#"{"draft":"a"#]),
            [&tidy[..], b"{\"draft\":\"\xC3"].concat(),
            [BOM, &tidy].concat(),
            [FIRST_HEADER, &tidy[HEADER.len()..]].concat(),
            [b" ", &tidy[..]].concat(),
        ] {
            let Loaded { log, is_verbatim, .. } = read(untidy.clone()).unwrap();
            assert!(log.bytes_from(0) == tidy && !is_verbatim, "{}", untidy.escape_ascii());
        }
    }

    #[test]
    fn an_error_names_the_first_damaged_line() {
        for (second, place) in [(TURN, "line 4 (it is not UTF-8)"), ("{", "line 2 (")] {
            let bytes = [&history(&[second, "", ""])[..], b"{\"draft\":\"\xFF\"}\n"].concat();
            let error = read(bytes).err().unwrap().to_string();
            assert!(error.contains(place), "{error}");
        }
    }
}
