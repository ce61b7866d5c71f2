//! The arithmetic behind the fused operations, on plain row-major slices.
//!
//! The order of every sum follows from the shapes alone, never from the number of threads or the width of a vector.

pub(crate) mod activation;
mod block;
mod lanes;
pub(crate) mod loss;
pub(crate) mod norm;
pub(crate) mod product;
pub(crate) mod rows;
mod subnormals;
pub(crate) mod team;
pub(crate) mod update;
