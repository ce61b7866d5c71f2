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
        postcard::serialize_with_flavor(value, Appender(self)).map_err(|_| Refusal::ReplyTooLong)
    }

    /// Appends bytes until they end or the buffer is full, and takes none that does not fit.
    pub fn fill(&mut self, bytes: impl Iterator<Item = u8>) {
        self.length += self.free().iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
    }

    /// Appends as much of `bytes` from `offset` on as fits.
    #[inline(never)]
    pub fn fill_from(&mut self, bytes: &[u8], offset: u32) {
        self.fill(bytes.get(offset as usize..).unwrap_or_default().iter().copied());
    }

    /// How many bytes are written.
    pub fn written(&self) -> usize {
        self.length
    }

    fn free(&mut self) -> &mut [u8] {
        self.buffer.get_mut(self.length..).unwrap_or_default()
    }
}

struct Appender<'w, 'a>(&'w mut Writer<'a>);

impl postcard::ser_flavors::Flavor for Appender<'_, '_> {
    type Output = ();

    // Out of line: postcard's own slice flavor is copied into the code of every field, which costs kilobytes of flash.
    #[inline(never)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        let places = self.0.free().get_mut(..bytes.len()).ok_or(postcard::Error::SerializeBufferFull)?;
        places.iter_mut().zip(bytes).for_each(|(place, byte)| *place = *byte);
        self.0.length += bytes.len();
        Ok(())
    }

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
