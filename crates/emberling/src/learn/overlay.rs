//! Learned layers as a record of their own, beside an image that never changes. `docs/learning.md` specifies the bytes.

use super::{Error, Layers, Tail};
use crate::Image;
use crate::frame::{CRC, Frame};
use crate::view::view;

const FRAME: Frame = Frame { magic: *b"EMBO", version: 1 };
const FIELDS: usize = 5;
const HEADER_BYTES: usize = Frame::BYTES + 4 * FIELDS;

/// The learned parameters of an image's last layers, read in place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overlay<'a> {
    /// The update counter of the device when it learned them.
    pub counter: u32,
    /// Of two overlays, the one with the higher number is the newer.
    pub sequence: u32,
    /// How many layers they replace.
    pub layers: u8,
    /// Laid out as the [`Tail::shape`] of those layers says.
    pub parameters: &'a [f32],
}

impl<'a> Overlay<'a> {
    /// Where the parameters start. The header has a flash write to itself, so that it can be written last.
    pub const PARAMETERS_START: usize = 256;

    /// The size of an overlay of `tail`.
    pub const fn bytes_for(tail: &Tail) -> usize {
        tail.shape().parameters().saturating_mul(4).saturating_add(Self::PARAMETERS_START)
    }

    /// Checks that `bytes`, which are aligned to 4, start with a whole overlay that was learned on `image`.
    ///
    /// # Errors
    ///
    /// [`Error::OtherImage`] or [`Error::Layers`] if it belongs to another model, and [`Error::Runtime`] if it is
    /// damaged or misaligned.
    pub fn open(bytes: &'a [u8], image: &Image) -> Result<Self, Error> {
        let header = FRAME.open(bytes.get(..HEADER_BYTES).unwrap_or(bytes))?;
        let fields = header.get(Frame::BYTES..).and_then(|fields| fields.as_chunks().0.first_chunk::<FIELDS>());
        let [digest, counter, sequence, layers, checksum] =
            fields.ok_or(crate::Error::Checksum)?.map(u32::from_le_bytes);
        if digest != image.digest() {
            return Err(Error::OtherImage);
        }
        let layers = u8::try_from(layers).map_err(|_| Error::Layers)?;
        let end = Self::bytes_for(&Tail::new(image, Layers::Last(layers))?);
        let truncated = crate::Error::Truncated { expected: end as u32, found: bytes.len() as u32 };
        let parameters = bytes.get(Self::PARAMETERS_START..end).ok_or(truncated)?;
        if CRC.checksum(parameters) != checksum {
            return Err(crate::Error::Checksum.into());
        }
        let parameters = bytemuck::try_cast_slice(parameters).map_err(|_| crate::Error::Misaligned)?;
        Ok(Self { counter, sequence, layers, parameters })
    }

    /// The first bytes of the record, which bind the parameters to `image`.
    pub fn header(&self, image: &Image) -> [u8; HEADER_BYTES] {
        let checksum = CRC.checksum(view(self.parameters));
        let fields: [u32; FIELDS] = [image.digest(), self.counter, self.sequence, self.layers.into(), checksum];
        let mut header = [0; HEADER_BYTES];
        let places = header[Frame::BYTES..].as_chunks_mut().0;
        places.iter_mut().zip(fields).for_each(|(place, field)| *place = field.to_le_bytes());
        FRAME.seal(&mut header);
        header
    }
}
