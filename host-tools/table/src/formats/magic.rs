//! What the first bytes of a file say about its format.

/// A format other than text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Magic {
    Gzip,
    Idx,
    Parquet,
    Workbook,
}

impl Magic {
    /// How many bytes tell the format.
    pub const BYTES: u64 = 4;

    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0, 0, 8..=14, 1..=4, ..] => Some(Self::Idx),
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Parquet),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Self::Workbook),
            _ => None,
        }
    }
}
