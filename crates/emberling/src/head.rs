//! What a network's outputs mean.

use serde::{Deserialize, Serialize};

use crate::exponential::exp;

/// Turns outputs of the network into an answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Head {
    /// Numbers with no stated meaning.
    Raw,
    /// One logit for two classes.
    Binary {
        /// Class 1 is predicted when the logit is above this.
        threshold: f32,
        /// The calibrated probability of class 1 is `sigmoid(slope * logit + offset)`.
        slope: f32,
        /// See `slope`.
        offset: f32,
    },
    /// One logit for each class.
    Classes {
        /// The calibrated probabilities are `softmax(slope * logits)`.
        slope: f32,
    },
    /// One standardized number.
    Regression {
        /// In the target's units the answer is `output * deviation + mean`.
        mean: f32,
        /// See `mean`.
        deviation: f32,
    },
}

impl Head {
    /// The predicted class. Among equal logits the first wins.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn class(self, logits: &[f32]) -> Option<usize> {
        let (mut best, mut highest) = (0, *logits.first()?);
        match self {
            Self::Binary { threshold, .. } => best = usize::from(highest > threshold),
            Self::Classes { .. } => {
                for (class, &logit) in logits.iter().enumerate() {
                    if logit > highest {
                        (best, highest) = (class, logit);
                    }
                }
            }
            Self::Raw | Self::Regression { .. } => return None,
        }
        Some(best)
    }

    /// The calibrated probability of `class`.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn probability_of(self, logits: &[f32], class: usize) -> Option<f32> {
        match self {
            Self::Binary { slope, offset, .. } if class < 2 => {
                let log_odds = slope * logits.first()? + offset;
                Some(1.0 / (1.0 + exp(if class == 1 { -log_odds } else { log_odds })))
            }
            Self::Classes { slope } => {
                let own = logits.get(class)?;
                Some(1.0 / logits.iter().map(|logit| exp(slope * (logit - own))).sum::<f32>())
            }
            _ => None,
        }
    }

    /// The calibrated probability of class 1 among two classes, and of the predicted class among more.
    pub fn probability(self, logits: &[f32]) -> Option<f32> {
        let class = if matches!(self, Self::Binary { .. }) { 1 } else { self.class(logits)? };
        self.probability_of(logits, class)
    }

    /// A regression's answer, in the target's units.
    pub fn value(self, outputs: &[f32]) -> Option<f32> {
        match self {
            Self::Regression { mean, deviation } => Some(outputs.first()? * deviation + mean),
            _ => None,
        }
    }
}
