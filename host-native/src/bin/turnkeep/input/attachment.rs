//! Reads attachments. Core decides what each file is, from its bytes and our best guess at its
//! type.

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
    for given in paths {
        for (path, name) in matches(given)? {
            let media = attach(&path, &name, read_file(&path).await?);
            attachments.push(media.map_err(|problem| invalid(path.display(), problem))?);
        }
    }
    Ok(attachments)
}

/// The files that `path` stands for, each with the name that the model is told.
fn matches(path: &Path) -> Result<Vec<(PathBuf, String)>> {
    let Some(pattern) = path.to_str().filter(|it| it.contains(['*', '?', '[']) && !path.exists())
    else {
        return Ok(vec![(
            path.into(),
            path.file_name().unwrap_or_default().to_string_lossy().into(),
        )]);
    };
    // As in a shell, `*` leaves out `.env`.
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(pattern, options).map_err(|error| invalid(pattern, error))?;
    let has_content = |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
    let named = |file: PathBuf| (file.clone(), file.display().to_string());
    let files = Vec::from_iter(found.flatten().filter(has_content).map(named));
    if files.is_empty() {
        Err(invalid(pattern, "no file with content matches it"))
    } else {
        Ok(files)
    }
}

fn attach(path: &Path, name: &str, bytes: Vec<u8>) -> Result<Media, String> {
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

/// Whether a model could read this type. It cannot read programs and archives.
fn is_for_models(label: &str) -> bool {
    let starts = ["text/", "image/", "audio/", "video/", "application/vnd."];
    starts.iter().any(|start| label.starts_with(start))
}
