//! The arithmetic behind the fused operations, on plain row-major slices.
//!
//! The order of every sum follows from the shapes alone, never from the number of threads or the width of a vector.

pub(crate) mod activation;
mod block;
mod lanes;
pub(crate) mod loss;
mod negligible;
pub(crate) mod norm;
pub(crate) mod pool;
pub(crate) mod product;
pub(crate) mod rows;
pub(crate) mod update;
