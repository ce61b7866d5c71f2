//! A flash driver, and the addresses at which the processor reads what it writes.

use core::ptr::NonNull;
use core::sync::atomic::{Ordering, compiler_fence};

use embedded_storage::nor_flash::NorFlash;

use super::region::{Region, Storage};
use crate::link::{CHUNK_BYTES, Refusal};

/// The part of a board's flash that is set aside for models. What it holds at first does not matter.
#[derive(Debug)]
pub struct Flash<F> {
    driver: F,
    offset: u32,
    mapped: NonNull<[u8]>,
}

// SAFETY: the pointer is to memory that this value alone may change, through `driver`.
unsafe impl<F: Send> Send for Flash<F> {}

impl<F: NorFlash> Flash<F> {
    /// Takes `bytes` of flash, which `driver` knows from the page boundary `offset` on, and which the processor reads
    /// at `mapped`.
    ///
    /// # Safety
    ///
    /// For as long as this value lives, `mapped` must be valid for reading `bytes`, must show what `driver` has written
    /// there, and must change in no other way. Nothing else, the firmware least of all, may lie in that range.
    pub unsafe fn new(driver: F, offset: u32, mapped: *const u8, bytes: usize) -> Self {
        const { assert!(CHUNK_BYTES.is_multiple_of(F::WRITE_SIZE) && F::ERASE_SIZE.is_multiple_of(CHUNK_BYTES)) };
        let (start, bytes) = match NonNull::new(mapped.cast_mut()) {
            Some(start) => (start, bytes - bytes % F::ERASE_SIZE),
            None => (NonNull::dangling(), 0),
        };
        Self { driver, offset, mapped: NonNull::slice_from_raw_parts(start, bytes) }
    }

    pub(crate) fn region(&mut self, start: usize, bytes: usize) -> Region<'_> {
        Region::new(self, start, bytes)
    }

    /// Like [`Storage::read`], but the borrow does not hold back writes elsewhere.
    ///
    /// # Safety
    ///
    /// The result must not be used once this range has been erased or written, or this value dropped.
    pub(crate) unsafe fn read_detached<'a>(&self, start: usize, bytes: usize) -> &'a [u8] {
        if start.checked_add(bytes).is_none_or(|end| end > self.mapped.len()) {
            return &[];
        }
        // SAFETY: the range lies within the mapping, and the caller keeps it from changing.
        unsafe { core::slice::from_raw_parts(self.mapped.cast::<u8>().as_ptr().add(start), bytes) }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.mapped.len()
    }
}

impl<F: NorFlash> Storage for Flash<F> {
    fn page_bytes(&self) -> usize {
        F::ERASE_SIZE
    }

    fn read(&self, start: usize, bytes: usize) -> &[u8] {
        // SAFETY: the result borrows `self`, and every change needs `&mut self`.
        unsafe { self.read_detached(start, bytes) }
    }

    fn erase_page(&mut self, start: usize) -> Result<(), Refusal> {
        let from = self.offset + start as u32;
        let erased = self.driver.erase(from, from + F::ERASE_SIZE as u32);
        // The driver changes the mapping through registers, which the compiler cannot see.
        compiler_fence(Ordering::SeqCst);
        erased.map_err(|_| Refusal::Flash)
    }

    fn write_chunk(&mut self, start: usize, bytes: &[u8]) -> Result<(), Refusal> {
        // Some drivers need their source in RAM and aligned to a word.
        #[repr(align(4))]
        struct Chunk([u8; CHUNK_BYTES]);
        let mut chunk = Chunk([0xFF; CHUNK_BYTES]);
        chunk.0.iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
        let padded = chunk.0.get(..bytes.len().next_multiple_of(F::WRITE_SIZE)).ok_or(Refusal::Flash)?;
        let written = self.driver.write(self.offset + start as u32, padded);
        compiler_fence(Ordering::SeqCst);
        if written.is_ok() && self.read(start, bytes.len()) == bytes { Ok(()) } else { Err(Refusal::Flash) }
    }
}
