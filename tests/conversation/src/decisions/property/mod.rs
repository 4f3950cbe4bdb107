//! A property test of consent. Whatever its schema makes of the arguments, and even if a person
//! approves everything, a `confirmed` tool never starts:
//!
//! - without a yes for that message and those arguments, or twice on one yes;
//! - after a newer message or a no, or without its approver;
//! - on a yes that is stale, or was typed before its question was shown;
//! - on a question that has lapsed or was withdrawn.
//!
//! A repeat of a call that may have taken effect also gets that call's idempotency key.
//!
//! Each seed plays a random user against a random model, judge and tool, on a virtual clock.
//! `TURNKEEP_SEEDS=0..100000` plays more of them, and `TURNKEEP_SEEDS=7..8` plays one again.

mod oracle;
mod peers;
mod user;

use test_support::seeds;

use self::user::User;
use crate::support::*;

/// Runs per call of `bounded`: few enough for both its real and its virtual time limit.
const BATCH: usize = 5;

/// Each of these must happen in at least one run in a hundred, or the test proves too little.
const EVENTS: &str = "a message, a typed answer, an answer, a yes of the staff, an opposite answer, \
    a duplicate, resume, a long wait, another version";

#[scenario(gemini)]
fn a_confirmed_tool_starts_only_on_a_fresh_yes_to_that_exact_call() {
    let (seeds, met) = (Vec::from_iter(seeds(2_000)), Log::default());
    for batch in seeds.chunks(BATCH) {
        let (batch, met) = (batch.to_vec(), met.clone());
        bounded(true, async move || {
            for seed in batch {
                let run = tokio::spawn(tokio::time::timeout(secs(17_000), User::play(seed)));
                match run.await {
                    Ok(Ok(Ok(events))) => events.into_iter().for_each(|event| met.push(event)),
                    Ok(Ok(Err(story))) => panic!("seed {seed}: {story}"),
                    broken => panic!("seed {seed}: {broken:?}"),
                }
            }
        });
    }
    let (met, runs) = (met.lines(), seeds.len());
    for (event, share) in EVENTS.split(", ").map(|event| (event, 100)).chain([("booked", 2)]) {
        let count = met.iter().filter(|it| *it == event).count();
        println!("{count} of {runs} runs met: {event}");
        assert!(count >= runs / share, "only {count} of {runs} runs met: {event}");
    }
}
