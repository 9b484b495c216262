//! The script's memory limit.
//!
//! The engine's own limit throws an exception, which a script can catch and which sometimes
//! arrives as a bare `null`. This one ends the process and says why.

use rquickjs::allocator::{Allocator, RustAllocator};

use super::report::send;
use crate::wire::Report;

pub(super) struct LimitedAllocator {
    available: usize,
}

impl LimitedAllocator {
    pub(super) fn new(bytes: usize) -> Self {
        Self { available: bytes }
    }

    /// Counts the block that `allocate` returns, if `size` more bytes are within the limit.
    #[allow(unsafe_code)]
    fn charge(&mut self, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let block = if size <= self.available {
            allocate()
        } else {
            std::ptr::null_mut()
        };
        if !block.is_null() {
            // SAFETY: every caller's closure returns a block of `RustAllocator`.
            let used = unsafe { RustAllocator::usable_size(block) };
            self.available = self.available.saturating_sub(used);
        } else if size > 0 {
            send(&Report::OutOfMemory);
            std::process::exit(1);
        }
        block
    }
}

// SAFETY: the engine takes an allocator only through this unsafe trait. Every block is made,
// measured and freed by `RustAllocator`, which keeps the trait's promises.
#[allow(unsafe_code)]
unsafe impl Allocator for LimitedAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.charge(size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.charge(count.saturating_mul(size), || {
            RustAllocator.calloc(count, size)
        })
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.available += RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.available += RustAllocator::usable_size(block);
            self.charge(size, || RustAllocator.realloc(block, size))
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}
