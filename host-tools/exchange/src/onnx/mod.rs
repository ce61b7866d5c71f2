//! The ONNX format.

mod proto;
mod read;
mod write;

pub use read::read_onnx;
pub use write::{Exportable, is_exported};
