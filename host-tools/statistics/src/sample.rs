//! Samples that are random, so that they follow no order or period of a table, but are the same on every run.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

/// At most `most` of the numbers below `count`, in random order.
pub fn indices(count: usize, most: usize) -> Vec<u32> {
    let drawn = rand::seq::index::sample(&mut ChaCha8Rng::seed_from_u64(0), count, most.min(count));
    drawn.into_iter().map(|index| index as u32).collect()
}

/// At most `most` rows of a row-major matrix with `width` columns: those that [`indices`] names.
pub fn rows<T: Copy>(values: &[T], width: usize, most: usize) -> Vec<T> {
    let drawn = indices(values.len().checked_div(width).unwrap_or(0), most);
    drawn.into_iter().flat_map(|row| &values[row as usize * width..][..width]).copied().collect()
}
