//! Images on the host: laying them out, planning their memory, and holding their bytes.

mod bytes;
mod footprint;
mod memory;
mod pack;

pub use bytes::{ImageBytes, product_number, product_of};
pub use footprint::Footprint;
pub use pack::{Body, IntegerTensors, Packer};
