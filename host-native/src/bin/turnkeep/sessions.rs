//! `turnkeep sessions`. No conversation is opened here, so nothing needs a key or runs recovery.

use std::{
    cmp::Reverse,
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
};

use jiff::{Timestamp, tz::TimeZone};
use turnkeep::{
    Error, ErrorKind, FileStore, Result, Role, TranscriptEntry, export_history, read_transcript,
    store::Store,
};

use crate::{
    args::Sessions,
    input::{self, text},
    output::{Stdout, escape, transcript},
};

pub async fn execute(command: Sessions) -> Result<()> {
    let store = FileStore::from_env()?;
    match command {
        Sessions::List => list(&store).await,
        Sessions::Show { name, json } => show(&store, &name, json).await,
        Sessions::Export { name, file } => {
            let history = export_history(&load(&store, &name).await?);
            export(&history.map_err(|error| naming_file(error, &store, &name))?, &file)
        }
        Sessions::Import { name, file } => import(&store, &name, &file).await,
        Sessions::Delete { name } => delete(&store, &name).await,
    }
}

async fn list(store: &FileStore) -> Result<()> {
    let mut rows = Vec::new();
    for name in store.list().await? {
        let entries = load(store, &name).await.and_then(|bytes| read_transcript(&bytes));
        let (at, about) = match entries {
            Ok(entries) => (entries.last().map(|entry| entry.at), topic(&entries)),
            Err(error) => (None, format!("cannot be read: {error}")),
        };
        rows.push((Reverse(at), escape::line(&name), escape::line(&about)));
    }
    rows.sort();

    let is_terminal = io::stdout().is_terminal();
    if rows.is_empty() && is_terminal {
        crate::output::note("There are no sessions yet; `turnkeep chat` starts one.");
    }
    let width = rows.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0);
    let mut stdout = Stdout::default();
    rows.into_iter().try_for_each(|(Reverse(at), name, about)| {
        let time = at.and_then(local_time).unwrap_or("-".into());
        stdout.text(&match is_terminal {
            true => format!("{name:width$}  {time:16}  {about}\n"),
            false => format!("{name}\t{time}\t{about}\n"),
        })
    })
}

fn topic(entries: &[TranscriptEntry]) -> String {
    let first = entries.iter().find(|entry| entry.role == Role::User);
    first.map_or(String::new(), |entry| escape::clip(&entry.text, 50))
}

fn local_time(milliseconds: u64) -> Option<String> {
    let time = Timestamp::from_millisecond(milliseconds.try_into().ok()?).ok()?;
    Some(time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string())
}

async fn show(store: &FileStore, name: &str, json: bool) -> Result<()> {
    let entries = read_transcript(&load(store, name).await?);
    let entries = entries.map_err(|error| naming_file(error, store, name))?;
    let mut stdout = Stdout::default();
    match json {
        true => entries.iter().try_for_each(|entry| stdout.json(entry)),
        false => stdout.text(&transcript::render(&entries)),
    }
}

fn export(history: &[u8], path: &Path) -> Result<()> {
    if path == "-" {
        return match io::stdout().is_terminal() {
            true => Stdout::default().text(&String::from_utf8_lossy(history)),
            false => Stdout::default().bytes(history),
        };
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let failure =
        |kind, error| Error::new(kind, format!("could not write {}: {error}", path.display()));
    let file = options.write(true).create_new(true).open(path);
    let mut file = file.map_err(|error| failure(ErrorKind::InvalidInput, error))?;
    let written = file.write_all(history).and_then(|()| file.sync_all());
    written.map_err(|error| failure(ErrorKind::Store, error))
}

async fn import(store: &FileStore, name: &str, path: &Path) -> Result<()> {
    let (source, bytes) = match path == "-" {
        true => (input::STDIN.to_owned(), input::read_stdin().await?),
        false => (path.display().to_string(), input::read_file(path).await?),
    };
    let history = text::normalise(&bytes).map_err(|problem| input::invalid(&source, problem))?;
    if history.trim_ascii().is_empty() {
        return Err(input::invalid(&source, "it is empty"));
    }
    read_transcript(&history).map_err(|error| input::invalid(&source, error))?;

    let _lease = store.lease(name).await?;
    store.replace(name, None, &history).await.map(drop).map_err(|error| match error.kind() {
        ErrorKind::Conflict => Error::new(
            ErrorKind::InvalidInput,
            format!("there is already a session `{name}`; choose another name, or delete it first"),
        ),
        _ => error,
    })
}

/// It does not read the history, which may be too large for that.
async fn delete(store: &FileStore, name: &str) -> Result<()> {
    match store.path(name)?.try_exists() {
        Ok(false) => Err(missing(name)),
        _ => store.delete(name).await,
    }
}

async fn load(store: &FileStore, name: &str) -> Result<Vec<u8>> {
    store.load(name).await?.map(|stored| stored.bytes).ok_or_else(|| missing(name))
}

fn missing(name: &str) -> Error {
    let message = format!("there is no session `{name}`; `turnkeep sessions list` shows them");
    Error::new(ErrorKind::InvalidInput, message)
}

/// Core says which line of a history it cannot read, but does not know the file.
pub fn naming_file(error: Error, store: &FileStore, name: &str) -> Error {
    match (error.kind(), store.path(name)) {
        (kind @ (ErrorKind::Corrupt | ErrorKind::NewerFormat), Ok(path)) => {
            Error::new(kind, format!("{}: {error}", path.display()))
        }
        _ => error,
    }
}
