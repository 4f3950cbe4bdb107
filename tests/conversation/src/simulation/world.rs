//! All that outlives a crash: the dice, the clock, the disk, and the record of what happened.

use std::{
    collections::BTreeSet,
    fmt::{Display, Write},
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use test_support::Dice;
use turnkeep::host::{Runtime, Task};

use super::{disk::File, oracle::Oracle, scheduler::Scheduler};

#[derive(Clone)]
pub struct World(Arc<Parts>);

pub struct Parts {
    pub dice: Dice,
    pub scheduler: Scheduler,
    /// For each [`Hazard`], the percentage of times that it strikes, or `None` once all is calm.
    odds: Mutex<Option<[usize; 4]>>,
    file: Mutex<File>,
    oracle: Mutex<Oracle>,
    trace: Mutex<Trace>,
}

/// What can go wrong.
#[derive(Clone, Copy)]
pub enum Hazard {
    Api,
    Network,
    Store,
    Tool,
}

#[derive(Default)]
pub struct Trace {
    /// One event on each line.
    pub text: String,
    pub kinds: BTreeSet<String>,
    /// The kind of the last event.
    pub latest: String,
}

impl World {
    /// Each seed has odds of its own, since faults that are always frequent hide one another.
    pub fn new(seed: u64) -> Self {
        let dice = Dice::new(seed);
        Self(Arc::new(Parts {
            odds: Mutex::new(Some([20, 20, 8, 40].map(|usual| usual * dice.below(3)))),
            scheduler: Scheduler::new(dice.clone()),
            dice,
            file: Mutex::default(),
            oracle: Mutex::default(),
            trace: Mutex::default(),
        }))
    }

    /// One of `faults`, if `hazard` strikes now.
    pub fn fault(&self, hazard: Hazard, faults: &[&'static str]) -> Option<&'static str> {
        let odds = (*lock(&self.odds))?[hazard as usize];
        let fault = (self.dice.below(100) < odds).then(|| self.dice.pick(faults))?;
        self.note(fault, "");
        Some(fault)
    }

    /// From now on nothing goes wrong.
    pub fn calm_down(&self) {
        self.note("calm", "");
        *lock(&self.odds) = None;
    }

    pub fn is_calm(&self) -> bool {
        lock(&self.odds).is_none()
    }

    pub fn note(&self, kind: &str, detail: impl Display) {
        let mut trace = self.trace();
        writeln!(trace.text, "{:>8} ms  {kind} {detail}", self.now().as_millis()).unwrap();
        trace.kinds.insert(kind.into());
        trace.latest = kind.into();
    }

    pub fn now(&self) -> Duration {
        self.scheduler.now()
    }

    /// Waits for up to this many milliseconds.
    pub fn pause(&self, milliseconds: usize) -> Task {
        self.scheduler.sleep(self.dice.delay(milliseconds))
    }

    pub fn file(&self) -> MutexGuard<'_, File> {
        lock(&self.file)
    }

    pub fn oracle(&self) -> MutexGuard<'_, Oracle> {
        let mut oracle = lock(&self.oracle);
        (oracle.now, oracle.promises.stored) = (self.now(), self.file().bytes.len());
        oracle
    }

    pub fn trace(&self) -> MutexGuard<'_, Trace> {
        lock(&self.trace)
    }
}

impl Deref for World {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// The trace is read after a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
