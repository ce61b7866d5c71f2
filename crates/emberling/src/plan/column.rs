//! The raw columns that a model reads.

use core::ops::Range;

use super::entry::{entry, word};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Kind {
    /// A number.
    Number = 0,
    /// A number of days since 1970-01-01.
    Date = 1,
    /// One of a list of levels. Its slot holds the level's index, or NaN for an unknown one, which equals no level.
    Category = 2,
    /// A fixed number of bytes.
    Bytes = 3,
}

/// One raw column. [`Plan::name`](super::Plan::name) and [`Plan::levels`](super::Plan::levels) give its text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    /// What it holds.
    pub kind: Kind,
    /// The number of levels or of bytes.
    pub size: u16,
    /// What its slot holds when the value is missing. NaN leaves that to an [`Otherwise`](super::Operator::Otherwise) step.
    pub fill: f32,
    /// Where its name, followed by its levels, starts in the plan's text.
    pub text_start: u32,
    /// Where they end.
    pub text_end: u32,
}

impl Column {
    /// The size of a table entry.
    pub const BYTES: usize = 16;

    /// This column as a table entry.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        entry(&[self.kind as u32 | u32::from(self.size) << 16, self.fill.to_bits(), self.text_start, self.text_end])
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn decode(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let (kind, size) = Self::kind_and_size(bytes);
        let kind = *[Kind::Number, Kind::Date, Kind::Category, Kind::Bytes].get(usize::from(kind))?;
        Some(Self { kind, size, fill: Self::fill(bytes), text_start: word(bytes, 2), text_end: word(bytes, 3) })
    }

    #[inline(always)]
    pub(super) fn kind_and_size(bytes: &[u8; Self::BYTES]) -> (u16, u16) {
        (word(bytes, 0) as u16, (word(bytes, 0) >> 16) as u16)
    }

    #[inline(always)]
    pub(super) fn fill(bytes: &[u8; Self::BYTES]) -> f32 {
        f32::from_bits(word(bytes, 1))
    }

    pub(super) fn text(&self) -> Range<usize> {
        self.text_start as usize..self.text_end as usize
    }
}
