//! What a network's outputs mean.

use serde::{Deserialize, Serialize};

/// Turns the outputs of the last layer into an answer.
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
    pub fn class(self, logits: &[f32]) -> Option<usize> {
        match self {
            Self::Binary { threshold, .. } => Some(usize::from(*logits.first()? > threshold)),
            Self::Classes { .. } => logits
                .iter()
                .enumerate()
                .reduce(|best, next| if next.1 > best.1 { next } else { best })
                .map(|best| best.0),
            Self::Raw | Self::Regression { .. } => None,
        }
    }

    /// The calibrated probability of `class`.
    pub fn probability_of(self, logits: &[f32], class: usize) -> Option<f32> {
        match self {
            Self::Binary { slope, offset, .. } if class < 2 => {
                let log_odds = slope * logits.first()? + offset;
                Some(1.0 / (1.0 + libm::expf(if class == 1 { -log_odds } else { log_odds })))
            }
            Self::Classes { slope } => {
                let own = logits.get(class)?;
                Some(1.0 / logits.iter().map(|logit| libm::expf(slope * (logit - own))).sum::<f32>())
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
