//! A loss and its gradient, a row to a unit.

use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;
use emberling::learn::Loss;

use super::columns;
use super::launch::{buffer, dims, empty, grid};

#[cube(launch)]
fn squared_error(outputs: &[f32], targets: &[f32], losses: &mut [f32], gradient: &mut [f32], share: f32) {
    if ABSOLUTE_POS < losses.len() {
        let error = outputs[ABSOLUTE_POS] - targets[ABSOLUTE_POS];
        gradient[ABSOLUTE_POS] = 2.0 * error * share;
        losses[ABSOLUTE_POS] = error * error;
    }
}

#[cube(launch)]
fn binary(outputs: &[f32], targets: &[f32], losses: &mut [f32], gradient: &mut [f32], share: f32, weight: f32) {
    if ABSOLUTE_POS < losses.len() {
        let (logit, target) = (outputs[ABSOLUTE_POS], targets[ABSOLUTE_POS]);
        let (positive, negative) = (weight * target, 1.0 - target);
        // The odds against the likelier class cannot overflow.
        let odds = (-logit.abs()).exp();
        let slope = select(logit > 0.0, negative - positive * odds, negative * odds - positive);
        gradient[ABSOLUTE_POS] = slope / (1.0 + odds) * share;
        losses[ABSOLUTE_POS] =
            (positive + negative) * (1.0 + odds).ln() + select(logit > 0.0, negative, -positive) * logit;
    }
}

#[cube(launch)]
fn classes(outputs: &[f32], targets: &[f32], losses: &mut [f32], gradient: &mut [f32], share: f32, width: usize) {
    if ABSOLUTE_POS < losses.len() {
        let (first, end) = (ABSOLUTE_POS * width, (ABSOLUTE_POS + 1) * width);
        let mut top = outputs[first];
        for at in first..end {
            top = top.max(outputs[at]);
        }
        let mut total = 0.0_f32;
        let mut shortfall = 0.0_f32;
        for at in first..end {
            total += (outputs[at] - top).exp();
            shortfall += targets[at] * (top - outputs[at]);
        }
        for at in first..end {
            gradient[at] = ((outputs[at] - top).exp() / total - targets[at]) * share;
        }
        losses[ABSOLUTE_POS] = total.ln() + shortfall;
    }
}

/// The mean loss of the rows, and its gradient.
pub(crate) fn with_gradient(loss: Loss, outputs: &CubeTensor, targets: &CubeTensor) -> (CubeTensor, CubeTensor) {
    let [rows, width] = dims(outputs);
    // Each number has a loss of its own.
    let terms = if loss == Loss::Squared { rows * width } else { rows };
    let (each, gradient, share) = (empty(outputs, [terms, 1]), empty(outputs, [rows, width]), (terms as f32).recip());
    let (client, count, cube) = grid(outputs, terms);
    let [outputs, targets, losses, slopes] = [outputs, targets, &each, &gradient].map(buffer);
    match loss {
        Loss::Squared => squared_error::launch(client, count, cube, outputs, targets, losses, slopes, share),
        Loss::Binary { positive_weight } => {
            binary::launch(client, count, cube, outputs, targets, losses, slopes, share, positive_weight)
        }
        Loss::CrossEntropy => classes::launch(client, count, cube, outputs, targets, losses, slopes, share, width),
    }
    (columns::sum(&each, share), gradient)
}
