//! Learning on the device, guarded against bad updates.
//!
//! [`Learning`] keeps labelled rows in a replay buffer, and holds some back. In *rounds* it trains a candidate in RAM,
//! checks it on the held-back rows, saves its best weights to flash, and stops early. Those weights replace the serving
//! model only if they pass the [`Gate`](emberling::learn::Gate). The server scores with the serving model all along.
//!
//! ```
//! use emberling::{Value, learn::Label};
//! use emberling_device::Context;
//! use emberling_device::learn::{Error, Learning, Progress};
//!
//! // Called through `Server::with_learner`, in the firmware's loop.
//! fn turn(learning: &mut Learning<&mut [u8]>, context: &mut Context, feedback: Option<(f32, bool)>) -> Result<bool, Error> {
//!     if let Some((celsius, too_warm)) = feedback {
//!         learning.teach(context, &[Value::Number(celsius)], Label::Class(too_warm.into()))?;
//!     }
//!     Ok(learning.step(context)? != Progress::Idle)
//! }
//! ```

mod command;
mod config;
mod error;
mod learning;
mod replay;
mod round;
mod session;
mod store;

pub use command::{Command, Status};
pub use config::LearningConfig;
pub use error::Error;
pub use learning::Learning;
pub use round::Report;
pub use session::{Part, Progress};
