//! Checkpoints, and their export as device images.

mod calibration;
mod checkpoint;
mod error;
mod export;
mod file;
mod hazards;
mod image_bytes;
mod model;
mod network;
mod pack;
mod pairing;
mod quantize;
mod worst_case;

pub use calibration::{Calibration, Spread};
pub use checkpoint::{Checkpoint, Origin, Provenance, Quality};
pub use emberling::{Expected, Layout, Precision};
pub use error::{Error, Result};
pub use export::Export;
pub use file::write_atomically;
pub use hazards::{Hazard, dense_model, hazards};
pub use image_bytes::ImageBytes;
pub use model::Model;
pub use network::{BatchNorm, Layer, Network};
pub use quantize::round_weights;
pub use worst_case::{Unit, WorstCase};
