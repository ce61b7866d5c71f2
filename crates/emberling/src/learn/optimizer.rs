//! SGD, momentum and Adam, with PyTorch's definitions.

use serde::{Deserialize, Serialize};

use super::Error;
use super::root::square_root;

const ADAM_BETAS: [f32; 2] = [0.9, 0.999];
/// One minus each beta, which f32 would round badly.
const ADAM_GAINS: [f32; 2] = [0.1, 0.001];
const ADAM_EPSILON: f32 = 1e-8;

/// How a gradient changes the weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Optimizer {
    /// Plain SGD.
    Sgd,
    /// SGD with this momentum, such as 0.9.
    Momentum(f32),
    /// Adam, with betas 0.9 and 0.999 and epsilon 1e-8.
    Adam,
}

/// How to descend.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The rule.
    pub optimizer: Optimizer,
    /// The learning rate.
    pub rate: f32,
    /// This times each parameter is added to its gradient.
    pub weight_decay: f32,
    /// How many rows' gradients are averaged for one update.
    pub batch: u16,
}

impl Settings {
    /// Plain SGD on one row at a time. It alone needs no RAM for a gradient.
    pub const fn sgd(rate: f32) -> Self {
        Self { optimizer: Optimizer::Sgd, rate, weight_decay: 0.0, batch: 1 }
    }

    /// Adam on one row at a time.
    pub const fn adam(rate: f32) -> Self {
        Self { optimizer: Optimizer::Adam, ..Self::sgd(rate) }
    }

    /// Refuses settings that are out of range.
    ///
    /// # Errors
    ///
    /// [`Error::Settings`], whose message gives the ranges.
    pub fn check(&self) -> Result<(), Error> {
        let momentum = if let Optimizer::Momentum(momentum) = self.optimizer { momentum } else { 0.0 };
        let is_valid = self.rate > 0.0
            && self.batch > 0
            && (0.0..=0.999).contains(&momentum)
            && (0.0..=1.0).contains(&self.weight_decay)
            && self.rate * self.weight_decay <= 1.0;
        if is_valid { Ok(()) } else { Err(Error::Settings) }
    }

    /// How many numbers are kept beside each parameter: its gradient, and its moments.
    pub(super) const fn companions(&self) -> usize {
        match self.optimizer {
            Optimizer::Sgd if self.batch == 1 => 0,
            Optimizer::Sgd => 1,
            Optimizer::Momentum(_) => 2,
            Optimizer::Adam => 3,
        }
    }

    /// Applies and clears the gradients of `rows` rows, which `companions` starts with. `corrections` are Adam's, and
    /// start at zero.
    #[inline(never)]
    pub(super) fn update(
        &self,
        parameters: &mut [f32],
        companions: &mut [f32],
        corrections: &mut [f32; 2],
        rows: f32,
    ) -> Option<()> {
        let (gradients, moments) = companions.split_at_mut_checked(parameters.len())?;
        let (rate, share, decay) = (self.rate, 1.0 / rows, self.weight_decay);
        let take = move |sum: &mut f32, parameter: f32| core::mem::take(sum) * share + decay * parameter;
        match self.optimizer {
            Optimizer::Sgd => {
                for (parameter, sum) in parameters.iter_mut().zip(gradients) {
                    *parameter -= rate * take(sum, *parameter);
                }
            }
            Optimizer::Momentum(momentum) => {
                for ((parameter, sum), velocity) in parameters.iter_mut().zip(gradients).zip(moments) {
                    *velocity = momentum * *velocity + take(sum, *parameter);
                    *parameter -= rate * *velocity;
                }
            }
            Optimizer::Adam => {
                // The moments are kept without their gains, and the corrections are what a constant 1 would have added
                // up to. That moves three multiplications and a division out of the loop.
                corrections.iter_mut().zip(ADAM_GAINS).for_each(|(sum, gain)| *sum += 1.0 - gain * *sum);
                let root = square_root(corrections[1]);
                let (rate, epsilon) = (rate * root / corrections[0], ADAM_EPSILON * root);
                let moments = moments.as_chunks_mut().0;
                let done = cfg_select! {
                    all(target_arch = "arm", target_abi = "eabihf") => super::vfp::adam_in_fours(
                        parameters,
                        gradients,
                        moments,
                        &[share, decay, rate, epsilon],
                        &[ADAM_BETAS, [0.0; 2], [0.0; 2]],
                    ),
                    _ => { 0 }
                };
                for ((parameter, sum), [first, second]) in parameters.iter_mut().zip(gradients).zip(moments).skip(done)
                {
                    let gradient = take(sum, *parameter);
                    *first = ADAM_BETAS[0] * *first + gradient;
                    *second = ADAM_BETAS[1] * *second + gradient * gradient;
                    *parameter -= rate * *first / (square_root(*second) + epsilon);
                }
            }
        }
        Some(())
    }
}
