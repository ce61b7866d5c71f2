//! Reads networks from ONNX and safetensors files, and writes models as ONNX.
//!
//! ```
//! use emberling_exchange::{Ending, read_onnx};
//!
//! let foreign = read_onnx("tests/fixtures/sklearn_classes.onnx".as_ref())?;
//! assert_eq!(foreign.network.widths(), [6, 8, 4, 3]);
//! assert_eq!(foreign.ending, Some(Ending::Softmax));
//! assert_eq!(foreign.labels, ["fair", "good", "poor"]);
//! # Ok::<(), emberling_exchange::Error>(())
//! ```

mod element;
mod error;
mod file;
mod foreign;
mod limits;
mod onnx;
mod state_dict;

pub use error::{Error, Result};
pub use foreign::{Ending, Foreign, Scaling};
pub use onnx::{Exportable, is_exported, read_onnx};
pub use state_dict::{Architecture, read_state_dict};
