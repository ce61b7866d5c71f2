//! What a user may say about a round of learning, and the defaults for the rest.

use emberling::learn::{Layers, Settings};
use emberling_device::learn::LearningConfig;

use super::Error;

/// The default weight decay is this over the number of rows: a prior that counts for less as the rows grow.
const PRIOR_ROWS: f32 = 5.0;
/// The most that the default takes off a weight in one update, as a share, whatever the rate.
const MOST_SHRINKING: f32 = 0.001;
const PATIENCE_FROM_SCRATCH: u16 = 12;

/// How to learn.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// By default the head, or as many as the device has learned before. From scratch, all.
    pub layers: Option<Layers>,
    /// Whether to start from random weights.
    pub from_scratch: bool,
    /// The optimizer, its rate and its batch. `weight_decay` replaces the one in here.
    pub settings: Settings,
    /// By default 5 over the number of rows, or 0 from scratch.
    pub weight_decay: Option<f32>,
    /// The most passes over the rows.
    pub epochs: u16,
    /// The epochs without a new best loss that end the round.
    pub patience: Option<u16>,
    /// Decides the held-back rows, the order of the others, and any random weights.
    pub seed: u32,
}

impl Options {
    /// The configuration for so many `rows`, but for the sizes of the replay buffer.
    pub(super) fn config(&self, rows: usize, learned_layers: u8) -> Result<LearningConfig, Error> {
        let (layers, patience, prior) = if self.from_scratch {
            (Layers::All, PATIENCE_FROM_SCRATCH, 0.0)
        } else {
            let prior = (PRIOR_ROWS / rows as f32).min(MOST_SHRINKING / self.settings.rate).min(1.0);
            (Layers::Last(learned_layers.max(1)), LearningConfig::DEFAULT.patience, prior)
        };
        let settings = Settings { weight_decay: self.weight_decay.unwrap_or(prior), ..self.settings };
        settings.check()?;
        Ok(LearningConfig {
            layers: self.layers.unwrap_or(layers),
            settings,
            from_scratch: self.from_scratch,
            seed: self.seed,
            patience: self.patience.unwrap_or(patience),
            most_checks: self.epochs,
            ..LearningConfig::DEFAULT
        })
    }
}
