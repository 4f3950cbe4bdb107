//! `kill -9` at seeded moments. A seed fixes the event after which the signal is sent; how much
//! further the program gets is up to the machine, and nothing depends on it.

use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, stream};
use nix::sys::signal::Signal::SIGKILL;
use test_support::{Dice, seeds};

use super::*;
use crate::world::{Process, soon};

const SEEDS: u64 = 200;
const SIDE_BY_SIDE: usize = 3;
/// Two turns of 9 steps, 2 requests and 2 calls each.
const MESSAGES: &str = "A table for today\nAnd for tomorrow\n";
const STEPS: usize = 18;
/// Roughly the size of the whole conversation's history.
const BYTES: usize = 3_400;

#[derive(Debug)]
enum Moment {
    StepPrinted(usize),
    RequestsSeen(usize),
    ToolsStarted(usize),
    BytesStored(usize),
}

impl Moment {
    fn new(dice: &Dice) -> Self {
        match dice.below(6) {
            0 | 1 => Self::StepPrinted(dice.below(STEPS)),
            2 => Self::RequestsSeen(dice.below(5)),
            3 => Self::ToolsStarted(1 + dice.below(4)),
            _ => Self::BytesStored(dice.below(BYTES)),
        }
    }

    async fn comes(&self, world: &World, chat: &mut Process) {
        let step = |index| format!(r#""index":{index},"#);
        match *self {
            Self::StepPrinted(index) => chat.prints(&step(index)).await,
            Self::RequestsSeen(count) => world.mock.wait_for_requests(count).await,
            Self::ToolsStarted(count) => watch(|| starts(world).len() >= count).await,
            Self::BytesStored(count) => {
                let last_step = step(STEPS - 1);
                tokio::select! {
                    () = watch(|| stored(world) >= count) => {}
                    () = chat.prints(&last_step) => {}
                }
            }
        }
    }
}

/// Polls, since there is no portable event for a file that grows or is unlocked.
async fn watch(has_happened: impl Fn() -> bool) {
    while !has_happened() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Kills a chat, and says what that left of its last turn.
async fn kill(dice: &Dice, moment: &Moment) -> &'static str {
    let world = booking_desk("").await;
    let mut chat = Process::start(&mut world.command(&[&["chat"], &OPTIONS[..]].concat()));
    // The input stays open, so the program cannot leave before its moment.
    chat.send(MESSAGES).await;
    soon(moment.comes(&world, &mut chat)).await;
    // A seeded delay of up to 2 ms, finer than a timer allows, varies where the kill lands.
    let spin = Instant::now() + Duration::from_micros(1 << dice.below(12));
    while Instant::now() < spin {}
    chat.signal(SIGKILL);
    let killed = chat.finish().await;
    assert_eq!(killed.code, None);
    // A child that it had just forked shares its lock, until that child's `exec`.
    if let Ok(lock) = fs::File::open(world.path("home/sessions/s.lock")) {
        soon(watch(|| lock.try_lock().is_ok())).await;
        lock.unlock().unwrap();
    }

    let transcript = assert_goes_on(&world, &steps(&killed)).await;
    let Some(last) = transcript.last() else { return "nothing" };
    let has_call = |status| last.tool_calls.iter().any(|call| call.status == Some(status));
    match last.status {
        Some(TurnStatus::Done) => "a whole turn",
        _ if has_call(ToolStatus::Unknown) => "a call that is unknown",
        _ if last.tool_calls.is_empty() => "a message",
        _ => "calls that are over",
    }
}

#[tokio::test]
async fn after_kill_9_at_any_moment_the_session_goes_on_and_no_tool_runs_twice() {
    let kills = stream::iter(seeds(SEEDS)).map(async |seed| {
        let dice = Dice::new(seed);
        let moment = Moment::new(&dice);
        let left = AssertUnwindSafe(kill(&dice, &moment)).catch_unwind().await;
        left.unwrap_or_else(|_| panic!("seed {seed}, killed at {moment:?}"))
    });
    let left: Vec<_> = kills.buffer_unordered(SIDE_BY_SIDE).collect().await;

    let mut counts = BTreeMap::<_, usize>::new();
    left.iter().for_each(|left| *counts.entry(*left).or_default() += 1);
    println!("the kills left {counts:#?}");
    // A short range in `TURNKEEP_SEEDS` need not produce every kind of leftover.
    let has_met = |left| counts.contains_key(left) || seeds(SEEDS).count() < SEEDS as usize;
    assert!(["a whole turn", "a call that is unknown", "a message"].into_iter().all(has_met));
}
