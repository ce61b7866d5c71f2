//! Talks to simulated, emulated and real boards.
//!
//! ```
//! use emberling::Value;
//! use emberling_deploy::{Device, SigningKey, next_counter};
//! use emberling_firmware::{Board, Options};
//! use emberling_model::Model;
//!
//! let model = Model::load("../../crates/emberling/examples/alarm.emb")?.image_for(None, Board::Sim.layout())?;
//! let key = SigningKey::generate();
//! let options = Options { public_key: Some(key.public()), ..Options::default() };
//! let mut device = Device::start(Board::Sim, &model.image(), &options)?;
//! assert_eq!(device.score(&[Value::Number(45.0), Value::Name("open")])?.answer.class, Some(1));
//!
//! let update = key.sign(&model, next_counter(device.info().counter));
//! device.push(update.bytes(), |_sent| {})?;
//! assert!(device.push(update.bytes(), |_sent| {}).is_err(), "a replay is refused");
//! # Ok::<(), emberling_deploy::Error>(())
//! ```

mod device;
mod drift;
mod error;
mod identity;
mod key;
pub mod learn;
mod log;
mod pace;
mod schema;
mod scoring;
mod session;
mod transport;
mod update;
mod verify;

pub use device::Device;
pub use drift::{Comparison, DRIFT_ROWS, compare_drift};
pub use error::Error;
pub use identity::ReadBack;
pub use key::{SigningKey, dated, is_ahead_of_clock, next_counter};
pub use log::Log;
pub use scoring::{Encoded, Scored};
pub use transport::{Port, Simulated, Timing, Transport};
pub use verify::{Difference, Stage, Verification};
