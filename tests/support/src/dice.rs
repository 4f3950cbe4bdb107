//! Repeatable random numbers for the seeded tests.

use std::{
    env,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

/// The range in `TURNKEEP_SEEDS`, or else the first `count` seeds.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = env::var("TURNKEEP_SEEDS") else { return 0..count };
    let (start, end) = range.split_once("..").expect("TURNKEEP_SEEDS is a range such as 0..100");
    start.parse().unwrap()..end.parse().unwrap()
}

/// SplitMix64, so that a seed means the same run for ever. Clones share one sequence.
#[derive(Clone)]
pub struct Dice(Arc<AtomicU64>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(seed.into()))
    }

    pub fn below(&self, bound: usize) -> usize {
        let mut z = self.0.fetch_add(0x9e37_79b9_7f4a_7c15, Ordering::Relaxed);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) % bound as u64) as usize
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Up to this many milliseconds.
    pub fn delay(&self, milliseconds: usize) -> Duration {
        Duration::from_millis(self.below(milliseconds + 1) as u64)
    }
}
