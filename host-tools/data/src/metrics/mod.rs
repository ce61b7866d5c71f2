//! How good predictions are. The figures follow scikit-learn's definitions, and 0/0 counts as 0.

mod calibrate;
mod comparison;
mod confusion;
pub mod loss;
mod ranking;
mod reliability;

use emberling::Head;
use emberling_statistics::mean_and_variance;
use serde::Serialize;

pub use calibrate::calibrate;
pub use comparison::{Comparison, figure, title};
pub use confusion::{ClassFigures, Confusion};
pub use ranking::Ranking;
pub use reliability::{CalibrationBin, calibration_curve};

use crate::Targets;

/// The quality of predictions on some labelled rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Metrics {
    /// Two classes, where class 1 is the positive one.
    Binary {
        /// The share of rows that were right.
        accuracy: f64,
        /// The share of flagged rows that were positive.
        precision: f64,
        /// The share of positive rows that were flagged.
        recall: f64,
        /// The harmonic mean of precision and recall.
        f1: f64,
        /// The chance that a positive row outranks a negative one. NaN when the rows are all of one class.
        roc_auc: f64,
        /// The area under the precision-recall steps.
        average_precision: f64,
        /// The cross-entropy of the calibrated probabilities.
        log_loss: f64,
        /// The mean squared error of the calibrated probabilities.
        brier: f64,
        /// Rows by true and predicted class.
        confusion: Confusion,
    },
    /// More than two classes.
    Classes {
        /// The share of rows that were right.
        accuracy: f64,
        /// The mean F1 of the classes that occur or are predicted.
        macro_f1: f64,
        /// The cross-entropy of the calibrated probabilities.
        log_loss: f64,
        /// Each class against the rest.
        per_class: Vec<ClassFigures>,
        /// Rows by true and predicted class.
        confusion: Confusion,
    },
    /// Numbers, in the target's units.
    Regression {
        /// The root of the mean squared error.
        rmse: f64,
        /// The mean absolute error.
        mae: f64,
        /// The share of the variance that is explained.
        r2: f64,
    },
    /// Several numbers.
    Several {
        /// The mean share of their variances that is explained.
        r2: f64,
        /// Each target by itself.
        each: Vec<Metrics>,
    },
}

impl Metrics {
    /// Measures a network's `outputs`, row after row, against `truth`, whose numbers are in the target's units.
    ///
    /// The kind of `truth` decides the task. With a head of another kind, outputs count as they stand. Those
    /// of several targets must be [`in_units`] already.
    pub fn measure(head: Head, outputs: &[f32], truth: &Targets) -> Self {
        debug_assert_eq!(outputs.len(), truth.rows() * truth.outputs());
        match truth {
            Targets::Binary(labels) => match head {
                Head::Binary { threshold, slope, offset } => Self::binary(outputs, labels, threshold, slope, offset),
                _ => Self::binary(outputs, labels, 0.0, 1.0, 0.0),
            },
            Targets::Classes { labels, count } => {
                let slope = if let Head::Classes { slope } = head { slope } else { 1.0 };
                Self::classes(outputs.chunks_exact(*count), labels, *count, slope)
            }
            Targets::Numbers(values) => {
                Self::regression(outputs.iter().map(|&output| head.value(&[output]).unwrap_or(output)), values)
            }
            Targets::Several(_) => {
                Self::several(truth.each(outputs).iter().map(|(truth, own)| Self::measure(Head::Raw, own, truth)))
            }
        }
    }

    /// What always answering the majority class or the mean of `train` scores on `truth`.
    pub fn baseline(train: &Targets, truth: &Targets) -> Self {
        let answer = constant_outputs(train);
        match truth {
            Targets::Binary(labels) => Self::binary(&vec![answer[0]; labels.len()], labels, 0.0, 1.0, 0.0),
            Targets::Classes { labels, count } => Self::classes(std::iter::repeat(&answer[..]), labels, *count, 1.0),
            Targets::Numbers(values) => Self::regression(std::iter::repeat(answer[0]), values),
            Targets::Several(each) => {
                Self::several(each.iter().zip(answer).map(|(own, mean)| Self::regression(std::iter::repeat(mean), own)))
            }
        }
    }

    /// The metric that models are compared by: `roc_auc`, `accuracy`, `rmse`, or for several targets `r2`.
    pub fn main(&self) -> (&'static str, f64) {
        match *self {
            Self::Binary { roc_auc, .. } => ("roc_auc", roc_auc),
            Self::Classes { accuracy, .. } => ("accuracy", accuracy),
            Self::Regression { rmse, .. } => ("rmse", rmse),
            Self::Several { r2, .. } => ("r2", r2),
        }
    }

    /// The main metric, negated where less is better, so that more is always better.
    pub fn merit(&self) -> f64 {
        let (name, value) = self.main();
        if lower_is_better(name) { -value } else { value }
    }

    /// Every single figure, under its JSON key.
    pub fn named(&self) -> Vec<(&'static str, f64)> {
        match *self {
            Self::Binary { accuracy, precision, recall, f1, roc_auc, average_precision, log_loss, brier, .. } => vec![
                ("roc_auc", roc_auc),
                ("accuracy", accuracy),
                ("precision", precision),
                ("recall", recall),
                ("f1", f1),
                ("average_precision", average_precision),
                ("log_loss", log_loss),
                ("brier", brier),
            ],
            Self::Classes { accuracy, macro_f1, log_loss, .. } => {
                vec![("accuracy", accuracy), ("macro_f1", macro_f1), ("log_loss", log_loss)]
            }
            Self::Regression { rmse, mae, r2 } => vec![("rmse", rmse), ("mae", mae), ("r2", r2)],
            Self::Several { r2, .. } => vec![("r2", r2)],
        }
    }

