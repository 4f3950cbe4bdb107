//! What the cargo feature `full` adds: protocols other than Gemini's generateContent, guards,
//! decisions, flows, and the serving of shared conversations.
//!
//! Their types are in every build. Without the feature, such a setting is refused where it comes
//! in, and the linker drops the code behind it. A future behind such a check is boxed, since one
//! that is awaited in place would leave its code in the caller.

use serde::{Deserialize, Deserializer, de::Error as _};

pub(crate) const IS_FULL: bool = cfg!(feature = "full");

pub(crate) const LACKING: &str = "this build has only plain chats with Gemini; load \
    `turnkeep/turnkeep.wasm`, or in Rust turn on the feature `full`";

/// Marks code that only a refused setting could reach, so that the linker can drop what follows.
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
