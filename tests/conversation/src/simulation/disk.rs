//! A store that does the worst that the contract of [`Store`] allows.

use std::panic;

use test_support::Dice;
use turnkeep::{
    host::Runtime,
    store::{Lease, Revision, Store, Stored},
};

use super::world::{Hazard, World};
use crate::support::*;

pub const FAULTS: &[&str] =
    &["write refused", "write torn", "write's answer lost", "write panics", "write hangs"];

#[derive(Default)]
pub struct File {
    pub bytes: Vec<u8>,
    /// 0 until the file exists.
    changes: u64,
    under_way: Option<Write>,
}

enum Write {
    Append(Vec<u8>),
    Replace(Vec<u8>),
}

impl File {
    /// Interrupts the write that is under way. An append leaves some prefix of its bytes, and a
    /// replacement happens fully or not at all.
    pub fn tear(&mut self, dice: &Dice) {
        match &mut self.under_way {
            Some(Write::Append(bytes)) => bytes.truncate(dice.below(bytes.len() + 1)),
            _ if dice.one_in(2) => self.under_way = None,
            _ => {}
        }
        self.land();
    }

    fn land(&mut self) {
        match self.under_way.take() {
            Some(Write::Append(bytes)) => self.bytes.extend(bytes),
            Some(Write::Replace(bytes)) => self.bytes = bytes,
            None => return,
        }
        self.changes += 1;
    }

    fn revision(&self) -> Option<Revision> {
        (self.changes > 0).then(|| Revision::new(self.changes))
    }

    /// Whether `text` is in a line that is whole.
    pub fn holds(&self, text: &str) -> bool {
        let lines = String::from_utf8_lossy(&self.bytes);
        lines.rsplit_once('\n').is_some_and(|(whole, _)| whole.contains(text))
    }
}

pub struct Disk(pub World);

impl Disk {
    async fn write(&self, expected: Option<&Revision>, write: Write) -> Result<Revision> {
        let world = &self.0;
        match &write {
            Write::Append(bytes) => world.note("append", kinds(bytes)),
            Write::Replace(bytes) => world.note("replace", format_args!("{} bytes", bytes.len())),
        }
        let was_sound = world.oracle().is_store_sound;
        let fault = self.fault(FAULTS);
        if fault == Some("write hangs") {
            // The writer gives up on it, and it lands before, during or after the next write.
            world.scheduler.sleep(secs(29 + world.dice.below(4) as u64)).await;
        }
        let is_in_order = was_sound && fault != Some("write hangs");
        while world.file().under_way.is_some() {
            world.oracle().require(!is_in_order, "two writes overlap");
            world.scheduler.sleep(secs(1)).await;
        }
        if world.file().revision().as_ref() != expected {
            world.oracle().require(!is_in_order, "the only writer names a stale revision");
            return Err(Error::new(ErrorKind::Conflict, "the revision is stale"));
        }
        world.file().under_way = Some(write);
        world.pause(10).await;
        match fault {
            Some("write refused") => world.file().under_way = None,
            Some("write torn" | "write panics") => world.file().tear(&world.dice),
            _ => world.file().land(),
        }
        let revision = world.file().revision();
        world.note("write ends", "");
        world.pause(5).await;
        self.answer(fault)?;
        Ok(revision.unwrap())
    }

    fn fault(&self, faults: &[&'static str]) -> Option<&'static str> {
        let fault = self.0.fault(Hazard::Store, faults);
        self.0.oracle().is_store_sound &= fault.is_none();
        fault
    }

    fn answer(&self, fault: Option<&str>) -> Result<()> {
        match fault {
            None | Some("write hangs") => Ok(()),
            // Unlike `panic!`, this prints nothing.
            Some("write panics") => panic::resume_unwind(Box::new("the disk is on fire")),
            Some(fault) => Err(Error::new(ErrorKind::Store, fault)),
        }
    }
}

/// The kind of each entry.
fn kinds(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    Vec::from_iter(text.lines().filter_map(|line| line.split('"').nth(1))).join(" ")
}

/// One process lives at a time, so a lease has nobody to keep out.
impl Lease for Disk {}

#[async_trait]
impl Store for Disk {
    async fn lease(&self, _: &str) -> Result<Box<dyn Lease>> {
        Ok(Box::new(Self(self.0.clone())))
    }

    async fn load(&self, _: &str) -> Result<Option<Stored>> {
        self.0.pause(10).await;
        self.answer(self.fault(&["read fails"]))?;
        let file = self.0.file();
        Ok(file.revision().map(|revision| Stored::new(file.bytes.clone(), revision)))
    }

    async fn append(&self, _: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        self.write(Some(expected), Write::Append(bytes.into())).await
    }

    async fn replace(&self, _: &str, expected: Option<&Revision>, new: &[u8]) -> Result<Revision> {
        self.write(expected, Write::Replace(new.into())).await
    }

    async fn delete(&self, _: &str) -> Result<()> {
        unreachable!("a conversation does not delete itself")
    }

    async fn list(&self) -> Result<Vec<String>> {
        unreachable!("a conversation lists no others")
    }
}
