//! The part of a lease that Node can take and see, though it cannot lock a file. This is a released
//! format: see `docs/command-line.md`.

use std::{
    fs, io,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use super::disk;
#[cfg(unix)]
use super::socket::{self, is_live};

/// How long the older of two claims that were made at once waits for the other to give way.
const PAUSE: Duration = Duration::from_millis(10);
const PAUSES: u32 = 25;
/// The error that Windows gives for reading a locked file.
const ERROR_LOCK_VIOLATION: i32 = 33;

/// A socket in the history's folder of claims. It stops answering when its process ends.
pub(super) struct Claim {
    path: PathBuf,
    #[cfg(unix)]
    _socket: socket::Listener,
}

impl Claim {
    /// Claims the history at `history`, or gives `None` if someone else has. Blocks.
    pub fn make(history: &Path) -> io::Result<Option<Self>> {
        let folder = history.with_extension("claims");
        loop {
            // The last holder may remove the folder at any moment.
            let claim = match Self::show(folder.join(new_name()?)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.is_symlink() => {
                    continue;
                }
                claim => claim?,
            };
            if !claim.prevails(&folder)? {
                return Ok(None);
            }
            // A rival may have found this claim just before its socket answered, and removed it as
            // dead.
            if !cfg!(unix) || claim.path.exists() {
                return Ok(Some(claim));
            }
        }
    }

    /// Whether anyone has a claim on the history at `history`. It disturbs no taker. Blocks.
    pub fn stands(history: &Path) -> io::Result<bool> {
        // On Windows our lease makes no claim, but a file that is locked cannot be read.
        let is_locked = |error: io::Error| error.raw_os_error() == Some(ERROR_LOCK_VIOLATION);
        if cfg!(windows) && fs::read(history.with_extension("lock")).is_err_and(is_locked) {
            return Ok(true);
        }
        let claims = disk::if_found(fs::read_dir(history.with_extension("claims")))?;
        Ok(claims.into_iter().flatten().flatten().any(|claim| is_live(&claim.path())))
    }

    #[cfg(unix)]
    fn show(path: PathBuf) -> io::Result<Self> {
        let mut folder = fs::DirBuilder::new();
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        match folder.create(path.with_file_name("")) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(Self { _socket: socket::Listener::bind(&path)?, path }),
        }
    }

    /// Windows needs no socket, since there Node can tell that the lock file is locked.
    #[cfg(not(unix))]
    fn show(path: PathBuf) -> io::Result<Self> {
        Ok(Self { path })
    }

    /// Whether this claim wins. Everyone shows their claim before looking for others, so of two
    /// rivals at least one sees the other.
    fn prevails(&self, folder: &Path) -> io::Result<bool> {
        for _ in 0..PAUSES {
            match self.oldest_rival(folder)? {
                None => return Ok(true),
                Some(rival) if rival < self.path => break,
                Some(_) => thread::sleep(PAUSE),
            }
        }
        Ok(false)
    }

    /// Dead claims are removed on the way.
    fn oldest_rival(&self, folder: &Path) -> io::Result<Option<PathBuf>> {
        let mut live = Vec::new();
        for entry in disk::if_found(fs::read_dir(folder))?.into_iter().flatten() {
            match entry?.path() {
                path if path == self.path => {}
                path if is_live(&path) => live.push(path),
                path => drop(fs::remove_file(path)),
            }
        }
        Ok(live.into_iter().min())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // Only tidiness. It fails while someone else has a claim in it.
        let _ = fs::remove_dir(self.path.with_file_name(""));
    }
}

/// Names sort by age.
fn new_name() -> io::Result<String> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{now:012x}{:012x}", random >> 16))
}

/// Node's claim holds the name of a pipe.
#[cfg(not(unix))]
fn is_live(claim: &Path) -> bool {
    let pipe = fs::read_to_string(claim).unwrap_or_default();
    let is_gone = |error: io::Error| error.kind() == io::ErrorKind::NotFound;
    !pipe.is_empty() && !fs::File::open(pipe).is_err_and(is_gone)
}
