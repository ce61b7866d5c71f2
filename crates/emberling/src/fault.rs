//! The errors of scoring, small enough for a register. Firmware that ignores the details links no code to build them.

use crate::error::Error;

/// Each stands for the [`Error`] of that name.
#[derive(Clone, Copy)]
#[repr(u16, align(4))]
pub(crate) enum Fault {
    // Zero is left for success, which is then the cheapest to test for.
    Malformed = 1,
    UnknownKernel,
    /// It holds how many columns the model has.
    ColumnCount(u16),
    WrongKind(u16),
    NotFinite(u16),
    FeatureNotFinite(u16),
}

impl Fault {
    /// The error, for a record of `values` values.
    #[inline(always)]
    pub fn explain(self, values: usize) -> Error {
        match self {
            Self::Malformed => Error::MalformedImage,
            Self::UnknownKernel => Error::UnknownKernel,
            Self::ColumnCount(columns) => Error::ColumnCount { expected: columns.into(), found: values as u32 },
            Self::WrongKind(column) => Error::WrongKind { column },
            Self::NotFinite(column) => Error::NotFinite { column },
            Self::FeatureNotFinite(feature) => Error::FeatureNotFinite { feature },
        }
    }
}

impl From<Fault> for Error {
    #[inline(always)]
    fn from(fault: Fault) -> Self {
        fault.explain(0)
    }
}
