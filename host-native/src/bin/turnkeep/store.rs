//! Where sessions are kept: the program's own folder, another folder, or Postgres.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use turnkeep::{
    Agent, Config, Error, ErrorKind, FileStore, PendingQuestion, PostgresStore, Result,
    async_trait,
    internal::{STORE_VARIABLE, index},
    read_transcript,
    store::{Lease, Revision, SharedStore, Store, Stored},
};
use turnkeep_core::backend::hiding;

use crate::exit::usage;

/// Without Postgres, a server keeps the posts to conversation `USER/ID` in `USER/ID/inbox`.
const INBOX: &str = "/inbox";

#[derive(Clone, Default, clap::Args)]
pub struct StoreFlag {
    /// Keep sessions at this postgres:// URL or in this folder [default: $TURNKEEP_STORE, or `sessions` in $TURNKEEP_HOME]
    // Plain text, since clap would quote a value that it refuses, password and all.
    #[arg(long, value_name = "URL", global = true)]
    store: Option<String>,
}

impl StoreFlag {
    /// It does not connect yet.
    pub fn open(&self) -> Result<SessionStore> {
        let Some(place) = self.place() else {
            return Ok(SessionStore::Own(FileStore::from_env()?));
        };
        if place.trim_start().starts_with("postgres") && place.contains("://") {
            return PostgresStore::new(&place).map(SessionStore::Postgres);
        }
        match fs::canonicalize(&place).ok().filter(|path| path.is_dir()) {
            Some(folder) => Ok(SessionStore::Folder(FileStore::new(&folder), folder)),
            None => Err(usage(format!(
                "{} takes a postgres:// URL, or a folder that exists",
                if self.store.is_some() { "--store" } else { STORE_VARIABLE }
            ))),
        }
    }

    pub fn is_given(&self) -> bool {
        self.store.is_some()
    }

    /// What to give the flag to come back here, without the password.
    pub fn shown(&self) -> Option<String> {
        self.store.as_ref()?;
        self.open().ok()?.place()
    }

    fn place(&self) -> Option<String> {
        self.store.clone().or_else(|| env::var(STORE_VARIABLE).ok().filter(|it| !it.is_empty()))
    }
}

#[derive(Clone)]
pub enum SessionStore {
    Own(FileStore),
    Folder(FileStore, PathBuf),
    Postgres(PostgresStore),
}

impl SessionStore {
    pub fn session(&self, name: &str) -> Result<Session> {
        let file = self.files().map(|files| files.path(name)).transpose()?;
        Ok(Session { store: self.clone(), name: name.into(), file })
    }

    /// The names of all sessions, those of a server's users too.
    pub async fn all(&self) -> Result<Vec<String>> {
        let mut names = self.inner().list().await?;
        let is_inbox = |name: &str| name.strip_suffix(INBOX).is_some_and(|it| it.contains('/'));
        names.retain(|name| !(matches!(self, Self::Folder(..)) && is_inbox(name)));
        Ok(names)
    }

    /// The session that was written to last, leaving out those of a server's users.
    pub async fn latest(&self) -> Result<Option<String>> {
        if let Self::Postgres(store) = self {
            let own = index::conversations(store, false).await?;
            return Ok(own.into_iter().max_by_key(|it| it.updated_at).map(|it| it.id));
        }
        let written =
            |name: &String| self.files()?.path(name).ok()?.metadata().ok()?.modified().ok();
        let is_own = |name: &String| matches!(self, Self::Own(_)) || !name.contains('/');
        Ok(self.list().await?.into_iter().filter(is_own).max_by_key(written))
    }

    /// Hides the store's password from the model, which could see it through a tool that lists
    /// processes.
    pub fn hide_password(&self, config: Config) -> Config {
        match self {
            Self::Postgres(store) => hiding(config, index::secrets(store)),
            _ => config,
        }
    }

    fn place(&self) -> Option<String> {
        match self {
            Self::Own(_) => None,
            Self::Folder(_, folder) => Some(folder.display().to_string()),
            Self::Postgres(store) => Some(store.to_string()),
        }
    }

    fn files(&self) -> Option<&FileStore> {
        match self {
            Self::Own(files) | Self::Folder(files, _) => Some(files),
            Self::Postgres(_) => None,
        }
    }

    fn inner(&self) -> &dyn Store {
        match self {
            Self::Own(files) | Self::Folder(files, _) => files,
            Self::Postgres(store) => store,
        }
    }
}

/// A session, which need not exist yet.
#[derive(Clone)]
pub struct Session {
    pub store: SessionStore,
    pub name: String,
    file: Option<PathBuf>,
}

impl Session {
    /// Answers without reading the history, which may be very large.
    pub async fn exists(&self) -> Result<bool> {
        match &self.store {
            SessionStore::Postgres(store) => index::exists(store, &self.name).await,
            // Whatever keeps us from looking is reported by the next step.
            _ => Ok(!matches!(self.file.as_deref().map(Path::try_exists), Some(Ok(false)))),
        }
    }

    /// Whether some program has it open. Unlike taking the lease, asking keeps nobody out.
    pub async fn is_held(&self) -> Result<bool> {
        match &self.store {
            SessionStore::Postgres(store) => index::is_held(store, &self.name).await,
            SessionStore::Own(files) | SessionStore::Folder(files, _) => {
                files.is_held(&self.name).await
            }
        }
    }

