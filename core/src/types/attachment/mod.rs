//! Tells what a file is. Browsers and shells go by its name, so their labels are often wrong or
//! missing: a `.ts` file is a video to them, and a `.csv` file a workbook.
//!
//! What is public serves the program, and is not a stable part of this crate.

mod text;
mod types;

use base64::{Engine, engine::general_purpose::STANDARD};

pub use self::{text::decode, text::is_utf16};
use self::{types::PDF, types::PLAIN};
use crate::Media;

/// How much base64 is read to tell a binary file, without decoding all of it.
const START: usize = 256;
/// How far into a file readers look for the header of a PDF.
const PDF_HEADER_BYTES: usize = 1024;

/// `media` under its true type, with any text as UTF-8; or why it cannot be sent.
pub fn identify(media: &Media) -> Result<Media, String> {
    let label = media.mime_type();
    let data = match (media.base64(), media.uri()) {
        (Some(_), Some(_)) => return Err("it has both data and a URI; give one".into()),
        _ if media.size() == 0 => return Err("it is empty".into()),
        (Some(data), None) => data,
        _ if label.contains('/') => return Ok(media.clone()),
        _ => return Err("it needs a MIME type such as image/png".into()),
    };
    let labelled = types::by_label(label);
    let named = media.name().and_then(types::by_extension);
    let claimed = labelled.or(named).unwrap_or_default();
    // A file without a name cannot have had its label guessed from one, so the label is trusted.
    // Raw audio could otherwise pass for text.
    let is_vouched = labelled.is_some_and(types::is_binary) && media.name().is_none();
    let start = start_of(data);

    let may_be_text = !is_vouched && (!start.contains(&0) || is_utf16(&start));
    let bytes = match may_be_text.then(|| media.bytes()) {
        Some(Some(bytes)) => bytes,
        // The API reads more dialects of base64 than we do.
        Some(None) if labelled.is_some() => return Ok(media.clone()),
        Some(None) => return Err("its data is not base64".into()),
        // The file is binary and not worth decoding. One NUL byte fails the text check just as
        // well.
        None => vec![0],
    };
    let not_text = match decode(&bytes) {
        Ok(text) if text.is_empty() => return Err("it is empty".into()),
        Ok(text) if is_pdf(&text, claimed) => return Ok(media.retyped(PDF, None)),
        Ok(text) => {
            let known = [named, labelled].into_iter().flatten().find(|it| types::is_known_text(it));
            return Ok(media.retyped(known.unwrap_or(PLAIN), Some(text.as_bytes())));
        }
        Err(problem) => problem,
    };

    let is_called_text = [labelled, named].into_iter().flatten().any(types::is_text);
    let is_meant_as_text =
        !types::is_binary(claimed) && (is_called_text || text::is_nearly(&bytes));
    match types::by_signature(&start) {
        Some(found) => Ok(media.retyped(found, None)),
        None if is_meant_as_text => Err(not_text),
        None if claimed.is_empty() => {
            Err("it is not text, and it is no PDF, Office file, image, audio or video".into())
        }
        // Which types a model reads is for the API to say.
        None if labelled.is_some() && label.contains(';') => Ok(media.retyped(label, None)),
        None => Ok(media.retyped(claimed, None)),
    }
}

/// A note to the model in place of a tool's `media`, which cannot be sent because of `problem`.
pub(crate) fn stand_in(media: &Media, problem: &str) -> Media {
    let note = format!("[The tool's file `{}` was left out: {problem}.]", media.label());
    Media::inline(PLAIN, note)
}

/// Whether this base64 begins as a file of a known type does.
pub(crate) fn has_signature(data: &str) -> bool {
    types::by_signature(&start_of(data)).is_some()
}

fn start_of(data: &str) -> Vec<u8> {
    STANDARD.decode(&data.as_bytes()[..data.len().min(START)]).unwrap_or_default()
}

/// A PDF may be all ASCII, and a note on the format may begin like one.
fn is_pdf(text: &str, claimed: &str) -> bool {
    let Some(start) = text.find("%PDF").filter(|&at| at < PDF_HEADER_BYTES) else { return false };
    let header = text[start..].lines().next().unwrap_or_default().trim_end();
    let is_header = header.len() == "%PDF-1.7".len();
    let is_first = text[..start].trim().is_empty();
    if claimed == PDF {
        is_first || is_header && text.contains("%%EOF")
    } else {
        is_first && is_header && (!types::is_text(claimed) || text.contains("%%EOF"))
    }
}
