//! The network's inputs: clipping, scaling and 8-bit codes.

use super::entry::{entry, word};
use super::order;

/// What an 8-bit code stands for: `value = offset + scale * code`. So its zero point, `-offset / scale`, need not be whole.
///
/// The exporter folds both into the layer that reads the code, so that the device multiplies plain codes and skips zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// What one more in the code adds. It may be negative.
    pub scale: f32,
    /// The value of code 0.
    pub offset: f32,
}

/// One network input, taken from a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Feature {
    /// Where the value comes from.
    pub slot: u16,
    /// Smaller values are clipped to this.
    pub low: f32,
    /// Larger values are clipped to this.
    pub high: f32,
    /// The standardized value is `(value - mean) * scale`. NaN, as from `0 / 0`, counts as the mean.
    pub mean: f32,
    /// See `mean`.
    pub scale: f32,
    /// The code is `(value - origin) * gain`, rounded and held within 0 to 255. The origin lies within the bounds.
    pub origin: f32,
    /// See `origin`. It is negative where the highest value is the common one, which then gets code 0.
    pub gain: f32,
}

impl Feature {
    /// The size of a table entry.
    pub const BYTES: usize = 28;

    /// This feature as a table entry.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let [low, high, mean, scale, origin, gain] =
            [self.low, self.high, self.mean, self.scale, self.origin, self.gain].map(f32::to_bits);
        entry(&[u32::from(self.slot), low, high, mean, scale, origin, gain])
    }

    #[inline(always)]
    pub(super) fn decode(bytes: &[u8; Self::BYTES]) -> Self {
        let float = |index| f32::from_bits(word(bytes, index));
        let slot = word(bytes, 0) as u16;
        Self { slot, low: float(1), high: float(2), mean: float(3), scale: float(4), origin: float(5), gain: float(6) }
    }

    pub(super) fn is_valid(&self) -> bool {
        let numbers = [self.low, self.high, self.mean, self.scale, self.origin, self.gain];
        numbers.iter().all(|number| number.is_finite())
            && order::is_within(self.origin, self.low, self.high)
            && !order::equal(self.gain, 0.0)
    }

    /// `value` within bounds. If it lay outside them, that is noted as `index`, unless an earlier feature did too.
    #[inline(always)]
    fn clip(&self, value: f32, index: usize, first_clipped: &mut Option<u16>) -> f32 {
        if order::is_within(value, self.low, self.high) {
            return value;
        }
        core::hint::cold_path();
        if order::is_nan(value) {
            return self.mean;
        }
        first_clipped.get_or_insert(index as u16);
        if order::less(value, self.low) { self.low } else { self.high }
    }

    #[inline(always)]
    pub(super) fn standardize(&self, value: f32) -> f32 {
        (value - self.mean) * self.scale
    }

    #[inline(always)]
    pub(super) fn encode(&self, value: f32) -> u8 {
        (((value - self.origin) * self.gain + 0.5) as u32).min(255) as u8
    }

    pub(super) fn quantization(&self) -> Quantization {
        Quantization { offset: self.standardize(self.origin), scale: self.scale / self.gain }
    }
}

/// A column of bytes, each of which is one network input. A byte is its own code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vector {
    /// Which column holds the bytes.
    pub column: u16,
    /// The standardized value is `(byte - mean) * scale`.
    pub mean: f32,
    /// See `mean`.
    pub scale: f32,
}

impl Vector {
    /// The size of a table entry.
    pub const BYTES: usize = 12;

    /// This vector as a table entry.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        entry(&[u32::from(self.column), self.mean.to_bits(), self.scale.to_bits()])
    }

    #[inline(always)]
    pub(super) fn decode(bytes: &[u8; Self::BYTES]) -> Self {
        Self {
            column: word(bytes, 0) as u16,
            mean: f32::from_bits(word(bytes, 1)),
            scale: f32::from_bits(word(bytes, 2)),
        }
    }

    #[inline(always)]
    pub(super) fn standardize(&self, byte: u8) -> f32 {
        (f32::from(byte) - self.mean) * self.scale
    }

    pub(super) fn quantization(&self) -> Quantization {
        Quantization { offset: self.standardize(0), scale: self.scale }
    }
}

/// What a network takes: 8-bit codes, or standardized numbers.
pub(super) trait Input: Sized {
    /// The input for a feature's origin, if that is the same for all features.
    const ORIGIN: Option<Self>;

    fn from_number(feature: &Feature, clipped: f32) -> Self;
}

impl Input for u8 {
    const ORIGIN: Option<Self> = Some(0);

    #[inline(always)]
    fn from_number(feature: &Feature, clipped: f32) -> Self {
        feature.encode(clipped)
    }
}

impl Input for f32 {
    const ORIGIN: Option<Self> = None;

    #[inline(always)]
    fn from_number(feature: &Feature, clipped: f32) -> Self {
        feature.standardize(clipped)
    }
}

/// Writes one input for each entry, and notes the first that was clipped.
#[inline(always)]
pub(super) fn write_features<T: Input>(
    entries: &[u8],
    slots: &[f32],
    inputs: &mut [T],
    first_clipped: &mut Option<u16>,
) -> Option<()> {
    for (index, (entry, input)) in entries.as_chunks::<{ Feature::BYTES }>().0.iter().zip(inputs).enumerate() {
        let value = *slots.get(usize::from(word(entry, 0) as u16))?;
        *input = match T::ORIGIN {
            // About half of all values are their origin, which spares decoding, clipping and arithmetic.
            Some(origin) if value.to_bits() == word(entry, 5) => origin,
            _ => {
                let feature = Feature::decode(entry);
                T::from_number(&feature, feature.clip(value, index, first_clipped))
            }
        };
    }
    Some(())
}
