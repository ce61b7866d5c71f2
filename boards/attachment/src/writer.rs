//! Laying out an attachment, on the host.

use alloc::vec::Vec;

use crate::LENGTH_BITS;

/// Appends blobs, for a [`Reader`](crate::Reader).
#[derive(Clone, Default)]
pub struct Writer {
    bytes: Vec<u8>,
}

impl Writer {
    /// Appends `blob` so that it starts `offset` bytes past a multiple of `alignment`, which must divide
    /// [`ALIGNMENT`](crate::ALIGNMENT).
    pub fn blob(&mut self, blob: &[u8], alignment: usize, offset: usize) {
        let start = self.bytes.len() + size_of::<u32>();
        let padding = (offset + alignment - start % alignment) % alignment;
        // A blob too long for its length field fits no board, and is refused with the whole attachment.
        self.bytes.extend(((padding << LENGTH_BITS | blob.len()) as u32).to_le_bytes());
        self.bytes.resize(start + padding, 0);
        self.bytes.extend(blob);
    }

    /// Appends the postcard of `value`.
    pub fn value(&mut self, value: &impl serde::Serialize) {
        self.blob(&postcard::to_allocvec(value).expect("plain data serializes"), 1, 0);
    }

    /// The attachment so far.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
