//! Numbers that stand for a missing value, such as -999.

use super::entry::{entry, word};

/// A number or date that means "not known" in one column. A record that holds it scores as one with
/// [`Value::Missing`](crate::Value::Missing), as its rows did in training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sentinel {
    /// Which column.
    pub column: u16,
    /// The number, or the date in days.
    pub value: f32,
}

impl Sentinel {
    /// The size of a table entry.
    pub const BYTES: usize = 8;

    /// This sentinel as a table entry.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        entry(&[u32::from(self.column), self.value.to_bits()])
    }

    #[inline(always)]
    pub(super) fn decode(bytes: &[u8; Self::BYTES]) -> Self {
        Self { column: word(bytes, 0) as u16, value: f32::from_bits(word(bytes, 1)) }
    }
}
