//! The data that the host appends to compiled firmware, so that one build serves every model.
//!
//! An attachment starts on a multiple of [`ALIGNMENT`] and is a run of blobs. Each blob is a little-endian word (its
//! length in the low 28 bits, a count of padding bytes in the high 4), the padding, and the bytes.
//!
//! | Firmware | Blobs |
//! | --- | --- |
//! | server | [`Settings`], the image |
//! | harness | [`Voice`]; for each job `Some(`[`Job`]`)`, its model, and each row's input and expected outputs; `None` |
//!
//! ```
//! let mut reader = emberling_attachment::Reader::new(&[2, 0, 0, 0x10, 0xFF, 7, 9]);
//! assert_eq!(reader.blob(), Some(&[7, 9][..]));
//! ```

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod messages;
#[cfg(feature = "alloc")]
mod writer;

pub use messages::{Job, Report, Settings, Task, Voice};
#[cfg(feature = "alloc")]
pub use writer::Writer;

/// The alignment of an attachment's first byte, and the largest that a blob can ask for.
pub const ALIGNMENT: usize = 16;
const LENGTH_BITS: u32 = 28;

/// Reads blobs in place.
#[derive(Clone)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    /// Starts at the first blob. `bytes` may go on past the last.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// The next blob.
    #[inline(never)]
    pub fn blob(&mut self) -> Option<&'a [u8]> {
        let (word, rest) = self.rest.split_first_chunk()?;
        let word = u32::from_le_bytes(*word) as usize;
        let (blob, rest) = rest.get(word >> LENGTH_BITS..)?.split_at_checked(word % (1 << LENGTH_BITS))?;
        self.rest = rest;
        Some(blob)
    }

    /// The next blob, decoded with postcard.
    pub fn value<T: serde::Deserialize<'a>>(&mut self) -> Option<T> {
        postcard::from_bytes(self.blob()?).ok()
    }

    /// How many bytes lie past the blobs read so far.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }
}
