//! The targets that read users' files.

mod idx;
mod onnx;
mod protobuf;
mod recipe;
mod streaming;
mod text;

pub use idx::IDX;
pub use onnx::ONNX;
pub use recipe::RECIPE;
pub use text::TEXT;
