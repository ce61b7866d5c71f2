//! Samples of rows that are random, but the same on every run.

use emberling_data::{Examples, Rows};
use emberling_statistics::sample;

/// At most `most` of the main table's `rows`, in random order.
pub fn rows(rows: &[u32], most: usize) -> Rows {
    Rows::new(sample::rows(rows, 1, most))
}

/// At most `most` examples, in random order.
pub fn examples(all: &Examples, most: usize) -> Examples {
    let targets = all.targets.select(&sample::indices(all.rows(), most));
    Examples { width: all.width, features: sample::rows(&all.features, all.width, most), targets }
}
