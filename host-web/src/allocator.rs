//! The wasm's allocator, which is smaller and quicker than the default one.

#![expect(unsafe_code, reason = "an allocator hands out raw memory")]

use std::{alloc::Layout, arch::wasm32, ptr::NonNull};

use talc::{
    base::{Talc, binning::Binning},
    cell::TalcSyncCell,
    source::Source,
    wasm::WasmBinning,
};

const PAGE: usize = 1 << 16;

#[global_allocator]
static ALLOCATOR: TalcSyncCell<Ahead, WasmBinning> = TalcSyncCell::new_wasm(Ahead { end: None });

/// Grows the memory by a sixteenth more than is needed. V8 may collect garbage whenever it grows,
/// which page by page is most of the time that a long history takes to open.
#[derive(Debug)]
struct Ahead {
    /// Of the heap.
    end: Option<NonNull<u8>>,
}

// SAFETY: it allocates nothing.
unsafe impl Source for Ahead {
    fn acquire<B: Binning>(talc: &mut Talc<Self, B>, layout: Layout) -> Result<(), ()> {
        // With room for the allocator's own records.
        let needed = (layout.size() + layout.align() + 1024).div_ceil(PAGE);
        let grow = |pages| match wasm32::memory_grow::<0>(pages) {
            usize::MAX => None,
            first => Some((first, pages)),
        };
        let ahead = needed + wasm32::memory_size::<0>() / 16;
        let (first, pages) = grow(ahead).or_else(|| grow(needed)).ok_or(())?;

        let start = (first * PAGE) as *mut u8;
        // The last address of 4 GB has none after it.
        let end = start.addr().saturating_add(pages * PAGE);
        // SAFETY: the pages are new, so nothing else uses them.
        talc.source.end = match talc.source.end {
            Some(old) if old.as_ptr() == start => Some(unsafe { talc.extend(old, end as *mut u8) }),
            _ => unsafe { talc.claim(start, end - start.addr()) },
        };
        Ok(())
    }
}
