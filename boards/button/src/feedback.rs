//! Scoring a temperature, and learning from two buttons.

use embedded_hal::digital::{InputPin, OutputPin};
use embedded_io::{Read, ReadReady, Write};
use embedded_storage::nor_flash::NorFlash;
use emberling::Value;
use emberling::learn::{Label, Layers, Settings};
use emberling_device::Server;
use emberling_device::learn::{Error, Learning, LearningConfig, Progress};

/// The network is tiny, so all of it learns. A round starts after every 20 presses, once 50 are held back.
pub const LEARNING: LearningConfig =
    LearningConfig { layers: Layers::All, settings: Settings::sgd(0.01), round_rows: 20, ..LearningConfig::DEFAULT };

/// One turn of the firmware's loop: it scores, which sets the alert pin, takes any feedback, and learns a little.
pub fn turn(
    server: &mut Server<impl Read + ReadReady + Write, impl OutputPin, impl NorFlash, Learning<&mut [u8]>>,
    celsius: f32,
    too_warm: Option<bool>,
) -> Result<Progress, Error> {
    let record = [Value::Number(celsius)];
    server.score(&record)?;
    server.with_learner(|learning, context| {
        if let Some(too_warm) = too_warm {
            learning.teach(context, &record, Label::Class(too_warm.into()))?;
        }
        learning.step(context)
    })
}

/// Two buttons that pull their pins low: one for yes, and one for no.
pub struct Buttons<P> {
    yes: P,
    no: P,
    /// How long both must have been up before a press counts. It outlasts any bouncing.
    rest_ticks: u32,
    last_down: u32,
}

impl<P: InputPin> Buttons<P> {
    /// For a clock of `hertz` that wraps at 2³².
    pub fn new(yes: P, no: P, hertz: u32) -> Self {
        Self { yes, no, rest_ticks: hertz / 20, last_down: 0 }
    }

    /// The answer, once for each press. Both buttons at once say nothing.
    pub fn press(&mut self, now: u32) -> Option<bool> {
        let (yes, no) = (self.yes.is_low().ok()?, self.no.is_low().ok()?);
        let rested = now.wrapping_sub(self.last_down) > self.rest_ticks;
        if yes || no {
            self.last_down = now;
        }
        (rested && yes != no).then_some(yes)
    }
}
