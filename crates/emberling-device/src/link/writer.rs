//! Composing a reply in a fixed buffer.

use serde::Serialize;

use super::Refusal;

/// Appends to a reply.
#[derive(Debug)]
pub struct Writer<'a> {
    buffer: &'a mut [u8],
    length: usize,
}

impl<'a> Writer<'a> {
    /// Starts at the beginning of `buffer`.
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, length: 0 }
    }

    /// Appends `value` in postcard's encoding.
    pub fn put(&mut self, value: &impl Serialize) -> Result<(), Refusal> {
        self.length += postcard::to_slice(value, self.free()).map_err(|_| Refusal::ReplyTooLong)?.len();
        Ok(())
    }

    /// Appends bytes until they end or the buffer is full, and takes none that does not fit.
    pub fn fill(&mut self, bytes: impl Iterator<Item = u8>) {
        self.length += self.free().iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
    }

    /// How many bytes are written.
    pub fn written(&self) -> usize {
        self.length
    }

    fn free(&mut self) -> &mut [u8] {
        self.buffer.get_mut(self.length..).unwrap_or_default()
    }
}
