//! Talks to simulated, emulated and real boards.
//!
//! ```
//! use emberling::Value;
//! use emberling_deploy::{Device, Error, SigningKey, next_counter};
//! use emberling_firmware::{Board, Options};
//! use emberling_model::ImageBytes;
//!
//! fn rehearse(old: &ImageBytes, new: &ImageBytes, record: &[Value]) -> Result<Option<f32>, Error> {
//!     let key = SigningKey::generate();
//!     let options = Options { public_key: Some(key.public()), ..Options::default() };
//!     let mut device = Device::start(Board::Sim, &old.image(), &options)?;
//!     let update = key.sign(new, next_counter(device.info().counter));
//!     device.push(update.bytes(), |_sent| {})?;
//!     Ok(device.score(record)?.answer.probability)
//! }
//! ```

mod device;
mod drift;
mod error;
mod key;
pub mod learn;
mod log;
mod pace;
mod scoring;
mod session;
mod transport;
mod update;
mod verify;

pub use device::Device;
pub use drift::{Comparison, DRIFT_ROWS, compare_drift};
pub use error::Error;
pub use key::{SigningKey, dated, next_counter};
pub use log::Log;
pub use scoring::Scored;
pub use session::Work;
pub use transport::{Port, Simulated, Timing, Transport};
pub use verify::{Difference, Stage, Verification};
