//! Windows has no process groups. There only the program itself is killed, when it is dropped.

use std::io;

use tokio::process::Command;

pub struct Group;

impl Group {
    pub fn around(_: &mut Command) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn end(&mut self) {}
}
