//! What stands in for a process group on Windows: a job, which ends when its handle closes.

use std::io;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::Command;

use super::Signal;

pub(super) struct Group;

impl Group {
    pub fn spawn(command: Command) -> io::Result<(Box<dyn ChildWrapper>, Self, Sweeper)> {
        let child = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        Ok((child, Self, Sweeper))
    }

    /// Says whether this system has such a signal.
    pub fn signal(&self, _: Signal) -> io::Result<bool> {
        Ok(false)
    }

    pub fn ends_on_drop(&self) -> bool {
        false
    }
}

pub(super) struct Sweeper;

impl Sweeper {
    /// Waiting for the child has waited for its whole job.
    pub async fn sweep(self, _: impl Future) {}
}
