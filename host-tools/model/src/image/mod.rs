//! Images on the host: laying them out, planning their memory, and holding their bytes.

mod bytes;
mod filters;
mod footprint;
mod memory;
mod pack;
mod program;

pub use bytes::{ImageBytes, product_number, product_of};
pub use filters::FilterTensors;
pub use footprint::Footprint;
pub use pack::{Body, IntegerTensors, Packer};
pub(crate) use program::{Program, Step, Tensor};
