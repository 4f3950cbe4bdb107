//! Our JSON parser takes the texts that serde_json takes, and reads the same values from them.
#![no_main]

use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let ours = turnkeep_core::json::read::<Value>(input).ok();
    assert_eq!(ours, serde_json::from_slice(input).ok());
});
