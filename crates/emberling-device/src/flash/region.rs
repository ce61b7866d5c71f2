//! A stretch of flash with one owner.

use crate::link::{CHUNK_BYTES, Refusal};

/// A `Flash` without its driver's type, so that the code above it exists once.
pub(super) trait Storage {
    fn page_bytes(&self) -> usize;
    /// Empty if the range is out of bounds.
    fn read(&self, start: usize, bytes: usize) -> &[u8];
    fn erase_page(&mut self, start: usize) -> Result<(), Refusal>;
    /// Writes at most [`CHUNK_BYTES`], padded to the driver's write size.
    fn write_chunk(&mut self, start: usize, bytes: &[u8]) -> Result<(), Refusal>;
}

/// Whole pages of flash. Offsets count from its start, and nothing outside it can be reached.
pub(crate) struct Region<'a> {
    storage: &'a mut dyn Storage,
    start: usize,
    bytes: usize,
}

impl<'a> Region<'a> {
    pub(super) fn new(storage: &'a mut dyn Storage, start: usize, bytes: usize) -> Self {
        Self { storage, start, bytes }
    }

    /// The contents, in place.
    pub fn bytes(&self) -> &[u8] {
        self.storage.read(self.start, self.bytes)
    }

    /// The unit of erasing, a multiple of [`CHUNK_BYTES`].
    pub fn page_bytes(&self) -> usize {
        self.storage.page_bytes()
    }

    /// Erases every page that *starts* within `bytes` of `offset`. Called before each write of a run that begins at a
    /// page boundary, it erases each page once, just in time.
    pub fn erase(&mut self, offset: usize, bytes: usize) -> Result<(), Refusal> {
        let end = self.end_of(offset, bytes)?;
        let mut page = offset.checked_next_multiple_of(self.page_bytes()).ok_or(Refusal::Flash)?;
        while page < end {
            self.storage.erase_page(self.start + page)?;
            page += self.page_bytes();
        }
        Ok(())
    }

    /// Writes to erased flash and reads it back. `offset` must be a multiple of [`CHUNK_BYTES`]; the rest of the last
    /// chunk is then spent until its page is erased.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), Refusal> {
        self.end_of(offset, bytes.len())?;
        if !offset.is_multiple_of(CHUNK_BYTES) {
            return Err(Refusal::Flash);
        }
        let mut chunks = bytes.chunks(CHUNK_BYTES).enumerate();
        chunks.try_for_each(|(index, chunk)| self.storage.write_chunk(self.start + offset + index * CHUNK_BYTES, chunk))
    }

    fn end_of(&self, offset: usize, bytes: usize) -> Result<usize, Refusal> {
        offset.checked_add(bytes).filter(|&end| end <= self.bytes().len()).ok_or(Refusal::Flash)
    }
}
