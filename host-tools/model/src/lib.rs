//! Checkpoints, and their export as device images.
//!
//! A [`Checkpoint`] keeps f32 weights and the statistics that quantization needs, so any precision can be exported for any
//! core without the data.
//!
//! ```
//! use emberling_model::{Layout, Model, Precision, WorstCase};
//!
//! let model = Model::load("../../crates/emberling/examples/alarm.emb")?;
//! let bytes = model.image_for(Precision::Int8, Layout::Dsp)?;
//! assert_eq!(bytes.image().target(), "alarm");
//! assert!(WorstCase::of(&bytes.image()).is_some_and(|cost| cost.record < 5_000));
//! # Ok::<(), emberling_model::Error>(())
//! ```

mod calibration;
mod checkpoint;
mod error;
mod export;
mod file;
mod graph;
mod image;
mod layer_errors;
mod limits;
mod model;
mod pairing;
mod quantize;
pub mod schema;
mod worst_case;

pub use calibration::{Calibration, Spread};
pub use checkpoint::{Checkpoint, NamedHead, Origin, Provenance, Quality};
pub use emberling::image::Activation;
pub use emberling::{Expected, Layout, Precision};
pub use error::{Error, Result};
pub use export::Export;
pub use graph::*;
pub use image::{Body, Footprint, ImageBytes, IntegerTensors, Packer, product_number, product_of};
pub use limits::MAX_WEIGHTS;
pub use model::Model;
pub use quantize::round_weights;
pub use worst_case::{Term, Turns, Unit, WorstCase};
