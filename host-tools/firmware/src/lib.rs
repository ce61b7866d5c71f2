//! Builds firmware, runs it in emulators and counts its cycles.

mod board;
mod error;

pub use board::Board;
pub use error::Error;
