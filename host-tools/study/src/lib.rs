//! Runs a recipe from table to checkpoint, compares it with simpler models, and reports findings.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use emberling_data::{Recipe, Source};
//! use emberling_study::Start;
//! use emberling_table::{Table, datasets};
//! use emberling_train::{Backend, BackendChoice};
//!
//! let table = Table::from_csv("customers.csv", datasets::churn_look_alike(1_000, 0).as_bytes())?;
//! let source = Source::new(Recipe::for_table("customers.csv".as_ref(), "Churn"), table, None)?;
//! let start = Start::new(&source)?;
//! let backend = Backend::select(BackendChoice::Cpu)?;
//! let trained = emberling_train::train(&backend, &start.job(), &mut |_| ControlFlow::Continue(()))?;
//! let run = start.finish(trained)?;
//! assert!(run.metrics.merit() > run.baseline.merit());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod baselines;
mod boosting;
mod checkpoint;
pub mod cv;
mod derived;
mod distil;
mod error;
pub mod findings;
pub mod fit;
pub mod imported;
pub mod learn;
mod quality;
mod refit;
pub mod review;
mod run;
mod sample;
mod setup;
mod threshold;

pub use checkpoint::expected;
pub use derived::Pulled;
pub use error::{Error, Result};
pub use quality::image_outputs;
pub use refit::{Refit, RefitPlan, Refitted};
pub use run::{Run, Start};
pub use setup::Setup;
pub use threshold::threshold_of;
