//! Shows that we are waiting, on a line that has nothing else on it.

use std::{
    convert::Infallible,
    future,
    io::{self, IsTerminal, StderrLock, Write},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use super::{DIM, is_styled};

const FRAMES: &str = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_TIME: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[K";

/// Changed only under the lock of standard error, since any thread may print a warning.
static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Spins until it is dropped, which `select!` does before the branch that won prints anything.
pub async fn spin() -> Infallible {
    if !(is_styled() && io::stderr().is_terminal()) {
        return future::pending().await;
    }
    let _eraser = Eraser;
    loop {
        for frame in FRAMES.chars() {
            // The sleep comes first, so that the spinner does not flicker between steps that follow
            // each other closely.
            tokio::time::sleep(FRAME_TIME).await;
            let mut stderr = io::stderr().lock();
            let line = format!("{ERASE_LINE}{DIM}{frame} Ctrl-C cancels{DIM:#}");
            let _ = stderr.write_all(line.as_bytes());
            IS_SHOWN.store(true, Relaxed);
        }
    }
}

/// Erases the spinner, which stays away while the lock is held.
pub fn hide() -> StderrLock<'static> {
    let mut stderr = io::stderr().lock();
    if IS_SHOWN.swap(false, Relaxed) {
        let _ = stderr.write_all(ERASE_LINE.as_bytes());
    }
    stderr
}

struct Eraser;

impl Drop for Eraser {
    fn drop(&mut self) {
        drop(hide());
    }
}
