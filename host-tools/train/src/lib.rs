//! Trains networks with Burn: one model and one loop, on the CPU or a GPU.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use emberling_data::settings::{NetworkSettings, TrainingSettings};
//! use emberling_data::{Examples, Targets, Train, Validation};
//! use emberling_train::{Backend, BackendChoice, Job};
//!
//! let doubling = |x: &[f32]| Examples {
//!     width: 1,
//!     features: x.to_vec(),
//!     targets: Targets::Numbers(x.iter().map(|x| 2.0 * x).collect()),
//! };
//! let (train, validation) = (Train::new(doubling(&[-1.0, 0.0, 1.0])), Validation::new(doubling(&[-0.5, 0.5])));
//! let network: NetworkSettings = serde_json::from_str(r#"{ "hidden": [] }"#)?;
//! let training: TrainingSettings = serde_json::from_str(r#"{ "rate": 0.1, "epochs": 200 }"#)?;
//!
//! let job = Job::new(&train, &validation, &network, &training, 0);
//! let trained = emberling_train::train(&Backend::select(BackendChoice::Cpu)?, &job, &mut |_| ControlFlow::Continue(()))?;
//! assert!((trained.network.evaluate(&[3.0])[0] - 6.0).abs() < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod batches;
mod cpu;
mod dropout;
mod epochs;
mod error;
#[cfg(feature = "gpu")]
mod gpu;
mod initial;
mod job;
mod learner;
mod model;
mod ops;
mod optimizer;
mod readback;
mod reference;
mod rounding;
mod schedule;
mod validation;

pub use backend::{Backend, BackendChoice};
pub use epochs::{Progress, Stop, Trained, train};
pub use error::Error;
pub use initial::first_network;
pub use job::Job;
pub use learner::{Step, trace};
pub use reference::{reference_gradients, reference_outputs};
