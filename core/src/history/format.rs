//! The saved form of a log: a header line, then one JSON entry a line.

use serde_json::Value;

use super::{History, entry::Entry, room};
use crate::{
    Error, ErrorKind, Result,
    util::json::{self, Document, ReadError, footprint},
};

const VERSION: u64 = 2;
pub(crate) const HEADER: &[u8] = b"{\"format\":\"turnkeep\",\"version\":2}\n";
/// Version 2 only adds to version 1, so a new header is all that an upgrade takes.
const FIRST_HEADER: &[u8] = b"{\"format\":\"turnkeep\",\"version\":1}\n";

/// Gives the size of the new line.
pub(crate) fn append(bytes: &mut Vec<u8>, entry: &Entry) -> u64 {
    let start = bytes.len();
    json::write(bytes, entry);
    bytes.push(b'\n');
    footprint::of_json(&bytes[start..])
}

/// Reads a history, and gives its bytes back in a form that can be appended to.
///
/// A last line that a crash tore is dropped. Damage anywhere else is an error.
pub(crate) fn read(bytes: &[u8]) -> Result<(History, Vec<u8>)> {
    let mut history = History::default();
    let mut clean = HEADER.to_vec();
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    if HEADER.starts_with(bytes) || FIRST_HEADER.starts_with(bytes) {
        return Ok((history, clean));
    }

    room::check_size(bytes.len() as u64)?;
    clean.reserve(bytes.len());
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..);
    check_header(lines.next().map_or(bytes, |(line, _)| line))?;
    for (line, number) in lines {
        let text = line.trim_ascii();
        if text.is_empty() {
            continue;
        }
        let size = history.size + footprint::of_json(text) + 1;
        room::check_size(size)?;
        let entry = match parse(text) {
            Ok(entry) => entry,
            Err(_) if !line.ends_with(b"\n") && Document::parse(text).is_err() => break,
            Err(error) => return Err(damaged(number, &json::clip(&error.to_string(), 120))),
        };
        history.load(entry).map_err(|problem| damaged(number, problem))?;
        history.size = size;
        clean.extend_from_slice(text);
        clean.push(b'\n');
    }
    Ok((history, clean))
}

/// The entries of bytes that [`read`] or [`append`] gave.
pub(crate) fn entries(bytes: &[u8]) -> impl Iterator<Item = Entry> {
    let lines = bytes[HEADER.len()..].split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| parse(line).expect("it was read or written before"))
}

fn parse(line: &[u8]) -> Result<Entry, ReadError> {
    json::read_tree(Document::parse(line)?.root())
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

fn damaged(line: usize, problem: &str) -> Error {
    ErrorKind::Corrupt.because(format!(
        "the history is damaged at line {line} ({problem}); nothing was changed, \
         and a copy cut off before that line will open"
    ))
}
