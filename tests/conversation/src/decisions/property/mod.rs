//! In no run does a `confirmed` tool start without a yes for that message and those arguments,
//! after a newer message, or twice on one yes, whatever its schema makes of the arguments and even
//! if a person approves everything. A repeat of a call that is in doubt has its idempotency key.
//!
//! Each seed plays a random user against a random model, judge and tool, on a virtual clock.
//! `TURNKEEP_SEEDS=0..100000` plays more of them, and `TURNKEEP_SEEDS=7..8` plays one again.

mod oracle;
mod peers;
mod user;

use self::user::User;
use crate::{dice::seeds, support::*};

/// Few enough to finish within the fixture's limit on a busy machine.
const BATCH: usize = 100;

#[scenario(gemini)]
fn a_confirmed_tool_starts_only_on_a_fresh_yes_to_that_very_call() {
    let (seeds, booked) = (Vec::from_iter(seeds(2_000)), Log::default());
    for batch in seeds.chunks(BATCH) {
        let (batch, booked) = (batch.to_vec(), booked.clone());
        bounded(true, async move || {
            for seed in batch {
                let run = tokio::spawn(tokio::time::timeout(secs(3_600), User::play(seed)));
                match run.await {
                    Ok(Ok(Ok(0))) => {}
                    Ok(Ok(Ok(_))) => booked.push(seed.to_string()),
                    Ok(Ok(Err(story))) => panic!("seed {seed}: {story}"),
                    broken => panic!("seed {seed}: {broken:?}"),
                }
            }
        });
    }
    let (booked, runs) = (booked.lines().len(), seeds.len());
    println!("{booked} of {runs} runs booked");
    assert!(booked >= runs / 2, "only {booked} of {runs} runs booked, which proves little");
}
