//! A process group that cannot outlive us.
//!
//! A tool acts at once, so its keeper is there first and leads the group. The library's watchdog
//! stays outside instead, since there the group has to be seen to empty. It comes a moment after
//! its child, which does nothing until it is spoken to.

use std::{io, process::Stdio};

use nix::{
    sys::signal::{Signal::SIGKILL, killpg},
    unistd::Pid,
};
use tokio::process::{Child, Command};

/// Ends its own group when its stdin closes, which the kernel sees to even if we die of SIGKILL.
const KEEPER: &str = "trap '' HUP INT TERM TTIN TTOU; read _; kill -TERM 0; sleep 1; kill -KILL 0";

/// Dropping it kills every member at once.
pub struct Group {
    id: Pid,
    /// Leads the group. It is not reaped while this lives, so the id cannot become another's.
    keeper: Child,
}

impl Group {
    /// A new group, which `command` will start in.
    pub fn around(command: &mut Command) -> io::Result<Self> {
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).env_clear().process_group(0);
        let keeper =
            keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = keeper.id().expect("it has not been waited for").cast_signed();
        command.process_group(id);
        Ok(Self { id: Pid::from_raw(id), keeper })
    }

    /// Has the members sent SIGTERM, and SIGKILL a second later.
    pub fn end(&mut self) {
        self.keeper.stdin.take();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.id, SIGKILL);
    }
}
