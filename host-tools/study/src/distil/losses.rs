//! Whether one model beats another on the validation rows by more than chance.

use emberling::Head;
use emberling_data::Targets;
use emberling_data::metrics::{Metrics, calibrate, loss};
use emberling_statistics::mean_and_variance;

/// Neighbouring rows of a log, or of one group, err together. So chance is judged by whole stretches of rows.
const STRETCHES: usize = 12;

/// Below this share of the log loss of always answering alike, models are not told apart. Rows that are all but surely right
/// would only reward more confidence.
const SETTLED_SHARE: f64 = 0.03;

/// The least loss on `truth` that still counts.
pub(super) fn least_loss(truth: &Targets) -> f64 {
    Metrics::baseline(truth, truth).get("log_loss").map_or(0.0, |loss| SETTLED_SHARE * loss.min(1.0))
}

/// A model's mean loss in each stretch of the validation rows, which stand in the table's order.
pub(super) struct Losses(Vec<f32>);

impl Losses {
    /// Many classes get the best temperature first, since the networks that are most often right are too sure of it.
    pub fn new(outputs: &[f32], truth: &Targets) -> Self {
        let (kind, width, stretches) = (loss::suiting(truth, 1.0), truth.outputs(), STRETCHES.min(truth.rows()));
        let slope = match calibrate(Head::Classes { slope: 1.0 }, outputs, truth) {
            Head::Classes { slope } => slope,
            _ => 1.0,
        };
        let (mut sums, mut wanted, mut gradient) = (vec![0.0; stretches], vec![0.0; width], vec![0.0; width]);
        for (row, outputs) in Vec::from_iter(outputs.iter().map(|output| slope * output)).chunks(width).enumerate() {
            loss::write_target(truth, row, &mut wanted);
            sums[row * stretches / truth.rows()] += loss::of_row(kind, outputs, &wanted, &mut gradient);
        }
        let least = least_loss(truth) as f32;
        Self(sums.into_iter().map(|sum| (sum * stretches as f32 / truth.rows() as f32).max(least)).collect())
    }

    /// By how much it exceeds `other`, plus so many standard errors of `doubt`. Below 0, it is the better one.
    pub fn excess(&self, other: &Self, doubt: f64) -> f64 {
        let differences = Vec::from_iter(self.0.iter().zip(&other.0).map(|(own, other)| own - other));
        let (mean, variance) = mean_and_variance(&differences);
        mean + doubt * (variance / (differences.len() - 1).max(1) as f64).sqrt()
    }
}
