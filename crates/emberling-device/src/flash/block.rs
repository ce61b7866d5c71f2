//! Heap memory that plays the part of a board's flash or RAM.

use core::ptr::NonNull;
use std::boxed::Box;
use std::vec;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Aligned bytes that stay where they are when their owner moves, and that are reached only through a raw pointer.
#[derive(Debug)]
pub(crate) struct Block {
    lines: NonNull<[Line]>,
    bytes: usize,
}

// SAFETY: it owns its memory, like the `Box` that it came from.
unsafe impl Send for Block {}

impl Block {
    pub(crate) fn zeroed(bytes: usize) -> Self {
        let lines = vec![Line([0; 64]); bytes.div_ceil(size_of::<Line>())].into_boxed_slice();
        Self { lines: NonNull::from(Box::leak(lines)), bytes }
    }

    pub(crate) fn copy_of(bytes: &[u8]) -> Self {
        let block = Self::zeroed(bytes.len());
        // SAFETY: nothing else has seen the block yet.
        unsafe { block.memory().as_mut() }.copy_from_slice(bytes);
        block
    }

    pub(crate) fn memory(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.lines.cast(), self.bytes)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `Box::leak`.
        drop(unsafe { Box::from_raw(self.lines.as_ptr()) });
    }
}
