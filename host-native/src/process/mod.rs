//! A child process that talks on its pipes and leaves nothing behind.
#![cfg_attr(not(feature = "acp"), allow(dead_code, reason = "MCP servers need only a part"))]

#[cfg_attr(not(unix), path = "job.rs")]
mod group;
mod stderr;

use std::{
    fmt, io,
    path::{self, Path},
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use process_wrap::tokio::ChildWrapper;
use tokio::{
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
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

/// Where the program's store is. It may hold a password, so no child inherits it.
pub const STORE_VARIABLE: &str = "TURNKEEP_STORE";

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
pub struct Process {
    id: u32,
    group: Group,
    kill: Arc<Notify>,
    exit: watch::Receiver<Option<Exit>>,
    secrets: Secrets,
}

/// A child's standard streams.
pub struct Pipes {
    /// Its input.
    pub stdin: ChildStdin,
    /// Its output.
    pub stdout: ChildStdout,
    /// Its log.
    pub stderr: ChildStderr,
}

/// A command for `program`, as a shell would find it from our own working folder.
pub(crate) fn command(program: &Path) -> io::Result<Command> {
    // Systems differ on which folder a relative program starts from.
    let is_path = program.components().count() > 1;
    let program = if is_path { path::absolute(program)? } else { program.into() };
    // By itself Windows looks only for an `.exe`, and npm installs a `.cmd`.
    let shim = cfg!(windows).then(|| which::which(&program).ok()).flatten();
    Ok(Command::new(shim.unwrap_or(program)))
}

impl Process {
    /// Starts `command`, and gives its stdout and stdin. The end of its stderr is in its [`Exit`].
    pub(crate) fn spawn(command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let (mut process, Pipes { stdin, stdout, stderr }) = Self::with_pipes(command, async {})?;
        let tail = Tail::drain(stderr, process.secrets());
        let (ending, (report, exit)) = (process.exited(), watch::channel(None));
        tokio::spawn(async move {
            let status = ending.await.status;
            report.send_replace(Some(Exit { status, stderr: tail.finish().await }))
        });
        process.exit = exit;
        Ok((process, stdout, stdin))
    }

    /// Starts `command`. Once it has exited, the rest of its group may stay until `last_words` ends.
    pub fn with_pipes(
        mut command: Command,
        last_words: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if command.as_std().get_envs().all(|(name, _)| name != STORE_VARIABLE) {
            command.env_remove(STORE_VARIABLE);
        }
        let given = command.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let secrets = crate::environment::secrets(given);
        let (mut child, group, sweeper) = Group::spawn(command)?;
        let id = child.id().expect("it has not been waited for");
        let pipes = Pipes {
            stdin: child.stdin().take().expect("it is piped"),
            stdout: child.stdout().take().expect("it is piped"),
            stderr: child.stderr().take().expect("it is piped"),
        };

        let kill = Arc::new(Notify::new());
        let (report, exit) = watch::channel(None);
        let ending = supervise(child, sweeper, last_words, kill.clone());
        tokio::spawn(async move { report.send_replace(Some(ending.await)) });
        Ok((Self { id, group, kill, exit, secrets }, pipes))
    }

    pub(crate) fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }

    pub(crate) fn is_running(&self) -> bool {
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
    pub(crate) fn signal(&self, signal: Signal) -> io::Result<()> {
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
        self.terminate(grace).await
    }

    /// Sends SIGTERM, and SIGKILL after `grace`.
    pub async fn terminate(&self, grace: Duration) -> io::Result<Exit> {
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
    last_words: impl Future,
    kill: Arc<Notify>,
) -> Exit {
    let status = tokio::select! {
        status = child.wait() => status,
        () = kill.notified() => {
            let _ = child.start_kill();
            child.wait().await
        }
    };
    last_words.await;
    sweeper.sweep(kill.notified()).await;
    Exit { status: status.ok(), stderr: String::new() }
}
