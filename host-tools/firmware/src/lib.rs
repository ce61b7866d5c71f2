//! Builds firmware, runs it in emulators and counts its cycles.
//!
//! Each board's firmware is compiled once and kept in the user's cache. A model is attached to the compiled file, so
//! trying another takes no compiler.
//!
//! ```
//! use emberling::{Image, Value};
//! use emberling_firmware::{Board, Error, Harness, Inputs};
//!
//! fn slowest_cycles(image: &Image, records: &[Vec<Value>]) -> Result<Option<u64>, Error> {
//!     let cost = Harness::build(Board::Mps2An386)?.measure(image, Inputs::Records(records))?;
//!     Ok(cost.cycles.map(|cycles| cycles.max))
//! }
//!
//! let board: Board = "microbit".parse()?;
//! assert_eq!(board.target(), Some("thumbv6m-none-eabi"));
//! # Ok::<(), Error>(())
//! ```

mod bench;
mod board;
mod compile;
mod cost;
mod drive;
mod elf;
mod emulator;
mod error;
mod harness;
mod inputs;
mod probe;
mod project;
mod qemu;
mod server;
mod settings;
mod sources;
mod thumb;
mod timing;
mod trace;

pub use bench::{Bench, firmware_bytes};
pub use board::Board;
pub use compile::{Program, cargo};
pub use cost::{Cost, Count};
pub use elf::Elf;
pub use emberling_attachment::Task;
pub use emulator::Emulator;
pub use error::Error;
pub use harness::{Case, Harness, Step, Steps, Work};
pub use inputs::{Inputs, NetworkInputs};
pub use probe::probes;
pub use project::{Platform, Project};
pub use server::{Options, serving};
