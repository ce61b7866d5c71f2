//! Scores raw records with a neural network, in fixed buffers and without `std`.
//!
//! A model is an [`Image`] that `emberling export` wrote. It is read where it lies, in flash. A [`Scorer`] turns a record
//! of raw values into the network's inputs, runs the network and calibrates the answer. Nothing here allocates or panics.
//!
//! ```
//! use emberling::{Aligned, Image, Scorer, Value};
//!
//! static MODEL: &Aligned<[u8]> = &Aligned(*include_bytes!("../examples/alarm.emb"));
//!
//! let image = Image::open(&MODEL.0)?;
//! let mut buffer = [0; 64];
//! assert!(image.ram_bytes() <= buffer.len());
//! let mut scorer = Scorer::new(&image, &mut buffer)?;
//!
//! let score = scorer.score(&[Value::Number(45.0), Value::Name("open")])?;
//! assert_eq!(score.class().and_then(|class| image.labels().get(class)), Some("yes"));
//! assert!(score.probability() > Some(0.9));
//! assert_eq!(scorer.score(&[Value::Missing, Value::Level(0)])?.flags().missing, Some(0));
//! # Ok::<(), emberling::Error>(())
//! ```
//!
//! Firmware that scores needs only the names at the top, and firmware that learns needs [`learn`] too. [`frame`],
//! [`image`], [`operator`] and [`plan`] describe the file itself, for tools that read or write one.

#![no_std]
#![deny(missing_docs)]
#![warn(clippy::missing_errors_doc)]

#[cfg(target_endian = "big")]
compile_error!("images are little-endian and are read in place");

mod error;
mod executor;
mod exponential;
mod fault;
pub mod frame;
mod head;
pub mod image;
mod kernel;
mod layout;
pub mod learn;
mod names;
mod node;
pub mod operator;
pub mod plan;
mod precision;
mod reader;
mod record;
mod scorer;
pub mod stopping;
mod tiling;
mod view;

pub use error::Error;
pub use head::Head;
pub use image::{Aligned, Expected, Image, OperatorSet, Operators};
pub use layout::Layout;
pub use names::Names;
pub use plan::Plan;
pub use precision::Precision;
pub use record::{Flags, Value};
pub use scorer::{BatchScorer, Score, Scorer};
