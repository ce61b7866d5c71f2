//! The calibration curve: stated probabilities against what happened.

use emberling::Head;

use crate::Targets;

const MOST_BINS: usize = 10;
const FEWEST_ROWS_IN_A_BIN: usize = 10;

/// Rows with similar probabilities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CalibrationBin {
    /// Their mean probability.
    pub stated: f64,
    /// The share for which it came true.
    pub observed: f64,
    /// How many they are.
    pub rows: usize,
}

/// Up to ten bins of about equally many rows: for the chance of class 1 among two classes, and for the chance that
/// the prediction is right among more. Empty for numbers.
pub fn calibration_curve(head: Head, outputs: &[f32], truth: &Targets) -> Vec<CalibrationBin> {
    let outcome = |(logits, &label): (&[f32], &u32)| {
        let claimed = if matches!(head, Head::Binary { .. }) { 1 } else { head.class(logits)? };
        Some((head.probability(logits).filter(|chance| chance.is_finite())?, claimed == label as usize))
    };
    let labels = truth.labels().unwrap_or_default();
    let mut rows: Vec<(f32, bool)> = outputs.chunks_exact(truth.outputs()).zip(labels).filter_map(outcome).collect();
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let size = rows.len().div_ceil((rows.len() / FEWEST_ROWS_IN_A_BIN).clamp(1, MOST_BINS));
    let mut bins = Vec::new();
    let mut rest = &rows[..];
    while !rest.is_empty() {
        // Equal probabilities share a bin, or their order would decide the curve.
        let highest = rest[size.min(rest.len()) - 1].0;
        let (bin, later) = rest.split_at(rest.partition_point(|row| row.0 <= highest));
        bins.push(CalibrationBin {
            stated: bin.iter().map(|row| f64::from(row.0)).sum::<f64>() / bin.len() as f64,
            observed: super::share(bin.iter().filter(|row| row.1).count(), bin.len()),
            rows: bin.len(),
        });
        rest = later;
    }
    bins
}
