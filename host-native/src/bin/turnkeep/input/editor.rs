//! A message that is written in the user's own editor.

use std::{env, fs, io, process::Command};

use turnkeep::Result;

use super::{invalid, text, words};
use crate::{exit::usage, main_thread::blocking};

const FALLBACK: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// Opens `draft` in the editor, and gives what was saved.
pub async fn write(draft: &str) -> Result<String> {
    let mut named = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| env::var(name).ok());
    let editor = named.find(|line| !line.trim().is_empty()).unwrap_or(FALLBACK.into());
    let failure = |why: String| usage(format!("the editor `{editor}` {why}"));
    let words = words::split(&editor).unwrap_or_default();
    let [program, args @ ..] = words.as_slice() else {
        return Err(failure("has a quote that is not closed".into()));
    };
    let program = which::which(program);
    let program = program.map_err(|_| failure("was not found; set EDITOR to yours".into()))?;

    let file = tempfile::Builder::new().prefix("turnkeep-").suffix(".md").tempfile();
    let mut path = file.map_err(|error| invalid("the temporary folder", error))?.into_temp_path();
    fs::write(&path, draft).map_err(|error| invalid(path.display(), error))?;
    let mut command = Command::new(program);
    // With `chat > answers.txt`, the editor still belongs on the terminal.
    command.args(args).arg(&path).stdout(io::stderr());
    let status = blocking(move || command.status()).await;
    let status = status.map_err(|error| failure(format!("did not start: {error}")))?;

    let saved = fs::read(&path).map_err(|error| error.to_string());
    let problem = match saved.and_then(|bytes| text::decode(&bytes)) {
        Ok(message) if status.success() => return Ok(message),
        Ok(message) if message == draft => return Ok(String::new()),
        Ok(_) => format!("the editor ended with {status}"),
        Err(problem) => problem,
    };
    path.disable_cleanup(true);
    Err(usage(format!("nothing was sent, since {problem}; your text is in {}", path.display())))
}
