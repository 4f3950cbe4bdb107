//! Ctrl-C and SIGTERM.

use std::{future, io, process, time::Duration};

use tokio::sync::watch;
use turnkeep::{Agent, Error, ErrorKind, Result};

use crate::exit::Exit;

/// How long the program has to leave in good order. A cancelled tool may take 2 s of it.
const GRACE: Duration = Duration::from_secs(3);

/// What a signal asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    /// Cancel the turn.
    Cancel,
    /// Cancel the turn, save and exit.
    Stop,
}

pub struct Signals(watch::Receiver<Signal>);

impl Signals {
    /// Takes over the signals. SIGTERM always stops; `ctrl_c` is what Ctrl-C does.
    pub fn listen(agent: &Agent, ctrl_c: Signal) -> Result<Self> {
        let mut source = Source::new().map_err(|error| {
            Error::new(ErrorKind::Internal, format!("could not listen for Ctrl-C: {error}"))
        })?;
        let (sender, receiver) = watch::channel(Signal::Cancel);
        let agent = agent.clone();
        tokio::spawn(async move {
            while source.next(ctrl_c).await == Signal::Cancel {
                sender.send_replace(Signal::Cancel);
            }
            sender.send_replace(Signal::Stop);
            // The main thread cannot leave while it writes to a pipe that nobody drains.
            tokio::time::sleep(GRACE).await;
            let _ = agent.shutdown().await;
            process::exit(Exit::Cancelled as i32);
        });
        Ok(Self(receiver))
    }

    /// Waits for a signal of either kind.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            future::pending().await
        }
    }

    /// Does `work`, unless the program is told to stop first.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            _ = self.0.wait_for(|signal| *signal == Signal::Stop) => None,
            value = work => Some(value),
        }
    }

    pub fn is_stopped(&self) -> bool {
        *self.0.borrow() == Signal::Stop
    }
}

#[cfg(unix)]
struct Source {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl Source {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let interrupt = signal(SignalKind::interrupt())?;
        Ok(Self { interrupt, terminate: signal(SignalKind::terminate())? })
    }

    async fn next(&mut self, ctrl_c: Signal) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => ctrl_c,
            _ = self.terminate.recv() => Signal::Stop,
        }
    }
}

#[cfg(windows)]
struct Source(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Source {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self, ctrl_c: Signal) -> Signal {
        self.0.recv().await;
        ctrl_c
    }
}
