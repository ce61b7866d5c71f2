//! A loss and its gradient in one pass.

use super::negligible::flush;
use super::pool;
use crate::loss::Loss;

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

fn of_row(loss: Loss, outputs: &[f32], targets: &[f32], gradient: &mut [f32]) -> f32 {
    match loss {
        Loss::SquaredError => {
            let error = outputs[0] - targets[0];
            gradient[0] = 2.0 * error;
            error * error
        }
        Loss::BinaryCrossEntropy { positive_weight } => {
            let (logit, positive, negative) = (outputs[0], positive_weight * targets[0], 1.0 - targets[0]);
            // The odds against the likelier class cannot overflow.
            let odds = (-logit.abs()).exp();
            let (likelier, other) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
            let (yes, no) = if logit > 0.0 { (likelier, other) } else { (other, likelier) };
            gradient[0] = negative * yes - positive * no;
            (positive + negative) * odds.ln_1p() + if logit > 0.0 { negative * logit } else { -positive * logit }
        }
        Loss::CrossEntropy => {
            let top = outputs.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            let (mut total, mut shortfall) = (0.0, 0.0);
            for ((share, output), target) in gradient.iter_mut().zip(outputs).zip(targets) {
                *share = (output - top).exp();
                total += *share;
                shortfall += target * (top - output);
            }
            gradient.iter_mut().zip(targets).for_each(|(share, target)| *share = *share / total - target);
            total.ln() + shortfall
        }
    }
}
