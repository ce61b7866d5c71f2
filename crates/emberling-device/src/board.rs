//! What a board gives the server.

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, OutputPin};
use emberling::{Operators, Score};

use crate::flash::Flash;

/// The hardware.
pub struct Parts<'m, S, P, F, L> {
    /// The link to a host.
    pub serial: S,
    /// Set after every score, as [`Config::alert`] decides.
    pub alert: P,
    /// Room for updates.
    pub flash: Flash<F>,
    /// The link's buffers and the model's RAM: at least [`memory_bytes`](crate::memory_bytes), at any alignment.
    /// More lets several rows share a round trip, and lets updates have wider layers.
    pub memory: &'m mut [u8],
    /// [`NoLearner`](crate::NoLearner), unless the firmware learns.
    pub learner: L,
}

/// The choices that are made when the firmware is built.
#[derive(Clone, Copy)]
pub struct Config<'m> {
    /// The image that serves until an update is pushed, and after a reset.
    pub factory: &'m [u8],
    /// What the factory image and every update may use. Name fewer than all to leave the others out of the firmware.
    pub operators: &'static Operators,
    /// The Ed25519 key that updates must be signed with. Without one, none is accepted.
    pub public_key: Option<[u8; 32]>,
    /// Whether a host may read the model back.
    pub allow_pull: bool,
    /// Lets a host time the model.
    pub clock: Option<Clock>,
    /// Whether a score raises the alert pin.
    pub alert: fn(&Score) -> bool,
}

impl<'m> Config<'m> {
    /// All operators, no updates, no reading back, and an alert when a model with two classes predicts class 1.
    pub fn new(factory: &'m [u8]) -> Self {
        let alert = |score: &Score| score.logits().len() == 1 && score.class() == Some(1);
        Self { factory, operators: Operators::ALL, public_key: None, allow_pull: false, clock: None, alert }
    }
}

/// A free-running counter.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// Reads it. It counts up.
    pub now: fn() -> u32,
    /// Its highest value, after which it wraps to zero. One less than a power of two.
    pub mask: u32,
    /// Ticks in a second.
    pub hertz: u32,
}

/// For a board without an alert pin.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoPin;

impl ErrorType for NoPin {
    type Error = Infallible;
}

impl OutputPin for NoPin {
    fn set_low(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
