//! What the cargo feature `full` adds: protocols other than Gemini's generateContent, guards,
//! decisions, flows, and the serving of shared conversations.
//!
//! Their types are in every build. Without the feature they are refused where they come in, and
//! the linker drops the code behind those places. A future there is boxed, since the states of
//! one that is awaited in place stay with its caller.

use serde::{Deserialize, Deserializer, de::Error as _};

pub(crate) const IS_FULL: bool = cfg!(feature = "full");

pub(crate) const LACKING: &str = "this build has only plain chats with Gemini; load \
    `turnkeep/turnkeep.wasm`, or in Rust turn on the feature `full`";

/// Begins a function that only a setting which was refused could lead to.
#[inline(always)]
pub(crate) fn only_in_full() {
    if !IS_FULL {
        unreachable!("{LACKING}");
    }
}

/// Reads a setting that needs the feature.
pub(crate) fn read_in_full<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    setting: D,
) -> Result<T, D::Error> {
    if IS_FULL { T::deserialize(setting) } else { Err(D::Error::custom(LACKING)) }
}
