//! The main thread does the blocking reads, and the program runs beside it.
//!
//! That way a signal is noticed however long the input takes. It has to be the main thread because
//! of Ctrl-Z: the line editor signals its own process, and on any other thread it would run on and
//! take the terminal again before the process had stopped.

use std::{
    panic::{self, UnwindSafe},
    process,
    sync::{OnceLock, mpsc},
    thread,
};

use tokio::sync::oneshot;

use crate::exit::Exit;

type Job = Box<dyn FnOnce() + Send>;

/// What a main thread usually has. The 2 MiB of any other are tight for a debug build.
const STACK_BYTES: usize = 8 << 20;

static JOBS: OnceLock<mpsc::Sender<Job>> = OnceLock::new();

/// Starts `program` and reads for it. The process exits when it ends, even during a read.
pub fn serve(program: impl FnOnce() -> Exit + Send + UnwindSafe + 'static) {
    let (sender, jobs) = mpsc::channel();
    JOBS.get_or_init(|| sender);
    let run = || process::exit(panic::catch_unwind(program).unwrap_or(Exit::Failed) as i32);
    thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(run)
        .expect("the system can start a thread");
    jobs.into_iter().for_each(|job| job());
}

/// Does `read` on the main thread.
pub async fn blocking<T: Send + 'static>(read: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = oneshot::channel();
    let _ = JOBS.wait().send(Box::new(|| drop(sender.send(read()))));
    result.await.expect("the main thread lasts as long as the process")
}
