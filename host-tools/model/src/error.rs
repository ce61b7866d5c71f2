//! Why a model could not be read, written or exported.

use std::io;
use std::path::PathBuf;

use emberling::Precision;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be read, written or exported. Each message holds its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file could not be written.
    #[error(transparent)]
    Write(#[from] emberling_files::WriteError),
    /// A file was read, but its contents were refused.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// The runtime refused the model.
    #[error(transparent)]
    Runtime(#[from] emberling::Error),
    /// The model contradicts itself, or is past a limit of the format.
    #[error("{0}")]
    Invalid(String),
    /// A checkpoint was needed.
    #[error("it is an image, and this needs the checkpoint (.ckpt) that it was exported from")]
    NotACheckpoint,
    /// An image was asked for in another precision than it has.
    #[error("the image is {has}, not {wanted}; export the checkpoint for another precision")]
    ImagePrecision {
        /// The image's precision.
        has: Precision,
        /// The one asked for.
        wanted: Precision,
    },
    /// Quantization was measured to harm the model.
    #[error("{precision} is refused: {problem}; use --precision {instead}")]
    Degraded {
        /// The precision asked for.
        precision: Precision,
        /// What was measured.
        problem: String,
        /// The narrowest precision without a problem.
        instead: Precision,
    },
}

/// Returns [`Error::Invalid`] with a formatted message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
