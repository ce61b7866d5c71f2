//! Rows counted by true and predicted class.

use serde::Serialize;

use super::share;

/// A confusion matrix, as `[true][predicted]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Confusion(Vec<Vec<usize>>);

/// How well one class is told from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ClassFigures {
    /// The share of its predictions that were right.
    pub precision: f64,
    /// The share of its rows that were found.
    pub recall: f64,
    /// The harmonic mean of the two.
    pub f1: f64,
    /// How many rows it has.
    pub support: usize,
}

impl Confusion {
    pub(super) fn count(classes: usize, labels: &[u32], predictions: impl Iterator<Item = usize>) -> Self {
        let mut counts = vec![vec![0; classes]; classes];
        for (&label, predicted) in labels.iter().zip(predictions) {
            counts[label as usize][predicted] += 1;
        }
        Self(counts)
    }

    /// The counts, as `[true][predicted]`.
    pub fn counts(&self) -> &[Vec<usize>] {
        &self.0
    }

    /// How many rows were predicted to be of `class`.
    pub fn predicted(&self, class: usize) -> usize {
        self.0.iter().map(|row| row[class]).sum()
    }

    /// Each class against the rest.
    pub fn per_class(&self) -> Vec<ClassFigures> {
        let figures = |(class, row): (usize, &Vec<usize>)| {
            let (right, support, predicted) = (row[class], row.iter().sum(), self.predicted(class));
            ClassFigures {
                precision: share(right, predicted),
                recall: share(right, support),
                f1: share(2 * right, support + predicted),
                support,
            }
        };
        self.0.iter().enumerate().map(figures).collect()
    }

    /// Every kind of mistake as `(true, predicted, rows)`, the commonest first.
    pub fn mistakes(&self) -> Vec<(usize, usize, usize)> {
        let mut mistakes = Vec::new();
        for (actual, row) in self.0.iter().enumerate() {
            let wrong = row.iter().enumerate().filter(|&(predicted, &rows)| predicted != actual && rows > 0);
            mistakes.extend(wrong.map(|(predicted, &rows)| (actual, predicted, rows)));
        }
        mistakes.sort_by_key(|mistake| std::cmp::Reverse(mistake.2));
        mistakes
    }

    pub(super) fn accuracy(&self) -> f64 {
        share(self.0.iter().enumerate().map(|(class, row)| row[class]).sum(), self.0.iter().flatten().sum())
    }

    pub(super) fn macro_f1(&self) -> f64 {
        let figures = self.per_class();
        let seen = (0..figures.len()).filter(|&class| figures[class].support + self.predicted(class) > 0).count();
        figures.iter().map(|class| class.f1).sum::<f64>() / seen.max(1) as f64
    }
}
