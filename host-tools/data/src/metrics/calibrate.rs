//! Turns logits into probabilities that come true as often as they say.
//!
//! This is Platt scaling for two classes and temperature scaling for more. Targets are softened by about one row and
//! the slope is drawn towards 1, so a few rows, or rows that separate perfectly, still give a finite and modest fit.

use emberling::Head;

use super::sigmoid;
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
            let (slope, offset) = minimize(|slope, offset| binary_loss(outputs, labels, slope, offset));
            Head::Binary { threshold, slope, offset }
        }
        (Head::Classes { .. }, Targets::Classes { labels, count }) => {
            Head::Classes { slope: minimize(|slope, _| class_loss(outputs, labels, *count, slope)).0 }
        }
        _ => head,
    }
}

/// A loss with its derivatives by slope and offset.
#[derive(Default)]
struct Loss {
    value: f64,
    gradient: [f64; 2],
    curvature: [f64; 2],
    cross: f64,
}

fn binary_loss(logits: &[f32], labels: &[u32], slope: f64, offset: f64) -> Loss {
    let positives = labels.iter().filter(|&&label| label == 1).count() as f64;
    let targets = [1.0 / (labels.len() as f64 - positives + 2.0), (positives + 1.0) / (positives + 2.0)];
    let mut loss = Loss::default();
    for (&logit, &label) in logits.iter().zip(labels).filter(|row| row.0.is_finite()) {
        let (logit, target) = (f64::from(logit), targets[label as usize]);
        let log_odds = slope * logit + offset;
        let chance = sigmoid(log_odds);
        let variance = chance * (1.0 - chance);
        loss.value += log_odds.max(0.0) + (-log_odds.abs()).exp().ln_1p() - target * log_odds;
        loss.gradient[0] += (chance - target) * logit;
        loss.gradient[1] += chance - target;
        loss.curvature[0] += variance * logit * logit;
        loss.curvature[1] += variance;
        loss.cross += variance * logit;
    }
    loss
}

fn class_loss(outputs: &[f32], labels: &[u32], classes: usize, slope: f64) -> Loss {
    let softening = 1.0 / (labels.len() as f64 + 2.0);
    let mut loss = Loss::default();
    for (logits, &label) in outputs.chunks_exact(classes).zip(labels) {
        if !logits.iter().all(|logit| logit.is_finite()) {
            continue;
        }
        let top = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
        let (mut total, mut first, mut second, mut sum) = (0.0, 0.0, 0.0, 0.0);
        for gap in logits.iter().map(|&logit| f64::from(logit) - top) {
            let weight = (slope * gap).exp();
            total += weight;
            first += weight * gap;
            second += weight * gap * gap;
            sum += gap;
        }
        let target = (1.0 - softening) * (f64::from(logits[label as usize]) - top) + softening * sum / classes as f64;
        loss.value += total.ln() - slope * target;
        loss.gradient[0] += first / total - target;
        loss.curvature[0] += second / total - (first / total).powi(2);
    }
    loss
}

/// Newton's method with step halving. The priors make the loss strictly convex.
fn minimize(loss: impl Fn(f64, f64) -> Loss) -> (f32, f32) {
    let with_priors = |(slope, offset): (f64, f64)| {
        let mut loss = loss(slope, offset);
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
        let Loss { gradient, curvature, cross, .. } = here;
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
