//! Backpropagation in a fixed buffer.
//!
//! ```
//! use emberling::learn::{Label, Loss, Settings, Shape, Trainer, Training};
//!
//! const TRAINING: Training = Training {
//!     shape: Shape::new(&[2, 8, 1]).unwrap(),
//!     loss: Loss::Squared,
//!     settings: Settings::sgd(0.05),
//! };
//! let mut buffer = [0; TRAINING.ram_bytes()];
//! let mut trainer = Trainer::new(&TRAINING, &mut buffer)?;
//! trainer.randomize(7);
//! for step in 0..2_000 {
//!     let (a, b) = ((step % 7) as f32 / 7.0, (step % 5) as f32 / 5.0);
//!     trainer.step(&[a, b], Label::Number(a - b))?;
//! }
//! assert!((trainer.outputs(&[0.6, 0.2])?[0] - 0.4).abs() < 0.05);
//! # Ok::<(), emberling::learn::Error>(())
//! ```
//!
//! This module is the arithmetic, and every core gives the same bits. `emberling_device::learn` adds what a product needs
//! around it: a replay buffer, early stopping, and weights in flash that only a better model replaces.

mod backward;
mod balance;
mod error;
mod gate;
mod loss;
mod optimizer;
mod overlay;
mod random;
mod root;
mod shape;
mod tail;
mod trainer;
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
mod vfp;

pub use balance::Balance;
pub use error::Error;
pub use gate::{Gate, Paired};
pub use loss::{Label, Loss};
pub use optimizer::{Optimizer, Settings};
pub use overlay::Overlay;
pub use random::Shuffle;
pub use shape::Shape;
pub use tail::{Layers, Tail};
pub use trainer::{Trainer, Training};
