//! Hands files to core, which tells what they are, with the best label that we can find.

use std::path::{Path, PathBuf};

use infer::MatcherType;
use turnkeep::{Media, Result};
use turnkeep_core::attachment;

use super::{invalid, read_file};

/// The API takes 100 MB a request, and base64 adds a third.
const MAX_BYTES: usize = 75_000_000;

pub enum Kind {
    Text(String),
    Media(Media),
}

pub async fn read_all(paths: &[PathBuf]) -> Result<Vec<Media>> {
    let mut attachments = Vec::new();
    for path in paths.iter().flat_map(|path| matches(path)) {
        let media = attach(&path, read_file(&path).await?);
        attachments.push(media.map_err(|problem| invalid(path.display(), problem))?);
    }
    Ok(attachments)
}

/// The files that `path` stands for as a pattern, if it names none as it is.
fn matches(path: &Path) -> Vec<PathBuf> {
    // As in a shell, `*` leaves out `.env`.
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let pattern = path.to_str().filter(|_| !path.exists());
    let found = pattern.and_then(|pattern| glob::glob_with(pattern, options).ok());
    let files = Vec::from_iter(found.into_iter().flatten().flatten().filter(|it| it.is_file()));
    if files.is_empty() { vec![path.into()] } else { files }
}

fn attach(path: &Path, bytes: Vec<u8>) -> Result<Media, String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let by_extension = mime_guess::from_path(path).first_raw();
    attachment::identify(&labelled(&bytes, by_extension)?.named(name))
}

/// What `bytes` are, or why they cannot be sent.
pub fn identify(bytes: Vec<u8>, by_extension: Option<&str>) -> Result<Kind, String> {
    let text = attachment::decode(&bytes);
    if text.as_deref() == Ok("") {
        return Ok(Kind::Text(String::new()));
    }
    let media = attachment::identify(&labelled(&bytes, by_extension)?)?;
    Ok(match text {
        Ok(text) if media.mime_type().starts_with("text/") => Kind::Text(text),
        _ => Kind::Media(media),
    })
}

fn labelled(bytes: &[u8], by_extension: Option<&str>) -> Result<Media, String> {
    use MatcherType::{Audio, Doc, Image, Video};

    if bytes.len() > MAX_BYTES {
        return Err(format!(
            "it is over {} MB, the most that a message holds",
            MAX_BYTES / 1_000_000
        ));
    }
    // Some signatures are so short that prose can start with one: "BMW".
    let found = infer::get(bytes).filter(|_| attachment::decode(bytes).is_err());
    let by_content = |kinds: &[MatcherType]| {
        found.filter(|found| kinds.contains(&found.matcher_type())).map(|found| found.mime_type())
    };
    // The older Office formats all have one signature, so for documents the extension comes first.
    let label = by_content(&[Image, Audio, Video])
        .or(by_extension.filter(|label| is_for_models(label)))
        .or(by_content(&[Doc]));
    Ok(Media::inline(label.unwrap_or_default(), bytes))
}

/// Programs and archives are not.
fn is_for_models(label: &str) -> bool {
    let starts = ["text/", "image/", "audio/", "video/", "application/vnd."];
    starts.iter().any(|start| label.starts_with(start))
}
