//! `turnkeep sessions`. No conversation is opened here, so nothing needs a key or runs recovery.

mod listing;

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
};

use turnkeep::{
    Error, ErrorKind, FileStore, Result, export_history, read_transcript, store::Store,
};

use crate::{
    args::{Options, Sessions},
    backend::remembered::Remembered,
    exit::usage,
    input::{self, text},
    output::{Stdout, document, transcript},
};

pub async fn execute(command: Sessions) -> Result<()> {
    let store = FileStore::from_env()?;
    match command {
        Sessions::List { json } => listing::list(&store, json).await,
        Sessions::Search { words, json } => listing::search(&store, &words.join(" "), json).await,
        Sessions::Show { name, json } => show(&store, &name, json).await,
        Sessions::Export { name, file, markdown } => {
            let bytes = load(&store, &name).await?;
            let history = match markdown || file.extension().is_some_and(|it| it == "md") {
                true => read_transcript(&bytes).map(|it| document::render(&name, &it).into()),
                false => export_history(&bytes),
            };
            export(&history.map_err(|error| naming_file(error, &store, &name))?, &file)
        }
        Sessions::Import { name, file } => import(&store, &name, &file).await,
        Sessions::Delete { name } => delete(&store, &name).await,
    }
}

/// The session that the flags of `chat` or `run` name.
pub async fn named(options: &Options) -> Result<Option<String>> {
    if !options.continues {
        return Ok(options.session.clone());
    }
    let store = FileStore::from_env()?;
    let written = |name: &String| store.path(name).ok()?.metadata().ok()?.modified().ok();
    let latest = store.list().await?.into_iter().max_by_key(written);
    latest
        .map(Some)
        .ok_or_else(|| usage("there is no session to continue; `turnkeep chat` starts one"))
}

async fn show(store: &FileStore, name: &str, json: bool) -> Result<()> {
    let entries = read_transcript(&load(store, name).await?);
    let entries = entries.map_err(|error| naming_file(error, store, name))?;
    let mut stdout = Stdout::default();
    match json {
        true => entries.iter().try_for_each(|entry| stdout.json(entry)),
        false => transcript::print(&entries),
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
    if !store.path(name)?.exists() {
        // They may be left from a session whose file was removed by hand.
        Remembered::forget(name).await?;
    }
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
        _ => {
            store.delete(name).await?;
            Remembered::forget(name).await
        }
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
