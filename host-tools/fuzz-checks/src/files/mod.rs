//! The targets that read users' files.

mod arrays;
mod idx;
mod onnx;
mod protobuf;
mod recipe;
mod streaming;
mod text;
mod tflite;

pub use arrays::ARRAYS;
pub use idx::IDX;
pub use onnx::ONNX;
pub use recipe::RECIPE;
pub use text::TEXT;
pub use tflite::TFLITE;
