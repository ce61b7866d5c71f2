//! Quick models that settle what a column's name cannot tell. Each takes some milliseconds, on a sample of rows.

mod forest;
mod means;

pub(crate) use forest::Forest;
pub use forest::Score;
pub(crate) use means::Means;

use crate::Targets;

/// Targets as vectors, so that squared error serves every task: a class is 1 in its own slot, and a number is itself in
/// the only slot.
struct Vectors {
    slots: usize,
    /// Each row's one slot that is not 0, and its value.
    rows: Vec<(usize, f64)>,
}

impl Vectors {
    fn new(targets: &Targets) -> Self {
        let rows: Vec<_> = match targets {
            Targets::Numbers(_) | Targets::Several(_) => {
                let values = targets.numbers();
                let mean = values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64;
                values.iter().map(|&value| (0, f64::from(value) - mean)).collect()
            }
            Targets::Binary(labels) | Targets::Classes { labels, .. } => {
                labels.iter().map(|&label| (label as usize, 1.0)).collect()
            }
        };
        Self { slots: rows.iter().map(|row| row.0 + 1).max().unwrap_or(1), rows }
    }

    fn sum(&self, rows: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let mut sum = vec![0.0; self.slots];
        rows.into_iter().for_each(|row| sum[self.rows[row].0] += self.rows[row].1);
        sum
    }

    /// The squared error of answering 0.
    fn squares(&self) -> f64 {
        self.rows.iter().map(|row| row.1 * row.1).sum()
    }

    /// The squared error of answering the mean.
    fn variation(&self) -> f64 {
        self.squares() - saving(&self.sum(0..self.rows.len()), self.rows.len())
    }
}

/// The squared error that is saved by answering the mean of so many `rows` with this `sum`, and not 0.
fn saving(sum: &[f64], rows: usize) -> f64 {
    sum.iter().map(|value| value * value).sum::<f64>() / rows.max(1) as f64
}
