//! Tells what a file is: by its content first, since names lie, and then by its extension.

use std::path::{Path, PathBuf};

use turnkeep::{Media, Result};

use super::{invalid, read_file, text};

/// The API takes 100 MB a request, and base64 adds a third.
const MAX_BYTES: usize = 75_000_000;

/// The API knows few text types. Any other text, source code included, goes as `text/plain`.
const TEXT_TYPES: [&str; 4] = ["text/csv", "text/html", "text/markdown", "text/xml"];
const PDF: &str = "application/pdf";

pub enum Kind {
    Text(String),
    Media(Media),
}

pub async fn read_all(paths: &[PathBuf]) -> Result<Vec<Media>> {
    let mut attachments = Vec::new();
    for path in paths {
        let media = attach(path, read_file(path).await?);
        attachments.push(media.map_err(|problem| invalid(path.display(), problem))?);
    }
    Ok(attachments)
}

fn attach(path: &Path, bytes: Vec<u8>) -> Result<Media, String> {
    let by_extension = mime_guess::from_path(path).first_raw();
    let media = match identify(bytes, by_extension)? {
        Kind::Media(media) => media,
        Kind::Text(text) if text.is_empty() => return Err("it is empty".into()),
        Kind::Text(text) => {
            let known = by_extension.filter(|mime| TEXT_TYPES.contains(mime));
            Media::inline(known.unwrap_or("text/plain"), text)
        }
    };
    Ok(media.named(path.file_name().unwrap_or_default().to_string_lossy()))
}

/// What `bytes` are, or why they cannot be sent.
pub fn identify(bytes: Vec<u8>, by_extension: Option<&str>) -> Result<Kind, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!(
            "it is over {} MB, the most that a message holds",
            MAX_BYTES / 1_000_000
        ));
    }
    // A PDF may be all ASCII. Other signatures are so short that prose can start with one: "BMW".
    if bytes.starts_with(b"%PDF-") {
        return Ok(Kind::Media(Media::inline(PDF, bytes)));
    }
    let why_not_text = match text::decode(&bytes) {
        Ok(text) => return Ok(Kind::Text(text)),
        Err(problem) => problem,
    };
    let by_content = infer::get(&bytes).map(|found| found.mime_type());
    match by_content.or(by_extension).filter(|mime| is_media(mime)) {
        Some(mime) => Ok(Kind::Media(Media::inline(api_name(mime), bytes))),
        None if bytes.contains(&0) && !text::is_utf16(&bytes) => {
            Err("it holds NUL bytes, so it is not text, and it is no PDF, image, audio or video"
                .into())
        }
        None => Err(why_not_text),
    }
}

fn is_media(mime: &str) -> bool {
    mime == PDF || ["image/", "audio/", "video/"].iter().any(|kind| mime.starts_with(kind))
}

/// The API has its own names for some types.
fn api_name(mime: &str) -> &str {
    match mime {
        "audio/x-aiff" => "audio/aiff",
        "audio/x-flac" => "audio/flac",
        "audio/x-wav" => "audio/wav",
        "video/x-m4v" => "video/mp4",
        "video/x-ms-wmv" => "video/wmv",
        "video/x-msvideo" => "video/avi",
        _ => mime,
    }
}
