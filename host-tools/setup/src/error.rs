//! Why set-up failed.

use std::io;
use std::path::PathBuf;

use crate::Need;

/// Why something could not be found or installed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is not installed.
    #[error("{} is missing: {}", .0, .0.advice())]
    Missing(Need),
    /// The user did not agree to a system install, or could not be asked.
    #[error("system packages are missing; install them with `{0}`")]
    Declined(String),
    /// A program could not be started.
    #[error("cannot start `{command}`")]
    Start {
        /// The command line.
        command: String,
        /// What the system said.
        source: io::Error,
    },
    /// A program failed or ran out of time.
    #[error("`{command}` {outcome}")]
    Failed {
        /// The command line.
        command: String,
        /// How it ended.
        outcome: String,
    },
    /// Neither rustup nor micromamba could supply a target.
    #[error(
        "cannot get the Rust target {0}: run `rustup target add {0}`, or install micromamba so that it can be built \
         from source"
    )]
    NoSource(String),
    /// A file or folder could not be written.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The user has no home folder.
    #[error("there is no cache folder for this user: set HOME")]
    NoCache,
}
