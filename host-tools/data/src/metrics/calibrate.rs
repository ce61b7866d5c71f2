//! Turns logits into probabilities that come true as often as they say.
//!
//! This is Platt scaling for two classes and temperature scaling for more. Targets are softened by about one row and
//! the slope is drawn towards 1, so a few rows, or rows that separate perfectly, still give a finite and modest fit.

use emberling::Head;

use super::loss;
use crate::Targets;

/// A slope must stay positive, or probabilities would rank the rows against the logits.
const LEAST_SLOPE: f64 = 0.01;
const SLOPE_PRIOR: f64 = 1.0;
const OFFSET_PRIOR: f64 = 0.01;

/// `head` with its slope and offset fitted to the validation rows' `outputs` and `truth`. The threshold stays, and so
/// does every predicted class. Other heads come back as they are.
pub fn calibrate(head: Head, outputs: &[f32], truth: &Targets) -> Head {
    match (head, truth) {
        (Head::Binary { threshold, .. }, Targets::Binary(labels)) => {
            let positives = labels.iter().filter(|&&label| label == 1).count() as f64;
            let targets = [1.0 / (labels.len() as f64 - positives + 2.0), (positives + 1.0) / (positives + 2.0)];
            let (slope, offset) = minimize(|at| objective(outputs, truth, |label, _| targets[label as usize], at));
            Head::Binary { threshold, slope, offset }
        }
        (Head::Classes { .. }, Targets::Classes { labels, count }) => {
            let softening = 1.0 / (labels.len() as f64 + 2.0);
            let target =
                |label, class| (1.0 - softening) * f64::from(label as usize == class) + softening / *count as f64;
            Head::Classes { slope: minimize(|at| objective(outputs, truth, target, at)).0 }
        }
        _ => head,
    }
}

/// The summed loss at one slope and offset, with its derivatives by those two.
#[derive(Default)]
struct Objective {
    value: f64,
    gradient: [f64; 2],
    curvature: [f64; 2],
    cross: f64,
}

/// `target` gives the softened target of one output, in a row with some label. Rows that are not finite are left out.
fn objective(
    outputs: &[f32],
    truth: &Targets,
    target: impl Fn(u32, usize) -> f64,
    (slope, offset): (f64, f64),
) -> Objective {
    let (width, mut sum) = (truth.outputs(), Objective::default());
    let [mut scaled, mut wanted, mut errors] = [(); 3].map(|()| vec![0.0; width]);
    let rows = outputs.chunks_exact(width).zip(truth.labels().unwrap_or_default());
    for (logits, &label) in rows.filter(|(logits, _)| logits.iter().all(|logit| logit.is_finite())) {
        // A softmax ignores what all logits share. Without it, the sums below lose no digits.
        let shared = if width > 1 { f64::from(logits[label as usize]) } else { 0.0 };
        let logits = logits.iter().map(|&logit| f64::from(logit) - shared);
        for (output, logit) in logits.clone().enumerate() {
            (scaled[output], wanted[output]) = (slope * logit + offset, target(label, output));
        }
        sum.value += loss::of_row(loss::suiting(truth, 1.0), &scaled, &wanted, &mut errors);
        // The logits' moments under the probabilities. `rest` is the chance of a class without a logit: class 0 of two.
        let (mut rest, mut mean, mut square) = (1.0, 0.0, 0.0);
        for ((logit, error), wanted) in logits.zip(&errors).zip(&wanted) {
            let chance = error + wanted;
            (rest, mean, square) = (rest - chance, mean + chance * logit, square + chance * logit * logit);
            sum.gradient = [sum.gradient[0] + error * logit, sum.gradient[1] + error];
        }
        sum.curvature = [sum.curvature[0] + (square - mean * mean).max(0.0), sum.curvature[1] + rest * (1.0 - rest)];
        sum.cross += rest * mean;
    }
    sum
}

/// Newton's method with step halving. The priors make the loss strictly convex.
fn minimize(loss: impl Fn((f64, f64)) -> Objective) -> (f32, f32) {
    let with_priors = |(slope, offset): (f64, f64)| {
        let mut loss = loss((slope, offset));
        for (axis, prior, distance) in [(0, SLOPE_PRIOR, slope - 1.0), (1, OFFSET_PRIOR, offset)] {
            loss.value += prior * distance * distance / 2.0;
            loss.gradient[axis] += prior * distance;
            loss.curvature[axis] += prior;
        }
        loss
    };
    let mut at = (1.0, 0.0);
    let mut here = with_priors(at);
    for _ in 0..100 {
        let Objective { gradient, curvature, cross, .. } = here;
        let determinant = curvature[0] * curvature[1] - cross * cross;
        let slope_step = ((cross * gradient[1] - curvature[1] * gradient[0]) / determinant).max(LEAST_SLOPE - at.0);
        let offset_step = -(gradient[1] + cross * slope_step) / curvature[1];
        if slope_step.abs().max(offset_step.abs()) < 1e-6 {
            break;
        }
        let better = (0..40)
            .map(|halvings| (at.0 + slope_step * 0.5_f64.powi(halvings), at.1 + offset_step * 0.5_f64.powi(halvings)))
            .map(|next| (next, with_priors(next)))
            .find(|(_, there)| there.value < here.value);
        let Some(better) = better else { break };
        (at, here) = better;
    }
    (at.0 as f32, at.1 as f32)
}
