//! Checkpoints, and their export as device images.

mod network;

pub use network::{BatchNorm, Layer, Network};
