//! Everything that can go wrong in the runtime.

use core::fmt;

use serde::{Deserialize, Serialize};

use crate::layout::Layout;

/// Why a model or a record was refused. Columns count from zero.
// Devices send these by their place in the list, so a new one goes last.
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
    /// The bytes do not start with the format's magic number.
    WrongMagic,
    /// The file is of a format version that this code does not read.
    Version {
        /// The version of the file.
        found: u32,
        /// The latest version that this code reads.
        supported: u32,
    },
    /// The file is shorter than it says.
    Truncated {
        /// Bytes that it should have.
        expected: u32,
        /// Bytes that it has.
        found: u32,
    },
    /// The file does not match its checksum.
    Checksum,
    /// The image does not start at a multiple of four bytes in memory.
    Misaligned,
    /// The image matches its checksum but contradicts itself, or has too many layers or outputs.
    MalformedImage,
    /// The image has a precision or a weight layout that this code has never heard of.
    UnknownKernel,
    /// The image's weights are laid out for another kind of core.
    WrongLayout {
        /// The layout of the image.
        found: Layout,
        /// The layout that this build runs.
        supported: Layout,
    },
    /// Codes were given to an f32 model, or f32 features to an integer model.
    WrongPrecision,
    /// An input of the network is NaN or infinite.
    FeatureNotFinite {
        /// Which input.
        feature: u16,
    },
    /// The network has no layer of that number.
    NoSuchLayer,
    /// The image's self-test gave other bits here than on the machine that exported it.
    SelfTest,
    /// A batch was given more rows than it holds.
    BatchFull,
    /// The image needs operators that this firmware was built without.
    MissingOperators {
        /// The bits of their [`OperatorSet`](crate::OperatorSet).
        set: u32,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::MalformedPlan => {
                f.write_str("the model's feature plan is malformed, or has more than 65535 columns, steps or inputs")
            }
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
            Self::WrongMagic => f.write_str("it is not an Emberling model: the magic number is wrong"),
            Self::Version { found, supported } if found > supported => {
                write!(
                    f,
                    "its format version {found} is newer than version {supported}, which this Emberling reads; upgrade"
                )
            }
            Self::Version { found, supported } => {
                write!(f, "its format version is {found}, but this Emberling reads versions 1 to {supported}")
            }
            Self::Truncated { expected, found } => {
                write!(f, "it is truncated: {found} of {expected} bytes are there; copy it again")
            }
            Self::Checksum => {
                f.write_str("it does not match its checksum, so it was altered or damaged; copy it again")
            }
            Self::Misaligned => f.write_str("the image is not aligned to 4 bytes in memory; wrap it in `Aligned`"),
            Self::MalformedImage => {
                f.write_str("the image is malformed, or past a limit of its format; export it again")
            }
            Self::UnknownKernel => f.write_str("the image needs a kernel that this Emberling does not have; upgrade"),
            Self::WrongLayout { found, supported } => write!(
                f,
                "the image is laid out for the {found} kernel, but this build has the {supported} kernel; export it for this board"
            ),
            Self::WrongPrecision => {
                f.write_str("an integer model takes 8-bit codes, and an f32 model takes f32 features")
            }
            Self::FeatureNotFinite { feature } => write!(f, "input {feature} of the network is NaN or infinite"),
            Self::NoSuchLayer => f.write_str("the network has no such layer"),
            Self::SelfTest => f.write_str("the model's self-test gave other results than where it was exported"),
            Self::BatchFull => f.write_str("the batch is full; score its rows before adding another"),
            Self::MissingOperators { .. } => f.write_str(
                "the image needs an operator that this firmware lacks; upgrade, or flash it with this model",
            ),
        }
    }
}

impl core::error::Error for Error {}
