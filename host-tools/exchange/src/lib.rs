//! Reads networks from ONNX and safetensors files, and writes models as ONNX.
//!
//! ```
//! use emberling_exchange::{OutputActivation, read_onnx};
//!
//! let imported = read_onnx("tests/fixtures/sklearn_classes.onnx".as_ref())?;
//! assert_eq!(imported.network.widths(), [6, 8, 4, 3]);
//! assert_eq!(imported.output_activation, Some(OutputActivation::Softmax));
//! assert_eq!(imported.labels, ["fair", "good", "poor"]);
//! # Ok::<(), emberling_exchange::Error>(())
//! ```

mod element;
mod error;
mod file;
mod imported_model;
mod limits;
mod onnx;
mod state_dict;

pub use error::{Error, Result};
pub use imported_model::{ImportedModel, OutputActivation, Scaling};
pub use onnx::{Exportable, is_exported, read_onnx};
pub use state_dict::{Architecture, read_state_dict};
