//! How large a history may get, by [footprint](crate::util::json::footprint).
//!
//! What we wrote must open again. So new work stops well short of what opens, and what is under way
//! still has room to be recorded.

use crate::{ErrorKind, Result};

/// A larger history does not open, and so is never stored. This size fits wasm's memory, and a
/// JavaScript string.
const MAX: u64 = 500_000_000;
/// A tool's output or a state value is kept up to here.
pub(crate) const FOR_RESULTS: u64 = 400_000_000;
/// A message, trigger or model call is taken up to here.
pub(crate) const FOR_NEW_WORK: u64 = 300_000_000;

/// Turns are numbered below this.
pub(crate) const TURNS: u64 = u32::MAX as u64;

/// No history has as many entries as this, so their positions fit 32 bits.
pub(crate) const ENTRIES: usize = 1 << 31;

pub(crate) fn fits(size: u64) -> bool {
    size <= MAX
}

/// Refuses a history of `size` that is too large to open. A store calls it before it reads one.
pub fn check_size(size: u64) -> Result<()> {
    if fits(size) {
        return Ok(());
    }
    Err(ErrorKind::Limit.because(
        "the history is over the limit of 500 MB; start a new conversation, or open a copy that \
         is cut off at an earlier line",
    ))
}

/// Refuses a turn after `latest` well before the numbers run out, since queued requests need
/// numbers too.
pub(crate) fn check_turn(latest: u64) -> Result<()> {
    if latest < TURNS - 100 {
        return Ok(());
    }
    Err(ErrorKind::Limit.because("the conversation has run out of turn numbers; start a new one"))
}

pub(crate) fn full() -> crate::Error {
    ErrorKind::Limit.because(
        "the conversation has reached its limit of 300 MB; to go on, rewind some turns and fork \
         it, or clear its history, and attach large files by URI",
    )
}
