//! What the program does on Ctrl-C, SIGTERM, and the closing of the terminal.

use std::{
    future, process,
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::sync::watch;
pub use turnkeep::internal::Signal;
use turnkeep::{Agent, Error, ErrorKind, Result, internal::SignalSource};

use crate::exit::Exit;

/// How long the program has to leave in good order. A cancelled tool may take 2 s of it.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Signals {
    received: watch::Receiver<Signal>,
    /// The conversation once it is open, and what Ctrl-C does from then on.
    attached: Arc<OnceLock<(Agent, Signal)>>,
}

impl Signals {
    /// Takes over the signals. SIGTERM and SIGHUP always stop, and so does Ctrl-C during start-up.
    pub fn listen() -> Result<Self> {
        let mut source = SignalSource::new().map_err(|error| {
            Error::new(ErrorKind::Internal, format!("could not listen for Ctrl-C: {error}"))
        })?;
        let (sender, received) = watch::channel(Signal::Cancel);
        let signals = Self { received, attached: Arc::default() };
        let attached = signals.attached.clone();
        tokio::spawn(async move {
            let ctrl_c = || attached.get().map_or(Signal::Stop, |(_, ctrl_c)| *ctrl_c);
            while source.next(ctrl_c).await == Signal::Cancel {
                sender.send_replace(Signal::Cancel);
            }
            sender.send_replace(Signal::Stop);
            // The program cannot exit by itself while it is blocked on a pipe that nobody drains.
            tokio::time::sleep(GRACE).await;
            if let Some((agent, _)) = attached.get() {
                let _ = agent.shutdown().await;
            }
            process::exit(Exit::Cancelled as i32);
        });
        Ok(signals)
    }

    /// Ends start-up: `agent` is saved however we stop, and `ctrl_c` is what Ctrl-C does.
    pub fn attach(&self, agent: &Agent, ctrl_c: Signal) {
        self.attached.get_or_init(|| (agent.clone(), ctrl_c));
    }

    /// Waits for a signal of either kind.
    pub async fn next(&mut self) {
        if self.received.changed().await.is_err() {
            future::pending().await
        }
    }

    /// Does `work`, unless the program is told to stop first.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            _ = self.received.wait_for(|signal| *signal == Signal::Stop) => None,
            value = work => Some(value),
        }
    }

    pub fn is_stopped(&self) -> bool {
        *self.received.borrow() == Signal::Stop
    }
}
