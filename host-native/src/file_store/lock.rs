//! The lease: an operating system lock, which ends with its process however that ends.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use turnkeep_core::{async_trait, store::Lease};

use super::{claims, disk};

/// Held on a file of its own, since the history's file is swapped when it is replaced.
pub(super) struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// Locks the history at `history`, or gives `None` if someone else has. Blocks on the disk.
    pub fn take(history: &Path) -> io::Result<Option<Self>> {
        let path = history.with_extension("lock");
        disk::create_parents(&path)?;
        loop {
            let file = disk::private_file().create(true).open(&path)?;
            match file.try_lock() {
                Ok(()) if is_at(&file, &path)? => {
                    return Self { path, file }.unless_claimed(history);
                }
                // The last holder removed this file between our open and our lock.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    /// Node cannot see the lock, so each side first shows its process id and then looks for the
    /// other's. Of two that come at once, at least one gives way.
    fn unless_claimed(mut self, history: &Path) -> io::Result<Option<Self>> {
        self.file.set_len(0)?;
        self.file.write_all(format!("{}\n", std::process::id()).as_bytes())?;
        Ok((!claims::is_claimed(history)?).then_some(self))
    }
}

#[async_trait]
impl Lease for Lock {
    async fn release(self: Box<Self>) {
        // If the runtime is shutting down, it drops the closure and the lock with it.
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.file.set_len(0);
        // Only tidiness, and only safe where `is_at` can tell. An empty file means nothing.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    let inode = file.metadata()?.ino();
    Ok(disk::if_found(fs::metadata(path))?.is_some_and(|named| named.ino() == inode))
}

#[cfg(not(unix))]
fn is_at(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}
