//! Reads a history out of a conversation that a trap may have left locked.
//!
//! An `address` is from `RawChat::bytes_address`, and its chat has not been freed. The first two
//! functions take no memory and no stack, since a trap may have left none.

#![expect(unsafe_code, reason = "a lock that a trap left taken is never given back")]

use turnkeep_core::salvage::Log;
use wasm_bindgen::prelude::*;

/// Where the first or the second part of the bytes begins in the wasm's memory.
#[wasm_bindgen(js_name = historyStart)]
pub fn history_start(address: usize, is_second: bool) -> usize {
    // SAFETY: there is one thread, and core calls no JavaScript while it borrows the bytes. Their
    // buffer is whole after a failed allocation, and at worst lacks the end of its last line.
    unsafe { (*(address as *const Log)).part(is_second).as_ptr() as usize }
}

#[wasm_bindgen(js_name = historyLength)]
pub fn history_length(address: usize, is_second: bool) -> usize {
    // SAFETY: as above.
    unsafe { (*(address as *const Log)).part(is_second).len() }
}

/// Makes room for the conversations that stay. The rest of this one cannot safely be dropped.
#[wasm_bindgen(js_name = freeHistory)]
pub fn free_history(address: usize) {
    // SAFETY: as above.
    unsafe { *(address as *mut Log) = Log::FREED }
}
