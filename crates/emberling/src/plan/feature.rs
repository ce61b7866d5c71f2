//! The network's inputs: clipping, scaling and 8-bit codes.

use super::{entry, order, word};

/// How an input's 8-bit code relates to its standardized value: `value = offset + step * code`.
///
/// The exporter folds both into the first layer, so that the device multiplies plain codes and can skip the zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coding {
    /// The standardized value of code 0.
    pub offset: f32,
    /// What one more in the code adds. It may be negative.
    pub step: f32,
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
    /// The code is `(value - origin) * gain`, rounded and held within 0 to 255.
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

    pub(super) fn is_sound(&self) -> bool {
        let numbers = [self.low, self.high, self.mean, self.scale, self.origin, self.gain];
        numbers.iter().all(|number| number.is_finite())
            && !order::less(self.high, self.low)
            && !order::equal(self.gain, 0.0)
    }

    /// The value within bounds, and whether it lay outside them.
    #[inline(always)]
    pub(super) fn clip(&self, value: f32) -> (f32, bool) {
        if order::is_within(value, self.low, self.high) {
            (value, false)
        } else if order::is_nan(value) {
            (self.mean, false)
        } else {
            (if order::less(value, self.low) { self.low } else { self.high }, true)
        }
    }

    #[inline(always)]
    pub(super) fn standardize(&self, value: f32) -> f32 {
        (value - self.mean) * self.scale
    }

    #[inline(always)]
    pub(super) fn encode(&self, value: f32) -> u8 {
        // About half of all values are the origin, and without an FPU the arithmetic takes hundreds of cycles.
        if value.to_bits() == self.origin.to_bits() {
            return 0;
        }
        (((value - self.origin) * self.gain + 0.5) as u32).min(255) as u8
    }

    pub(super) fn coding(&self) -> Coding {
        Coding { offset: self.standardize(self.origin), step: self.scale / self.gain }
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

    pub(super) fn coding(&self) -> Coding {
        Coding { offset: self.standardize(0), step: self.scale }
    }
}

/// What a network takes: 8-bit codes, or standardized numbers.
pub(super) trait Input {
    fn from_byte(vector: &Vector, byte: u8) -> Self;
    fn from_number(feature: &Feature, clipped: f32) -> Self;
}

impl Input for u8 {
    #[inline(always)]
    fn from_byte(_: &Vector, byte: u8) -> Self {
        byte
    }

    #[inline(always)]
    fn from_number(feature: &Feature, clipped: f32) -> Self {
        feature.encode(clipped)
    }
}

impl Input for f32 {
    #[inline(always)]
    fn from_byte(vector: &Vector, byte: u8) -> Self {
        vector.standardize(byte)
    }

    #[inline(always)]
    fn from_number(feature: &Feature, clipped: f32) -> Self {
        feature.standardize(clipped)
    }
}

/// Writes one input for each entry, and returns the first that was clipped.
#[inline(never)]
pub(super) fn write_features<T: Input>(
    entries: &[[u8; Feature::BYTES]],
    slots: &[f32],
    inputs: &mut [T],
) -> Option<u16> {
    let mut first_clipped = None;
    for (index, (entry, input)) in entries.iter().zip(inputs).enumerate() {
        let feature = Feature::decode(entry);
        let (value, clipped) = feature.clip(*slots.get(usize::from(feature.slot))?);
        if clipped {
            first_clipped.get_or_insert(index as u16);
        }
        *input = T::from_number(&feature, value);
    }
    first_clipped
}
