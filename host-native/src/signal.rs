//! Hears Ctrl-C, SIGTERM, and the closing of the terminal.

use std::io;

/// What a signal asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    /// Cancel the turn.
    Cancel,
    /// Cancel the turn, save and exit.
    Stop,
}

/// The signals that end a program, as they arrive.
#[cfg(unix)]
pub struct SignalSource {
    interrupt: tokio::signal::unix::Signal,
    terminate: tokio::signal::unix::Signal,
    hangup: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl SignalSource {
    /// Takes them over.
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let interrupt = signal(SignalKind::interrupt())?;
        let hangup = if is_under_nohup() { SignalKind::terminate() } else { SignalKind::hangup() };
        Ok(Self { interrupt, terminate: signal(SignalKind::terminate())?, hangup: signal(hangup)? })
    }

    /// Waits for one. `ctrl_c` says what Ctrl-C asks for at that moment.
    pub async fn next(&mut self, ctrl_c: impl Fn() -> Signal) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => ctrl_c(),
            _ = self.terminate.recv() => Signal::Stop,
            _ = self.hangup.recv() => Signal::Stop,
        }
    }
}

/// Whether SIGHUP is ignored, which listening for it would undo.
#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe wrapper reads a signal's action")]
fn is_under_nohup() -> bool {
    use nix::libc;
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// The signals that end a program, as they arrive.
#[cfg(windows)]
pub struct SignalSource(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl SignalSource {
    /// Takes them over.
    pub fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    /// Waits for one. `ctrl_c` says what Ctrl-C asks for at that moment.
    pub async fn next(&mut self, ctrl_c: impl Fn() -> Signal) -> Signal {
        self.0.recv().await;
        ctrl_c()
    }
}
