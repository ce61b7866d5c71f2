//! How much of the target a division of the rows explains: the analysis of variance.

use super::{Vectors, saving};
use crate::Targets;

/// The standard errors by which a gain must beat chance. Many columns are tried.
const CERTAINTY: f64 = 6.0;

/// Answers each row with the mean target of its level.
pub(crate) struct Means(Vectors);

impl Means {
    pub fn new(targets: &Targets) -> Self {
        Self(Vectors::new(targets))
    }

    /// The share of the target's variance that the `finer` levels explain beyond the `coarser`, or 0 if chance could
    /// account for it. Each has one level for each row.
    pub fn gain(&self, coarser: &[u32], finer: &[u32]) -> f64 {
        let ((before, few), (after, many), rows) = (self.noise(coarser), self.noise(finer), finer.len() as f64);
        let chance = after * (2.0 * (many - few).max(1.0)).sqrt() / (rows - many);
        if before - after > CERTAINTY * chance { (before - after) * rows / self.0.variation() } else { 0.0 }
    }

    /// The variance within `levels`, and their number.
    fn noise(&self, levels: &[u32]) -> (f64, f64) {
        let mut rows = Vec::from_iter(0..levels.len());
        rows.sort_by_key(|&row| levels[row]);
        let (mut error, mut count) = (self.0.squares(), 0.0);
        for rows in rows.chunk_by(|&a, &b| levels[a] == levels[b]) {
            error -= saving(&self.0.sum(rows.iter().copied()), rows.len());
            count += 1.0;
        }
        (error.max(0.0) / (levels.len() as f64 - count), count)
    }
}
