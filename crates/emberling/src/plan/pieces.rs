//! The piecewise linear encoding: one value, spread over the two knots that it lies between.

use super::entry::{entry, word};
use super::feature::Quantization;
use super::order;

/// Network inputs that say where a slot's value lies among some rising *knots*.
///
/// Each knot has a share: 1 where the value equals it, falling linearly to 0 at its neighbours. So at most two inputs are
/// not zero, and the kernels skip the rest. Each piece between two knots has 8 bits of its own, however wide the others
/// are. With a knot at each level of a category, this is its one-hot encoding.
///
/// The shares add up to 1, so one knot needs no input: the `origin`. NaN counts as that knot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pieces<'a> {
    /// Where the value comes from.
    pub slot: u16,
    /// Which knot has no input.
    pub origin: u16,
    /// At least two little-endian f32. A value beyond the first or the last is clipped to it.
    pub knots: &'a [[u8; 4]],
}

impl<'a> Pieces<'a> {
    /// The size of a table entry without its knots.
    pub const HEADER_BYTES: usize = 8;

    /// What the code of a share stands for.
    pub(super) const QUANTIZATION: Quantization = Quantization { scale: 1.0 / 255.0, offset: 0.0 };

    /// These pieces as a table entry.
    pub fn to_bytes(&self) -> impl Iterator<Item = u8> + use<'a> {
        let header: [u8; Pieces::HEADER_BYTES] =
            entry(&[u32::from(self.slot) | u32::from(self.origin) << 16, self.knots.len() as u32]);
        header.into_iter().chain(self.knots.as_flattened().iter().copied())
    }

    /// Takes the first entry off `table`.
    #[inline(always)]
    pub(super) fn take(table: &mut &'a [u8]) -> Option<Self> {
        let (header, rest) = table.split_first_chunk::<{ Pieces::HEADER_BYTES }>()?;
        let knots;
        (knots, *table) = rest.split_at_checked((word(header, 1) as usize).checked_mul(4)?)?;
        Some(Self { slot: word(header, 0) as u16, origin: (word(header, 0) >> 16) as u16, knots: knots.as_chunks().0 })
    }

    /// The knots' values.
    pub fn knots(&self) -> impl ExactSizeIterator<Item = f32> + Clone + use<'a> {
        self.knots.iter().map(|&knot| f32::from_le_bytes(knot))
    }

    /// How many network inputs it gives: one for each knot but the origin, in their order.
    pub const fn width(&self) -> usize {
        self.knots.len().saturating_sub(1)
    }

    pub(super) fn is_valid(&self) -> bool {
        let rises = |(low, high): (f32, f32)| order::is_within(high - low, f32::MIN_POSITIVE, f32::MAX);
        self.width() > 0
            && usize::from(self.origin) <= self.width()
            && self.knots().zip(self.knots().skip(1)).all(rises)
    }

    /// The last knot that is not above `value`, and the share of the next. It says too whether `value` was clipped.
    #[inline(always)]
    fn locate(&self, value: f32) -> (usize, Option<f32>, bool) {
        let knot = |index: usize| self.knots.get(index).map(|&knot| f32::from_le_bytes(knot));
        if order::is_nan(value) {
            return (self.origin.into(), None, false);
        }
        let below = self.knots.partition_point(|&knot| !order::less(value, f32::from_le_bytes(knot)));
        let index = below.saturating_sub(1);
        match (knot(index), knot(index + 1)) {
            (Some(low), _) if order::equal(value, low) => (index, None, false),
            (Some(low), Some(high)) if below > 0 => (index, Some((value - low) / (high - low)), false),
            _ => (index, None, true),
        }
    }

    /// Gives `write` each input that may not be zero, with its share. Returns whether `value` was clipped.
    #[inline(always)]
    pub(super) fn spread(&self, value: f32, mut write: impl FnMut(usize, Share)) -> bool {
        let (index, next, is_clipped) = self.locate(value);
        let origin = usize::from(self.origin);
        let mut give = |knot: usize, share| {
            if knot != origin {
                write(knot - usize::from(knot > origin), share);
            }
        };
        match next {
            None => give(index, Share::Whole),
            Some(next) => {
                give(index, Share::Rest(next));
                give(index + 1, Share::Own(next));
            }
        }
        is_clipped
    }
}

/// One knot's share of a value.
#[derive(Clone, Copy)]
pub(super) enum Share {
    Whole,
    Own(f32),
    /// What the next knot leaves.
    Rest(f32),
}

impl Share {
    #[inline(always)]
    pub fn number(self) -> f32 {
        match self {
            Self::Whole => 1.0,
            Self::Own(share) => share,
            Self::Rest(next) => 1.0 - next,
        }
    }

    /// The two codes of a value always add up to 255.
    #[inline(always)]
    pub fn code(self) -> u8 {
        let round = |share: f32| (share * 255.0 + 0.5) as u32 as u8;
        match self {
            Self::Whole => 255,
            Self::Own(share) => round(share),
            Self::Rest(next) => !round(next),
        }
    }
}
