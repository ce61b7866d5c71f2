//! What every firmware starts with: an entry point, the memory that the program left free, and a panic policy.
//!
//! No firmware names a global allocator, so a dependency that used one would not link.

#![cfg_attr(target_os = "none", no_std)]

#[cfg(target_os = "none")]
mod bare;
#[cfg(not(target_os = "none"))]
mod hosted;

use core::ops::Range;

#[cfg(target_os = "none")]
pub use bare::*;
#[cfg(not(target_os = "none"))]
pub use hosted::*;

/// Calls `work`, and gives back the stack that it took. Building a server moves it several times, and each copy would
/// otherwise stay on the stack for good.
#[inline(never)]
pub fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The memory that the program itself does not occupy.
pub struct Spare {
    /// All free RAM, starting on a multiple of 16.
    pub ram: &'static mut [u8],
    /// All free flash, which starts with the attachment if there is one.
    pub flash: SpareFlash,
}

/// The sole right to a range of addresses in flash.
pub struct SpareFlash(Range<usize>);

impl SpareFlash {
    /// What it holds.
    ///
    /// # Safety
    ///
    /// What is still borrowed from it must not be erased or written.
    pub unsafe fn bytes(&self) -> &'static [u8] {
        // SAFETY: the range is mapped for the whole run, and the caller keeps it unchanged.
        unsafe { core::slice::from_raw_parts(core::ptr::with_exposed_provenance(self.0.start), self.0.len()) }
    }

    /// Gives up all but its last `bytes`.
    pub fn keep_last(&mut self, bytes: usize) {
        self.0.start = self.0.start.max(self.0.end.saturating_sub(bytes));
    }

    /// The addresses of the whole pages in it.
    pub fn into_pages(self, page_bytes: usize) -> Range<usize> {
        self.0.start.next_multiple_of(page_bytes)..self.0.end - self.0.end % page_bytes
    }
}
