//! The logic of Emberling firmware: messages, the server loop and model slots. It needs no allocator and cannot panic.
//!
//! A board hands its hardware to a [`Server`] and polls it, with any other work in between:
//!
//! ```
//! use embedded_hal::digital::OutputPin;
//! use embedded_io::{Read, ReadReady, Write};
//! use emberling::{Error, Value};
//! use emberling_device::{Config, Flash, NoLearner, Parts, Server};
//!
//! fn run(serial: impl Read + ReadReady + Write, alert: impl OutputPin, model: &[u8]) -> Result<(), Error> {
//!     let memory = &mut [0; 4096];
//!     let parts = Parts { serial, alert, flash: Flash::none(), memory, learner: NoLearner };
//!     let mut server = Server::new(parts, Config::new(model))?;
//!     loop {
//!         while let Ok(true) = server.poll() {}
//!         server.score(&[Value::Number(81.5)])?;
//!     }
//! }
//! ```
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `defmt` | A log that a host reads over the link. It installs the defmt global logger |
//! | `std` | Model slots in a file, and a log as text |
//! | `sim` | The simulated board, for tests |

#![no_std]
#![deny(missing_docs)]

#[cfg(any(feature = "std", test))]
extern crate std;

mod board;
mod drift;
mod flash;
pub mod learn;
mod learner;
pub mod link;
mod log;
mod memory;
mod server;
mod service;
#[cfg(feature = "sim")]
pub mod sim;
mod update;

pub use board::{Clock, Config, NoPin, Parts};
pub use drift::Drift;
#[cfg(feature = "std")]
pub use flash::FileFlash;
pub use flash::{Flash, RamFlash, Region};
pub use learner::{Context, Learner, NoLearner};
pub use link::Refusal;
pub use memory::{RecordBuffer, memory_bytes};
pub use server::Server;