    /// The figure with this JSON key, if the task has it.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.named().into_iter().find(|figure| figure.0 == name).map(|figure| figure.1)
    }

    /// Rows by true and predicted class, unless the targets are numbers.
    pub fn confusion(&self) -> Option<&Confusion> {
        match self {
            Self::Binary { confusion, .. } | Self::Classes { confusion, .. } => Some(confusion),
            Self::Regression { .. } | Self::Several { .. } => None,
        }
    }

    /// Those of each target.
    pub fn each(&self) -> &[Self] {
        if let Self::Several { each, .. } = self { each } else { std::slice::from_ref(self) }
    }

    /// For a terminal: the figures, beside those of `baseline` if there is one, and the confusion matrix.
    /// With several targets, `classes` names those.
    pub fn display<'a>(&'a self, baseline: Option<&'a Self>, classes: &'a [String]) -> Comparison<'a> {
        Comparison { model: self, baseline, classes }
    }

    fn binary(logits: &[f32], labels: &[u32], threshold: f32, slope: f32, offset: f32) -> Self {
        let head = Head::Binary { threshold, slope, offset };
        let confusion = Confusion::count(2, labels, logits.chunks(1).map(|logit| head.class(logit).unwrap_or(0)));
        let ClassFigures { precision, recall, f1, .. } = confusion.per_class()[1];
        let ranking = Ranking::new(logits, labels);
        let (mut log_loss, mut brier) = (0.0, 0.0);
        for (&logit, &label) in logits.iter().zip(labels) {
            let log_odds = f64::from(slope) * f64::from(logit) + f64::from(offset);
            let chance_of_truth = sigmoid(if label == 1 { log_odds } else { -log_odds });
            log_loss += surprise(chance_of_truth);
            brier += (1.0 - chance_of_truth).powi(2);
        }
        let rows = labels.len() as f64;
        Self::Binary {
            accuracy: confusion.accuracy(),
            precision,
            recall,
            f1,
            roc_auc: ranking.roc_auc(),
            average_precision: ranking.average_precision(),
            log_loss: log_loss / rows,
            brier: brier / rows,
            confusion,
        }
    }

    fn classes<'a>(rows: impl Iterator<Item = &'a [f32]> + Clone, labels: &[u32], count: usize, slope: f32) -> Self {
        let head = Head::Classes { slope };
        let confusion = Confusion::count(count, labels, rows.clone().map(|logits| head.class(logits).unwrap_or(0)));
        let losses = rows.zip(labels).map(|(logits, &label)| log_loss(head, logits, label));
        let log_loss = losses.sum::<f64>() / labels.len() as f64;
        Self::Classes {
            accuracy: confusion.accuracy(),
            macro_f1: confusion.macro_f1(),
            log_loss,
            per_class: confusion.per_class(),
            confusion,
        }
    }

    fn several(each: impl Iterator<Item = Self>) -> Self {
        let each = Vec::from_iter(each);
        Self::Several { r2: each.iter().filter_map(|own| own.get("r2")).sum::<f64>() / each.len() as f64, each }
    }

    fn regression(answers: impl Iterator<Item = f32>, truth: &[f32]) -> Self {
        let rows = truth.len() as f64;
        let (mut squared, mut absolute, spread) = (0.0, 0.0, rows * mean_and_variance(truth).1);
        for (answer, &actual) in answers.zip(truth) {
            let error = f64::from(answer) - f64::from(actual);
            squared += error * error;
            absolute += error.abs();
        }
        let r2 = if spread > 0.0 { 1.0 - squared / spread } else { f64::from(squared == 0.0) };
        Self::Regression { rmse: (squared / rows).sqrt(), mae: absolute / rows, r2 }
    }
}

/// The `outputs` of a model with several `heads`, each in its target's units. One head is left to [`Metrics::measure`].
pub fn in_units(heads: &[Head], mut outputs: Vec<f32>) -> Vec<f32> {
    if heads.len() > 1 && heads.iter().all(|head| matches!(head, Head::Regression { .. })) {
        let each = outputs.iter_mut().zip(heads.iter().cycle());
        each.for_each(|(output, head)| *output = head.value(&[*output]).unwrap_or(*output));
    }
    outputs
}

/// Whether the metric with this JSON key counts errors.
pub fn lower_is_better(name: &str) -> bool {
    matches!(name, "rmse" | "mae" | "log_loss" | "brier")
}

/// The one row of outputs that fits `targets` best: their log-odds, the logarithms of their shares, or their mean.
pub fn constant_outputs(targets: &Targets) -> Vec<f32> {
    // Half a row for each class keeps the logarithms finite.
    let log_shares = |labels: &[u32], classes: usize| -> Vec<f32> {
        let mut counts = vec![0.5_f64; classes];
        labels.iter().for_each(|&label| counts[label as usize] += 1.0);
        let total: f64 = counts.iter().sum();
        counts.iter().map(|count| (count / total).ln() as f32).collect()
    };
    match targets {
        Targets::Binary(labels) => {
            let shares = log_shares(labels, 2);
            vec![shares[1] - shares[0]]
        }
        Targets::Classes { labels, count } => log_shares(labels, *count),
        _ => targets.columns().iter().map(|values| mean_and_variance(values).0 as f32).collect(),
    }
}

/// The probability that has these log-odds.
pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The log loss of the probability that a device would give one row's `label`.
pub fn log_loss(head: Head, logits: &[f32], label: u32) -> f64 {
    surprise(head.probability_of(logits, label as usize).unwrap_or(0.0).into())
}

fn surprise(chance_of_truth: f64) -> f64 {
    -chance_of_truth.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln()
}

fn share(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}
