//! The simpler models that a network has to beat. They read the network's features, standardized, and give outputs like its own.

mod lbfgs;
mod linear;
mod trees;

use emberling_data::features::{FeaturePlan, standardize};
use emberling_data::metrics::constant_outputs;
use emberling_data::{Examples, Targets, Train, Validation};

pub use crate::boosting::Error;
use crate::{Run, sample};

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
            (Self::Constant, Targets::Numbers(_) | Targets::Several(_)) => "the mean",
            (Self::Constant, _) => "the majority class",
            (Self::Linear, Targets::Numbers(_) | Targets::Several(_)) => "ridge regression",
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

/// A run's rows as the simpler models read them.
pub(crate) struct BaselineRows {
    pub train: Train<Examples>,
    pub validation: Validation<Examples>,
    pub test: Vec<f32>,
}

impl BaselineRows {
    /// A student's pieces would make a linear model another kind of model, so this plan has none.
    pub fn plan(run: &Run) -> crate::Result<FeaturePlan> {
        let Run { source, prepared, .. } = run;
        Ok(match prepared.distillation {
            Some(_) => FeaturePlan::fit(&source.table, &prepared.recipe(source).inputs, &prepared.train_rows)?,
            None => prepared.plan.clone(),
        })
    }

    /// At most `most` of the training rows and a quarter as many validation rows, or else all.
    pub fn new(run: &Run, plan: FeaturePlan, most: Option<usize>) -> crate::Result<Self> {
        let Run { source, prepared, test, .. } = run;
        let (train, validation) = (prepared.train_rows.clone(), prepared.validation_rows.clone());
        let shown = match most {
            Some(most) => [sample::rows(&train, most), sample::rows(&validation, most / 4)],
            None => [(*train).clone(), (*validation).clone()],
        };
        let test = standardize(&plan.plan()?, source.table_of(&test.rows).0, &test.rows)?.values;
        let prepared = source.prepare_with(plan, train, validation, &shown)?;
        Ok(Self { train: prepared.train, validation: prepared.validation, test })
    }
}

/// Each target as a number, a class as its index.
pub(crate) fn as_numbers(targets: &Targets) -> Vec<f64> {
    match targets {
        Targets::Binary(labels) | Targets::Classes { labels, .. } => labels.iter().copied().map(f64::from).collect(),
        _ => targets.numbers().iter().copied().map(f64::from).collect(),
    }
}
