//! The three losses, each on raw outputs.

use emberling_data::Targets;

/// A loss. Targets always have the outputs' shape: classes are one-hot rows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Loss {
    BinaryCrossEntropy { positive_weight: f32 },
    CrossEntropy,
    SquaredError,
}

/// Writes what `row` should give into `wanted`, which has one place for each output.
pub(crate) fn write_target(targets: &Targets, row: usize, wanted: &mut [f32]) {
    match targets {
        Targets::Binary(labels) => wanted[0] = labels[row] as f32,
        Targets::Numbers(values) => wanted[0] = values[row],
        Targets::Classes { labels, .. } => {
            wanted.fill(0.0);
            wanted[labels[row] as usize] = 1.0;
        }
    }
}
