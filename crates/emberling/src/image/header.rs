//! The fields of an image that lie at fixed offsets.

use core::ops::Range;

use crate::frame::Frame;
use crate::layout::Layout;
use crate::precision::Precision;

/// The image format.
pub const FRAME: Frame = Frame { magic: *b"EMBI", version: 2 };

/// Where the Ed25519 signature of everything after it lies. It is all zeros in an unsigned image.
pub const SIGNATURE: Range<usize> = 16..80;

/// Where the [`Description`](super::Description) starts.
pub const HEADER_BYTES: usize = 112;

/// A little-endian word of the header, by its offset. All can be read at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The format version, which the frame holds.
    Version = 4,
    /// Orders updates, so that a device can refuse an older one.
    Counter = 80,
    /// Tells models apart: the CRC-32 of everything after this field, as the model was exported.
    Digest = 84,
    /// The CRC-32 of the columns' names, kinds, sizes, levels and sentinels, and of each head's kind, labels and number of
    /// outputs.
    SchemaHash = 88,
    /// The size of the buffer that scoring needs.
    RamBytes = 92,
    /// See [`Field::kernel`].
    Kernel = 96,
    /// The CRC-32 of every node's outputs for the self-test's input.
    SelfTest = 100,
    /// Where the first node starts.
    NodesStart = 104,
    /// The product that the image is for. Version 1 lacks it.
    Product = 108,
}

impl Field {
    /// This field of `image`, or 0 if that is too short to have it.
    #[inline(always)]
    pub const fn read(self, image: &[u8]) -> u32 {
        match image.split_at_checked(self as usize) {
            Some((_, &[a, b, c, d, ..])) => u32::from_le_bytes([a, b, c, d]),
            _ => 0,
        }
    }

    /// Sets this field of `image`, whose checksum then needs [sealing](Frame::seal).
    pub fn write(self, image: &mut [u8], value: u32) {
        if let Some(bytes) = image.get_mut(self as usize..).and_then(<[u8]>::first_chunk_mut) {
            *bytes = value.to_le_bytes();
        }
    }

    /// The value of [`Field::Kernel`]. It repeats the version, which the frame keeps outside the signature.
    pub const fn kernel(precision: Precision, version: u32, layout: Layout) -> u32 {
        precision as u32 | if version > 1 { version << 8 } else { 0 } | (layout as u32) << 16
    }
}

/// The bytes of an image, for what its fixed fields say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Header<'a>(pub &'a [u8]);

impl<'a> Header<'a> {
    #[inline(always)]
    pub const fn is_version_1(self) -> bool {
        Field::Kernel.read(self.0) & 0xff00 == 0
    }

    #[inline(always)]
    pub const fn precision(self) -> Precision {
        match Field::Kernel.read(self.0) as u8 {
            1 => Precision::Int8,
            2 => Precision::Int4,
            _ => Precision::F32,
        }
    }

    #[inline(always)]
    pub const fn layout(self) -> Layout {
        let number = (Field::Kernel.read(self.0) >> 16) as usize;
        if number < Layout::ALL.len() { Layout::ALL[number] } else { Layout::Portable }
    }

    /// The stated RAM has three bytes more, so that the caller's buffer may start anywhere.
    #[inline(always)]
    pub const fn arena_words(self) -> usize {
        (Field::RamBytes.read(self.0) as usize).wrapping_sub(3) / 4
    }

    /// The words before the nodes, and those of the nodes.
    #[inline(always)]
    pub fn split(self) -> Option<(&'a [u32], &'a [u32])> {
        let words: &[u32] = bytemuck::try_cast_slice(self.0).ok()?;
        words.split_at_checked(*words.get(Field::NodesStart as usize / 4)? as usize / 4)
    }
}
