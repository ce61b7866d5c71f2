//! A loss and its gradient in one pass.

use emberling_data::metrics::loss::{Loss, of_row};

use super::negligible::flush;
use super::pool;

const BAND_ROWS: usize = 32;
const CYCLES_PER_OUTPUT: usize = 30;

/// The mean loss of the rows, and its gradient.
pub(crate) fn with_gradient(loss: Loss, outputs: &[f32], targets: &[f32], width: usize) -> (f32, Vec<f32>) {
    let rows = outputs.len() / width;
    let band = BAND_ROWS.max(rows / 16) * width;
    let (mut gradient, mut sums) = (vec![0.0; outputs.len()], vec![0.0; outputs.len().div_ceil(band)]);
    let bands = gradient.chunks_mut(band).zip(&mut sums).zip(outputs.chunks(band).zip(targets.chunks(band)));
    pool::for_each(
        pool::threads_for(outputs.len() * CYCLES_PER_OUTPUT),
        bands,
        |((gradient, sum), (outputs, targets))| {
            let each =
                gradient.chunks_exact_mut(width).zip(outputs.chunks_exact(width).zip(targets.chunks_exact(width)));
            *sum = each.map(|(gradient, (outputs, targets))| f64::from(of_row(loss, outputs, targets, gradient))).sum();
            gradient.iter_mut().for_each(|gradient| *gradient = flush(*gradient / rows as f32));
        },
    );
    ((sums.iter().sum::<f64>() / rows as f64) as f32, gradient)
}
