//! Means over folds, with standard errors that allow for the folds' shared rows.

use serde::Serialize;

/// A mean over folds and seeds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// Half the width of its 95% confidence interval.
    pub margin: f64,
}

impl Estimate {
    /// From two or more `scores`, which come from one or more rounds of cross-validation with `folds` folds.
    ///
    /// The folds' models share most of their training rows, and further seeds bring no new rows, so the plain standard
    /// error would be too small and would shrink to nothing with enough seeds. This is Nadeau and Bengio's correction,
    /// which adds the ratio of held-out to other rows.
    pub fn of(scores: &[f64], folds: usize) -> Self {
        let count = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / count;
        let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let standard_error = (variance * (1.0 / count + 1.0 / (folds as f64 - 1.0))).sqrt();
        Self { mean, standard_error, margin: standard_error * student(scores.len() - 1) }
    }

    /// Whether 0 lies outside the confidence interval.
    pub fn is_clear(&self) -> bool {
        self.mean.abs() > self.margin
    }
}

/// The 97.5th percentile of Student's t, to 0.5%.
fn student(degrees: usize) -> f64 {
    match degrees {
        0..=1 => 12.706,
        2 => 4.303,
        3 => 3.182,
        4 => 2.776,
        _ => 1.96 + 2.4 / degrees as f64 + 3.0 / (degrees as f64).powi(2),
    }
}
