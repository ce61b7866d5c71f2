//! The boosted trees that a network is compared with.

use emberling_data::{Examples, Train, Validation};

use crate::boosting::{Boosting, Error};

const MOST_TREES: usize = 1_000;
/// From this many rows on, deep trees and a larger rate do as well as a search would, in a fraction of its time.
const MANY_ROWS: usize = 20_000;
/// Each tree of a wider table sees a sample of about this many features.
const FEATURES_IN_A_TREE: usize = 64;

pub fn outputs(
    train: &Train<Examples>,
    validation: &Validation<Examples>,
    features: &[f32],
    seed: u64,
) -> Result<Vec<f32>, Error> {
    let (depths, rate): (&[usize], f32) = if train.rows() < MANY_ROWS { (&[2, 4, 6], 0.1) } else { (&[6], 0.2) };
    // On few rows, most of the time would go into bins that hold a row or none.
    // On many features, it would go into searching the bins of each.
    let bins = (train.rows() / 4).clamp(32, if train.width > FEATURES_IN_A_TREE { 64 } else { 256 }) as u16;
    let feature_share = (FEATURES_IN_A_TREE as f64 / train.width as f64).min(1.0);
    Ok(Boosting { rate, bins, feature_share, leaf_weight: 1.0, seed }
        .search(train, validation, depths, MOST_TREES, 0.0)?
        .outputs(features))
}
