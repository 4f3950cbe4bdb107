//! `turnkeep sessions`. Only `answer` opens a conversation, so nothing else needs a key.

mod answer;
mod listing;
mod pending;

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
};

use turnkeep::{Config, Error, ErrorKind, Result, export_history, read_transcript, store::Store};
use turnkeep_core::backend;

use crate::{
    args::{Options, Sessions},
    backend::remembered::Remembered,
    exit::{Exit, usage},
    input::{self, text},
    output::{Stdout, document, transcript},
    store::{Session, StoreFlag},
};

pub async fn execute(flag: StoreFlag, command: Sessions) -> Result<Exit> {
    let store = flag.open()?;
    match command {
        Sessions::List { json } => listing::list(&store, json).await,
        Sessions::Search { words, json } => listing::search(&store, &words.join(" "), json).await,
        Sessions::Show { name, json } => show(&store.session(&name)?, json).await,
        Sessions::Pending { name, approver, json } => {
            pending::list(&store, name.as_deref(), approver.as_deref(), json).await
        }
        Sessions::Answer(args) => return answer::answer(flag, *args).await,
        Sessions::Export { name, file, markdown } => {
            let session = store.session(&name)?;
            let bytes = session.history().await?;
            let history = match markdown || file.extension().is_some_and(|it| it == "md") {
                true => read_transcript(&bytes).map(|it| document::render(&name, &it).into()),
                false => export_history(&bytes),
            };
            export(&history.map_err(|error| session.naming_file(error))?, &file)
        }
        Sessions::Import { name, file } => import(&store.session(&name)?, &file).await,
        Sessions::Delete { name } => delete(&store.session(&name)?).await,
    }
    .map(|()| Exit::Done)
}

/// The session that the flags of `chat` or `run` name.
pub async fn named(options: &Options) -> Result<Option<Session>> {
    if !options.continues {
        return options
            .session
            .as_ref()
            .map(|name| options.store.open()?.session(name))
            .transpose();
    }
    let store = options.store.open()?;
    let none = || usage("there is no session to continue; `turnkeep chat` starts one");
    store.session(&store.latest().await?.ok_or_else(none)?).map(Some)
}

async fn show(session: &Session, json: bool) -> Result<()> {
    let entries = read_transcript(&session.history().await?);
    let entries = entries.map_err(|error| session.naming_file(error))?;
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

async fn import(session: &Session, path: &Path) -> Result<()> {
    let (source, bytes) = match path == "-" {
        true => (input::STDIN.to_owned(), input::read_stdin().await?),
        false => (path.display().to_string(), input::read_file(path).await?),
    };
    let history = text::normalise(&bytes).map_err(|problem| input::invalid(&source, problem))?;
    if history.trim_ascii().is_empty() {
        return Err(input::invalid(&source, "it is empty"));
    }
    read_transcript(&history).map_err(|error| input::invalid(&source, error))?;

    let Session { store, name, .. } = session;
    if session.exists().await? {
        return Err(Error::new(
            ErrorKind::InvalidInput,
            format!("there is already a session `{name}`; choose another name, or delete it first"),
        ));
    }
    let config = Config::new().id(name).store(store.clone()).history(history);
    let copy = backend::open_idle(turnkeep::host()?, config).await?;
    // Remembered options may be left over from a session whose file was removed by hand.
    let forgotten = Remembered::forget(session).await;
    copy.shutdown().await.and(forgotten)
}

async fn delete(session: &Session) -> Result<()> {
    if !session.exists().await? {
        return Err(session.missing());
    }
    session.store.delete(&session.name).await?;
    Remembered::forget(session).await
}
