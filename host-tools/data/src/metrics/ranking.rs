//! Rows of two classes in order of score, and everything that follows from that order alone.

use super::share;

/// What flagging the rows from the highest score down catches, at each distinct score.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// `(positives, negatives)` flagged so far, from `(0, 0)` to all rows. Tied rows enter together.
    steps: Vec<(usize, usize)>,
}

impl Ranking {
    /// Sorts the rows. A NaN score ranks last.
    pub fn new(scores: &[f32], labels: &[u32]) -> Self {
        let comparable = scores.iter().map(|score| score.max(f32::NEG_INFINITY));
        let mut rows: Vec<(f32, u32)> = comparable.zip(labels.iter().copied()).collect();
        rows.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let (mut positives, mut negatives) = (0, 0);
        let mut steps = vec![(0, 0)];
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let hits = tied.iter().filter(|row| row.1 == 1).count();
            positives += hits;
            negatives += tied.len() - hits;
            steps.push((positives, negatives));
        }
        Self { steps }
    }

    /// `(positives, negatives)` flagged at each distinct score, from `(0, 0)` to all rows.
    pub fn steps(&self) -> &[(usize, usize)] {
        &self.steps
    }

    /// How many rows are positive and negative.
    pub fn totals(&self) -> (usize, usize) {
        self.steps[self.steps.len() - 1]
    }

    /// The area under the ROC curve, where a tied pair earns half. NaN without both classes.
    pub fn roc_auc(&self) -> f64 {
        let (positives, negatives) = self.totals();
        let strip = |pair: &[(usize, usize)]| (pair[1].1 - pair[0].1) as f64 * (pair[1].0 + pair[0].0) as f64 / 2.0;
        self.steps.windows(2).map(strip).sum::<f64>() / (positives as f64 * negatives as f64)
    }

    /// The sum of each gain in recall times the precision there, uninterpolated.
    pub fn average_precision(&self) -> f64 {
        let positives = self.totals().0;
        let step =
            |pair: &[(usize, usize)]| share(pair[1].0 - pair[0].0, positives) * share(pair[1].0, pair[1].0 + pair[1].1);
        self.steps.windows(2).map(step).sum()
    }

    /// `(false positive rate, recall)` at each step.
    pub fn roc_curve(&self) -> Vec<(f64, f64)> {
        let (positives, negatives) = self.totals();
        self.steps.iter().map(|&(hits, misses)| (share(misses, negatives), share(hits, positives))).collect()
    }

    /// `(recall, precision)` at each step that flags a row.
    pub fn precision_recall_curve(&self) -> Vec<(f64, f64)> {
        let positives = self.totals().0;
        self.steps[1..].iter().map(|&(hits, misses)| (share(hits, positives), share(hits, hits + misses))).collect()
    }
}
