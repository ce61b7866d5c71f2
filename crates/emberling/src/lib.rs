//! Scores raw records with a neural network, in fixed buffers and without `std`.

#![no_std]
#![deny(missing_docs)]

mod error;
mod head;
mod names;
pub mod plan;
mod record;
pub mod stopping;

pub use error::Error;
pub use head::Head;
pub use names::Names;
pub use plan::Plan;
pub use record::{Flags, Value};
