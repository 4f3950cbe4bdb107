//! Conversations as files in a folder.

mod claim;
mod disk;
mod lock;
mod name;
#[cfg(unix)]
mod socket;
mod writing;

use std::{
    env, fs, io,
    path::{self, Path, PathBuf},
};

use turnkeep_core::{
    Error, ErrorKind, Result, async_trait,
    store::{Lease, Revision, Store, Stored},
};

use self::{claim::Claim, lock::Lock, writing::Writing};

const EXTENSION: &str = ".jsonl";

/// A [`Store`] with one file for each conversation, which holds exactly its
/// [history bytes](crate::Connection::history_bytes).
///
/// Every write is synced before it returns. On Unix, the files and folders that it creates are for
/// their owner only. Processes may share a folder: a lease is a file lock, which keeps other
/// writers out and ends with its process. Take one before you write through [`Store`] yourself.
///
/// Any id that is not blank and fits in a file name is safe to use. It needs a tokio runtime with
/// its I/O driver.
#[derive(Clone, Debug)]
pub struct FileStore {
    folder: PathBuf,
}

impl FileStore {
    /// A store in `folder`, which is created when it is first needed.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        // Absolute, so that the store stays put when the working folder changes.
        let folder = Path::new(".").join(folder);
        Self { folder: path::absolute(&folder).unwrap_or(folder) }
    }

    /// The store of the `turnkeep` program: `sessions` in `TURNKEEP_HOME`, or else in `turnkeep`
    /// in the platform's data folder.
    pub fn from_env() -> Result<Self> {
        let home = env::var_os("TURNKEEP_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = home.or_else(|| Some(dirs::data_local_dir()?.join("turnkeep")));
        home.map(|home| Self::new(home.join("sessions"))).ok_or_else(|| {
            Error::new(ErrorKind::Config, "this user has no data folder; set TURNKEEP_HOME to one")
        })
    }

    /// The file that holds, or would hold, conversation `id`. Fails if `id` is blank or too long.
    pub fn path(&self, id: &str) -> Result<PathBuf> {
        Ok(self.folder.join(name::encode(id)? + EXTENSION))
    }

    /// For the program: whether someone has the lease of `id`.
    #[doc(hidden)]
    pub async fn is_held(&self, id: &str) -> Result<bool> {
        on_disk("read", self.path(id)?, Claim::stands).await
    }

    async fn write(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
        write: fn(&Path, &[u8]) -> io::Result<Revision>,
    ) -> Result<Revision> {
        let (expected, bytes) = (expected.cloned(), bytes.to_vec());
        let revision = on_disk("write", self.path(id)?, move |path| {
            let _writing = Writing::wait(path);
            (disk::revision(path)? == expected).then(|| write(path, &bytes)).transpose()
        });
        revision.await?.ok_or_else(|| {
            let message = format!("conversation `{id}` was changed elsewhere; open it again");
            Error::new(ErrorKind::Conflict, message)
        })
    }
}

#[async_trait]
impl Store for FileStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        match on_disk("lock", self.path(id)?, Lock::take).await? {
            Some(lock) => Ok(Box::new(lock)),
            None => Err(Error::new(
                ErrorKind::InUse,
                format!("conversation `{id}` is in use elsewhere; close it there first"),
            )),
        }
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        on_disk("read", self.path(id)?, disk::read).await
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        self.write(id, Some(expected), bytes, disk::append).await
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        self.write(id, expected, bytes, disk::replace).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        let lease = self.lease(id).await?;
        // The lease moves into the closure, so that it outlasts the removal even if this future is
        // dropped.
        on_disk("delete", self.path(id)?, |path| disk::remove(path).map(|()| drop(lease))).await
    }

    async fn list(&self) -> Result<Vec<String>> {
        on_disk("list", self.folder.clone(), |folder| {
            let mut ids = Vec::new();
            for entry in disk::if_found(fs::read_dir(folder))?.into_iter().flatten() {
                let file = entry?.file_name();
                ids.extend(file.to_str().and_then(|f| name::decode(f.strip_suffix(EXTENSION)?)));
            }
            Ok(ids)
        })
        .await
    }
}

/// Does `work` off the runtime's threads, and names the path if it fails.
async fn on_disk<T: Send + 'static>(
    verb: &str,
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let shown = path.display().to_string();
    let result = crate::tokio_host::runtime()?.spawn_blocking(move || work(&path)).await;
    result.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        let own = error.get_ref().and_then(|cause| cause.downcast_ref::<Error>());
        let kind = own.map_or(ErrorKind::Store, Error::kind);
        Error::new(kind, format!("could not {verb} {shown}: {error}"))
    })
}
