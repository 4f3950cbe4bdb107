//! Process groups, on Unix.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsFd,
    process::{self, Stdio},
    time::Duration,
};

use nix::{
    errno::Errno,
    sys::signal::{self, killpg},
    unistd::Pid,
};
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use tokio::{
    process::{Child, ChildStdin, Command},
    time::{sleep, timeout},
};

use super::Signal;

/// Reads the id of a group, and ends that group once its own stdin closes.
///
/// A child in its own group misses the terminal's Ctrl-C, and a library must not take over its
/// program's signals. But the kernel closes our end of a pipe however we exit, even on SIGKILL.
const WATCHDOG: &str = "read id || exit; read _; kill -TERM -$id && sleep 2 && kill -KILL -$id";

/// How long what a child leaves behind gets after each signal.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Group {
    id: Pid,
    /// The watchdog's stdin.
    leash: Option<ChildStdin>,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<(Box<dyn ChildWrapper>, Self, Sweeper)> {
        let mut watchdog = watch_over(&mut command)
            .inspect_err(|error| tracing::warn!(%error, "a child may outlive this program"))
            .ok();
        let child = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
        let id = Pid::from_raw(child.id().expect("it has not been waited for").cast_signed());
        let leash = watchdog.as_mut().and_then(|watchdog| watchdog.stdin.take());
        Ok((child, Self { id, leash }, Sweeper { id, watchdog }))
    }

    /// Says whether this system has such a signal.
    pub fn signal(&self, signal: Signal) -> io::Result<bool> {
        let signal = match signal {
            Signal::Interrupt => signal::SIGINT,
            Signal::Terminate => signal::SIGTERM,
        };
        match killpg(self.id, signal) {
            Ok(()) | Err(Errno::ESRCH) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }

    pub fn ends_on_drop(&self) -> bool {
        self.leash.is_some()
    }
}

/// Starts the watchdog. A tool may act as soon as it starts, so the child itself tells the watchdog
/// its id before its program runs.
#[expect(unsafe_code, reason = "nothing safe runs between fork and exec")]
fn watch_over(child: &mut Command) -> io::Result<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", WATCHDOG, "turnkeep-watchdog"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let watchdog = command.current_dir("/").process_group(0).spawn()?;
    let leash = watchdog.stdin.as_ref().expect("it is piped").as_fd();
    let mut leash = File::from(leash.try_clone_to_owned()?);
    // SAFETY: it calls only `getpid` and `write`, and takes no lock and no memory.
    unsafe { child.pre_exec(move || writeln!(leash, "{}", process::id())) };
    Ok(watchdog)
}

/// Clears up after a child that has exited.
pub(super) struct Sweeper {
    id: Pid,
    watchdog: Option<Child>,
}

impl Sweeper {
    /// Ends the rest of the group, such as the real program behind a launcher.
    pub async fn sweep(self, hurry: impl Future) {
        if killpg(self.id, signal::SIGTERM).is_ok() {
            tokio::select! {
                () = self.emptied() => {}
                _ = hurry => {}
            }
            let _ = killpg(self.id, signal::SIGKILL);
            self.emptied().await;
        }
        if let Some(mut watchdog) = self.watchdog {
            // Its whole group, since it may have got as far as `sleep`.
            if let Some(id) = watchdog.id() {
                let _ = killpg(Pid::from_raw(id.cast_signed()), signal::SIGKILL);
            }
            let _ = watchdog.wait().await;
        }
    }

    /// Polls until the group is empty. Its members are not our children, so we cannot wait for
    /// them.
    async fn emptied(&self) {
        let asking = async {
            while killpg(self.id, None).is_ok() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = timeout(LINGER, asking).await;
    }
}
