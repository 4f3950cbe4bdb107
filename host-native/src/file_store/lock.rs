//! The lease: an operating system lock, which ends with its process however that ends.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use turnkeep_core::{async_trait, store::Lease};

use super::{claim::Claim, disk, writing::Writing};

/// The lock is on a file of its own, since a replace swaps the history's file.
pub(super) struct Lock {
    history: PathBuf,
    /// Shows the lease to Node, which cannot see the lock. It is dropped before the lock, so that
    /// it never keeps the next holder out.
    claim: Option<Claim>,
    _file: File,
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
                    let mut lock = Self { history: history.into(), claim: None, _file: file };
                    lock.claim = Claim::make(history)?;
                    return Ok(lock.claim.is_some().then_some(lock));
                }
                // The last holder removed this file between our open and our lock.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

#[async_trait]
impl Lease for Lock {
    async fn release(self: Box<Self>) {
        // If the runtime is shutting down, it drops the closure and the lock with it.
        let _ = tokio::task::spawn_blocking(|| {
            // A write that hangs must not land in what the next holder has written.
            let _last = Writing::wait(&self.history);
            drop(self);
        })
        .await;
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.claim = None;
        // Only tidiness, and only safe where `is_at` can tell. The file itself means nothing.
        if cfg!(unix) {
            let _ = fs::remove_file(self.history.with_extension("lock"));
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
