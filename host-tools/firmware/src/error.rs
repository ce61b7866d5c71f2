//! Why firmware could not be built or run.

use crate::Board;

/// Why firmware could not be built, run or measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No board has this name.
    #[error("there is no board {0:?}; the boards are {all}", all = Board::ALL.map(Board::name).join(", "))]
    UnknownBoard(String),
}
