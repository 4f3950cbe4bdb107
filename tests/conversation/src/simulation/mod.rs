//! Core on a scripted host, where a seed decides everything: what the user does and between which
//! two polls, what the model says, what fails, and which task runs next.
//!
//! `TURNKEEP_SEEDS=0..100000` plays more seeds, and `TURNKEEP_SEEDS=7..8` plays one again.
//! Start reading at `run.rs`; `oracle.rs` and `promises.rs` say what must always hold.

mod disk;
mod model;
mod network;
mod oracle;
mod process;
mod promises;
mod questions;
mod regressions;
mod run;
mod scheduler;
mod tools;
mod user;
mod world;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem, panic,
    sync::Mutex,
    thread,
};

use test_support::seeds;

use self::world::{Trace, World};
use crate::support::bounded;

const SEEDS: u64 = 2_000;

/// The events that must each happen in some run, besides every fault, every API, and a cancel at
/// each of [`user::MOMENTS`].
const EVENTS: &str = "send, send while busy, queue, interrupt, cancel, withdrawn, trigger, \
    start trigger, compact, compact in a turn, clear, clear in a turn, rewind, settle, \
    attach a file, attach a bad file, attach a photo, lasting 400, \
    signatures and files expire, read fails, shutdown, crash, \
    crash in a turn, file cut, dies while opening, result error, result refused, result cancelled, \
    end done, end cancelled, end truncated, end blocked, end failed, \
    end waiting, answer, answer as staff, opposite answer, late answer, start answer, \
    starts on an answer, start resume, repeats a call, duplicate";

/// The trace of a run, or what was wrong with it and all that led there.
fn simulate(seed: u64) -> Result<Trace, String> {
    let world = World::new(seed);
    let played = panic::catch_unwind(|| {
        let world = world.clone();
        bounded(true, async move || run::play(&world));
    });
    let trace = mem::take(&mut *world.trace());
    let Err(panic) = played else { return Ok(trace) };
    let fault = panic.downcast_ref::<String>().map(String::as_str);
    let fault = fault.or(panic.downcast_ref().copied()).unwrap_or_default();
    Err(format!("{}\nseed {seed}: {fault}\nTURNKEEP_SEEDS={seed}..{}", trace.text, seed + 1))
}

#[test]
fn whatever_happens_each_turn_ends_once_and_nothing_is_lost_or_done_twice() {
    let (seeds, runs_with) = (seeds(SEEDS), Mutex::new(BTreeMap::<String, u64>::new()));
    let (unplayed, failure) = (Mutex::new(seeds.clone()), Mutex::new(None));
    let next = || unplayed.lock().unwrap().next().filter(|_| failure.lock().unwrap().is_none());
    let work = || {
        while let Some(seed) = next() {
            match simulate(seed) {
                Ok(Trace { kinds, .. }) => {
                    let mut runs_with = runs_with.lock().unwrap();
                    kinds.into_iter().for_each(|kind| *runs_with.entry(kind).or_default() += 1);
                }
                Err(story) => _ = failure.lock().unwrap().get_or_insert(story),
            }
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    if let Some(story) = failure.into_inner().unwrap() {
        panic!("\n{story}");
    }

    let runs_with = runs_with.into_inner().unwrap();
    println!("runs with each kind of event, for the seeds {seeds:?}: {runs_with:#?}");
    let faults =
        [disk::FAULTS, model::FAULTS, model::SEQUELS, network::FAULTS, tools::FAULTS].concat();
    let wanted = EVENTS.split(", ").chain(faults).chain(process::APIS.iter().map(|api| api.0));
    let cancels = user::MOMENTS.iter().map(|moment| format!("cancel after {moment}"));
    let wanted = wanted.map(String::from).chain(cancels);
    let missed = Vec::from_iter(wanted.filter(|kind| !runs_with.contains_key(kind)));
    assert!(missed.is_empty() || seeds.end - seeds.start < SEEDS, "no run met {missed:?}");
}

#[test]
fn a_seed_gives_the_same_trace_every_time_and_no_other_seed_does() {
    let traces = || Vec::from_iter((0..25).map(|seed| simulate(seed).unwrap().text));
    let first = traces();
    assert_eq!(first, traces());
    assert_eq!(BTreeSet::from_iter(&first).len(), first.len());
}
