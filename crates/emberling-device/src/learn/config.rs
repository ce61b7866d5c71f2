//! What to learn and for how long, and the memory that this takes.

use emberling::Image;
use emberling::learn::{Balance, Gate, Layers, Overlay, Settings, Tail, Training};
use serde::{Deserialize, Serialize};

use super::Error;
use super::replay::Ring;

/// What to learn, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearningConfig {
    /// The layers that learn. Those before them stay frozen in flash.
    pub layers: Layers,
    /// The optimizer and its first rate.
    pub settings: Settings,
    /// Whether candidates start from random weights until one is kept. Otherwise they start from the serving model's.
    pub from_scratch: bool,
    /// Decides the random weights and the order of the rows.
    pub seed: u32,
    /// The replay buffer keeps this many of the newest training rows.
    pub training_rows: u32,
    /// And this many of the newest held-back rows: at least [`Gate::LEAST_ROWS`].
    pub held_back_rows: u32,
    /// A round starts once this many rows have come since the last one started.
    pub round_rows: u32,
    /// The training steps between two checks on the held-back rows. Frequent checks pick lucky weights, and cost saves.
    pub check_steps: u32,
    /// A round ends after this many checks in a row without a new best loss. The rate is halved on the way.
    pub patience: u16,
    /// Or after this many checks in all.
    pub most_checks: u16,
}

impl LearningConfig {
    /// The head, by plain SGD, with room for 256 rows.
    pub const DEFAULT: Self = Self {
        layers: Layers::HEAD,
        settings: Settings::sgd(0.003),
        from_scratch: false,
        seed: 0,
        training_rows: 192,
        held_back_rows: 64,
        round_rows: 50,
        check_steps: 2_000,
        patience: 4,
        most_checks: 100,
    };

    /// Exactly the memory that [`Learning`](super::Learning) needs for this config on `image`, at any alignment and on
    /// any core.
    pub fn ram_bytes(&self, image: &Image) -> Result<usize, Error> {
        Ok(self.sizes(&Tail::new(image, self.layers)?).into_iter().fold(0, usize::saturating_add))
    }

    /// The flash for its two overlays, with pages of `page_bytes`.
    pub fn flash_bytes(&self, image: &Image, page_bytes: usize) -> Result<usize, Error> {
        let overlay = Overlay::bytes_for(&Tail::new(image, self.layers)?);
        Ok(overlay.checked_next_multiple_of(page_bytes).unwrap_or(usize::MAX).saturating_mul(2))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.settings.check()?;
        let counts =
            [self.training_rows, self.round_rows, self.check_steps, self.patience.into(), self.most_checks.into()];
        if self.held_back_rows < Gate::LEAST_ROWS || counts.contains(&0) { Err(Error::Config) } else { Ok(()) }
    }

    pub(super) fn training(&self, tail: &Tail) -> Training {
        Training { shape: tail.shape(), loss: tail.loss(), settings: self.settings }
    }

    /// The parts of [`Workspace`], in bytes.
    fn sizes(&self, tail: &Tail) -> [usize; 4] {
        let outputs = tail.shape().outputs();
        [
            input_bytes(tail).saturating_add(self.training(tail).ram_bytes()),
            4 * (2 * outputs + Balance::words(outputs)) + 3,
            Ring::training(self.training_rows, tail).bytes(),
            Ring::held_back(self.held_back_rows, tail).bytes(),
        ]
    }
}

/// The parts of a learner's memory.
pub(super) struct Workspace<'a> {
    /// One row of inputs, and then the trainer's buffer. Scoring works in the inputs and in the scratch memory at the
    /// start of that buffer, which keep nothing from call to call.
    pub network: &'a mut [u8],
    /// One row of outputs, for the length of a call.
    pub outputs: &'a mut [f32],
    /// The constant predictor's outputs.
    pub constant: &'a mut [f32],
    pub balance: &'a mut [f32],
    pub training_rows: &'a mut [u8],
    pub held_back_rows: &'a mut [u8],
}

impl<'a> Workspace<'a> {
    pub fn divide(mut memory: &'a mut [u8], config: &LearningConfig, tail: &Tail) -> Result<Self, Error> {
        let sizes = config.sizes(tail);
        let needed = sizes.into_iter().fold(0, usize::saturating_add).try_into().unwrap_or(u32::MAX);
        let too_small = Error::Ram { needed, given: memory.len() as u32 };
        let mut divide = || {
            let (network, width) = (memory.split_off_mut(..sizes[0])?, tail.shape().outputs());
            let mut numbers = as_numbers(memory.split_off_mut(..sizes[1])?);
            Some(Self {
                network,
                outputs: numbers.split_off_mut(..width)?,
                constant: numbers.split_off_mut(..width)?,
                balance: numbers,
                training_rows: memory.split_off_mut(..sizes[2])?,
                held_back_rows: memory.split_off_mut(..sizes[3])?,
            })
        };
        divide().ok_or(too_small)
    }
}

/// Divides [`Workspace::network`] into the row of inputs and the trainer's buffer.
pub(super) fn inputs_and_trainer<'a>(network: &'a mut [u8], tail: &Tail) -> (&'a mut [f32], &'a mut [u8]) {
    let (inputs, trainer) = network.split_at_mut_checked(input_bytes(tail)).unwrap_or_default();
    (as_numbers(inputs), trainer)
}

fn input_bytes(tail: &Tail) -> usize {
    4 * tail.shape().inputs() + 3
}

/// The aligned part of `memory`.
pub(super) fn as_numbers(memory: &mut [u8]) -> &mut [f32] {
    bytemuck::pod_align_to_mut(memory).1
}