    /// A number that differs once its history has changed, or `None` if it has none.
    pub async fn stamp(&self) -> Result<Option<u64>> {
        if let SessionStore::Postgres(store) = &self.store {
            return index::changed_at(store, &self.name).await;
        }
        let file = self.file.as_ref().and_then(|file| file.metadata().ok());
        // Two writes may have the same time.
        Ok(file.and_then(|file| {
            let time = file.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
            Some((time.as_nanos() as u64).wrapping_add(file.len()))
        }))
    }

    pub async fn history(&self) -> Result<Vec<u8>> {
        self.store.load(&self.name).await?.map(|stored| stored.bytes).ok_or_else(|| self.missing())
    }

    /// An answer that a server has accepted stands, even if no server has acted on it yet.
    pub async fn refuse_to_overtake(&self, question: &str, role: Option<&str>) -> Result<()> {
        let Some(store) = self.store.shared() else { return Ok(()) };
        let is_answer = |post: &String| {
            let answer = &serde_json::from_str::<Value>(post).unwrap_or_default()["answer"];
            answer["id"] == question && answer["approver"].as_str() == role
        };
        if store.posts(&self.name, 0).await?.iter().any(is_answer) {
            let message =
                format!("a server has an answer to `{question}` already, and will act on it");
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        Ok(())
    }

    /// The same check before a message, which would accept or withdraw the user's open questions.
    pub async fn refuse_to_overtake_user(&self, agent: &Agent) -> Result<()> {
        for question in agent.pending().iter().filter(|it| it.approver.is_none()) {
            self.refuse_to_overtake(&question.id, None).await?;
        }
        Ok(())
    }

    pub fn missing(&self) -> Error {
        let name = &self.name;
        let message = format!("there is no session `{name}`; `turnkeep sessions list` shows them");
        Error::new(ErrorKind::InvalidInput, message)
    }

    /// Core says which line of a history it cannot read, but does not know the file.
    pub fn naming_file(&self, error: Error) -> Error {
        match (error.kind(), &self.file) {
            (kind @ (ErrorKind::Corrupt | ErrorKind::NewerFormat), Some(path)) => {
                Error::new(kind, format!("{}: {error}", path.display()))
            }
            _ => error,
        }
    }

    /// The questions that still wait for an answer.
    pub async fn questions(&self) -> Result<Vec<PendingQuestion>> {
        let entries = read_transcript(&self.history().await?);
        let entries = entries.map_err(|error| self.naming_file(error))?;
        let now = Timestamp::now().as_millisecond().unsigned_abs();
        let calls = entries.into_iter().flat_map(|entry| entry.tool_calls);
        Ok(calls.filter_map(|call| call.pending).filter(|it| now < it.expires_at).collect())
    }

    /// The store and the id under which this session's options are remembered. Options can name a
    /// program to run, so they stay on this machine even if the history is in a shared store.
    pub fn options(&self) -> Result<(FileStore, String)> {
        let mut folder = FileStore::from_env()?.path("any")?;
        folder.pop();
        folder.set_file_name("options");
        let Some(place) = self.store.place() else {
            return Ok((FileStore::new(folder), self.name.clone()));
        };
        // A name in a database may be too long for a file.
        Ok((FileStore::new(folder.join(digest(&place))), digest(&self.name)))
    }
}

/// FNV-1a, which unlike the standard library's hashers is the same in every release.
fn digest(text: &str) -> String {
    let step = |hash: u128, byte| (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
    format!("{:032x}", text.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step))
}

#[async_trait]
impl Store for SessionStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        self.inner().lease(id).await
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        self.inner().load(id).await
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        self.inner().append(id, expected, bytes).await
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        self.inner().replace(id, expected, bytes).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        self.inner().delete(id).await
    }

    /// In Postgres the sessions of a server's users are left out, since an editor and the page look
    /// through every session in this list.
    async fn list(&self) -> Result<Vec<String>> {
        let Self::Postgres(store) = self else { return self.all().await };
        Ok(index::conversations(store, false).await?.into_iter().map(|it| it.id).collect())
    }

    fn shared(&self) -> Option<&dyn SharedStore> {
        match self {
            Self::Folder(..) => Some(self),
            _ => self.inner().shared(),
        }
    }
}

/// Reads the inbox of a server that uses this folder. A post that the server accepted before it
/// stopped may take back the user's yes.
#[async_trait]
impl SharedStore for SessionStore {
    fn list_as(&self, _id: &str, _listing: String) {}

    async fn posts(&self, id: &str, after: u64) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Inbox {
            posts: Vec<Post>,
        }
        #[derive(Deserialize)]
        struct Post {
            number: u64,
            body: String,
        }

        let inbox = self.session(&format!("{id}{INBOX}")).ok().filter(|_| id.contains('/'));
        let Some(inbox) = inbox else { return Ok(Vec::new()) };
        let Some(stored) = self.load(&inbox.name).await? else { return Ok(Vec::new()) };
        let Inbox { posts } = serde_json::from_slice(&stored.bytes).map_err(|error| {
            inbox.naming_file(Error::new(ErrorKind::Corrupt, error.to_string()))
        })?;
        Ok(posts.into_iter().filter(|post| post.number > after).map(|post| post.body).collect())
    }
}
