//! Why an imported model could not be read.

use std::path::PathBuf;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an imported model could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot import {}: {problem}", path.display())]
pub struct Error {
    pub(crate) path: PathBuf,
    /// What is wrong, where, and what to do.
    pub(crate) problem: String,
}

/// A result whose problem has yet to be told which file it is in.
pub(crate) type Checked<T> = Result<T, String>;

/// Returns a formatted problem unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use ensure;

/// A name from a file, fit for a message: quoted, escaped and short.
pub(crate) fn quoted(name: &str) -> String {
    format!("{:?}", name.chars().take(80).collect::<String>())
}
