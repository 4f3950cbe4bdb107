//! A child process that talks on its pipes and leaves nothing behind.
#![cfg_attr(not(feature = "acp"), allow(dead_code, reason = "MCP servers need only a part"))]

#[cfg_attr(not(unix), path = "job.rs")]
mod group;
mod stderr;

use std::{
    fmt, io,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use process_wrap::tokio::ChildWrapper;
use tokio::{
    process::{ChildStdin, ChildStdout, Command},
    sync::{Notify, watch},
    time::timeout,
};

pub(crate) use turnkeep_core::backend::Secrets;

use self::{
    group::{Group, Sweeper},
    stderr::Tail,
};

/// Only a process that is stuck in the kernel takes this long to die of SIGKILL.
const REAP: Duration = Duration::from_secs(5);

/// How a child process ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exit {
    /// Its status, unless something else in this program reaped it first.
    pub status: Option<ExitStatus>,
    /// The end of what it wrote to stderr, without the keys and tokens of its environment.
    pub stderr: String,
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "{status}")?,
            None => f.write_str("status unknown")?,
        }
        match self.stderr.as_str() {
            "" => f.write_str(", nothing on stderr"),
            stderr => write!(f, ", and its stderr ends:\n{stderr}"),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Signal {
    Interrupt,
    Terminate,
}

/// A running child, in a process group of its own.
///
/// The whole group ends when the child exits, when this is dropped, and when our own process ends,
/// however that comes about.
pub(crate) struct Process {
    id: u32,
    group: Group,
    kill: Arc<Notify>,
    exit: watch::Receiver<Option<Exit>>,
    secrets: Secrets,
}

impl Process {
    /// Starts `command`, and gives its stdout and stdin.
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let given = command.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let secrets = crate::environment::secrets(given);
        let (mut child, group, sweeper) = Group::spawn(command)?;
        let id = child.id().expect("it has not been waited for");
        let stdin = child.stdin().take().expect("it is piped");
        let stdout = child.stdout().take().expect("it is piped");
        let tail = Tail::drain(child.stderr().take().expect("it is piped"), secrets.clone());

        let kill = Arc::new(Notify::new());
        let (report, exit) = watch::channel(None);
        let ending = supervise(child, sweeper, tail, kill.clone());
        tokio::spawn(async move { report.send_replace(Some(ending.await)) });
        Ok((Self { id, group, kill, exit, secrets }, stdout, stdin))
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }

    pub fn is_running(&self) -> bool {
        self.exit.borrow().is_none()
    }

    /// Resolves once the child is reaped and its group is gone.
    pub fn exited(&self) -> impl Future<Output = Exit> + use<> {
        let mut exit = self.exit.clone();
        async move {
            let exit = exit.wait_for(Option::is_some).await.ok().and_then(|exit| exit.clone());
            exit.unwrap_or(Exit { status: None, stderr: String::new() })
        }
    }

    /// Signals the group or, where there are no signals, kills it.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        // After the exit, the group's id may be someone else's.
        if self.is_running() && !self.group.signal(signal)? {
            self.kill.notify_one();
        }
        Ok(())
    }

    /// Ends a child that has been asked to leave. It gets `grace` to do so, and as long again
    /// after SIGTERM.
    pub async fn stop(&self, grace: Duration) -> io::Result<Exit> {
        if let Ok(exit) = timeout(grace, self.exited()).await {
            return Ok(exit);
        }
        if self.signal(Signal::Terminate).is_ok()
            && let Ok(exit) = timeout(grace, self.exited()).await
        {
            return Ok(exit);
        }
        self.kill.notify_one();
        let survived = |_| io::Error::other(format!("process {} survived SIGKILL", self.id));
        timeout(REAP, self.exited()).await.map_err(survived)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.group.ends_on_drop() {
            self.kill.notify_one();
        }
    }
}

async fn supervise(
    mut child: Box<dyn ChildWrapper>,
    sweeper: Sweeper,
    tail: Tail,
    kill: Arc<Notify>,
) -> Exit {
    let status = tokio::select! {
        status = child.wait() => status,
        () = kill.notified() => {
            let _ = child.start_kill();
            child.wait().await
        }
    };
    sweeper.sweep(kill.notified()).await;
    Exit { status: status.ok(), stderr: tail.finish().await }
}
