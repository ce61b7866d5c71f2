//! Everything that can go wrong in the runtime.

use core::fmt;

use serde::{Deserialize, Serialize};

/// Why a model or a record was refused. Columns count from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The feature plan contradicts itself.
    MalformedPlan,
    /// The record has more or fewer values than the model has columns.
    ColumnCount {
        /// Columns in the model.
        expected: u32,
        /// Values in the record.
        found: u32,
    },
    /// A value is of another kind than its column, or a byte vector has another length.
    WrongKind {
        /// Where the value stands in the record.
        column: u16,
    },
    /// A number is NaN or infinite. [`Value::Missing`](crate::Value::Missing) is the way to say "not known".
    NotFinite {
        /// Where the value stands in the record.
        column: u16,
    },
    /// A feature vector is not as wide as the network's input.
    FeatureCount {
        /// Inputs of the network.
        expected: u32,
        /// Features given.
        found: u32,
    },
    /// A buffer is too small.
    BufferTooSmall {
        /// Bytes needed.
        needed: u32,
        /// Bytes given.
        given: u32,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::MalformedPlan => f.write_str("the model's feature plan is malformed"),
            Self::ColumnCount { expected, found } => {
                write!(f, "the record has {found} values, but the model reads {expected} columns")
            }
            Self::WrongKind { column } => {
                write!(f, "value {column} of the record is not of its column's kind or length")
            }
            Self::NotFinite { column } => write!(f, "value {column} of the record is NaN or infinite"),
            Self::FeatureCount { expected, found } => {
                write!(f, "{found} features were given, but the network has {expected} inputs")
            }
            Self::BufferTooSmall { needed, given } => {
                write!(f, "the buffer holds {given} bytes, but the model needs {needed}")
            }
        }
    }
}

impl core::error::Error for Error {}
