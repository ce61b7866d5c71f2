//! The simpler models that a network has to beat. They read the network's features and give outputs like its own.

mod lbfgs;
mod linear;
mod trees;

use emberling_data::metrics::constant_outputs;
use emberling_data::{Examples, Targets, Train, Validation};

pub use forust_ml::errors::ForustError as Error;

/// A kind of simpler model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    /// The majority class, or the mean.
    Constant,
    /// Ridge or logistic regression.
    Linear,
    /// Gradient-boosted trees.
    BoostedTrees,
}

impl Baseline {
    /// From the simplest on.
    pub const ALL: [Self; 3] = [Self::Constant, Self::Linear, Self::BoostedTrees];

    /// Its JSON key.
    pub fn key(self) -> &'static str {
        match self {
            Self::Constant => "baseline",
            Self::Linear => "linear",
            Self::BoostedTrees => "boosted_trees",
        }
    }

    /// What people call it, for such targets.
    pub fn title(self, targets: &Targets) -> &'static str {
        match (self, targets) {
            (Self::Constant, Targets::Numbers(_)) => "the mean",
            (Self::Constant, _) => "the majority class",
            (Self::Linear, Targets::Numbers(_)) => "ridge regression",
            (Self::Linear, _) => "logistic regression",
            (Self::BoostedTrees, _) => "boosted trees",
        }
    }

    /// Fits the model and gives its logits, or its standardized numbers, for the rows of `features`.
    ///
    /// The validation rows choose the penalty, or the depth and number of trees. The result depends on the arguments
    /// alone, not on the number of threads.
    pub fn outputs(
        self,
        train: &Train<Examples>,
        validation: &Validation<Examples>,
        features: &[f32],
        seed: u64,
    ) -> Result<Vec<f32>, Error> {
        match self {
            Self::Constant => Ok(constant_outputs(&train.targets).repeat(features.len() / train.width)),
            Self::Linear => Ok(linear::outputs(train, validation, features)),
            Self::BoostedTrees => trees::outputs(train, validation, features, seed),
        }
    }
}

/// Each target as a number, a class as its index.
pub(crate) fn as_numbers(targets: &Targets) -> Vec<f64> {
    match targets {
        Targets::Binary(labels) | Targets::Classes { labels, .. } => labels.iter().copied().map(f64::from).collect(),
        Targets::Numbers(values) => values.iter().copied().map(f64::from).collect(),
    }
}
