//! The most that an imported file may ask for. Each is checked before the memory or the time is spent.

/// The size of a model file.
pub const FILE_MEGABYTES: u64 = 256;
/// The numbers in all tensors, stored or computed, and again in all layers.
pub const NUMBERS: usize = 1 << 25;
/// The fields of an ONNX file, each of which takes far more memory than its two bytes in the file.
pub const FIELDS: usize = 1_000_000;
/// The nodes of a graph.
pub const NODES: usize = 1_000;
/// The dimensions of a tensor.
pub const RANK: usize = 8;
/// The header of a safetensors file, which takes a few kilobytes for the deepest network.
pub const HEADER_BYTES: u64 = 1 << 20;
/// The multiplications spent on joining linear layers that have no ReLU between them.
pub const PRODUCTS: usize = 1 << 30;
