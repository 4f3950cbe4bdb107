//! Writes to one file take turns, so that none comes between another's check and its bytes.
//!
//! A conversation makes one write at a time, but goes on to the next when one hangs.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Condvar, Mutex, PoisonError},
};

static FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static FINISHED: Condvar = Condvar::new();

/// The turn to write one file.
pub(super) struct Writing(PathBuf);

impl Writing {
    /// Blocks while this process is writing to `path`.
    pub fn wait(path: &Path) -> Self {
        let files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
        drop(FINISHED.wait_while(files, |files| !files.insert(path.into())));
        Self(path.into())
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        FILES.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
        FINISHED.notify_all();
    }
}
