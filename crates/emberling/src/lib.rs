//! Scores raw records with a neural network, in fixed buffers and without `std`.

#![no_std]
#![deny(missing_docs)]

#[cfg(target_endian = "big")]
compile_error!("images are little-endian and are read in place");

mod error;
pub mod frame;
mod head;
pub mod image;
mod kernel;
mod layout;
pub mod learn;
mod names;
pub mod plan;
mod record;
mod scorer;
pub mod stopping;

pub use error::Error;
pub use head::Head;
pub use image::{Aligned, Expected, Image};
pub use layout::{Layout, Precision, Tiling};
pub use names::Names;
pub use plan::Plan;
pub use record::{Flags, Value};
pub use scorer::{Score, Scorer};
