//! Limited-memory BFGS, for smooth convex losses.

use std::collections::VecDeque;

const MEMORY: usize = 12;
const MOST_STEPS: usize = 300;
/// scikit-learn's default, for a loss that is a mean over rows.
const GRADIENT_TOLERANCE: f64 = 1e-4;
/// So many parameters take hundreds of costly steps to get there, which move the metrics by about 0.001.
const MANY_PARAMETERS: usize = 2_000;
/// Their descent ends once this many steps together cut the loss by less than [`STALLED_GAIN`].
const STALLED_STEPS: usize = 10;
const STALLED_GAIN: f64 = 1e-3;

/// One past step, and how the gradient changed over it.
struct Pair {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

/// Descends from `at`. `loss` gives the value and the gradient at a point.
pub fn minimize(mut at: Vec<f64>, loss: impl Fn(&[f64]) -> (f64, Vec<f64>)) -> Vec<f64> {
    let (mut value, mut gradient) = loss(&at);
    let (mut pairs, mut values) = (VecDeque::new(), Vec::new());
    for _ in 0..MOST_STEPS {
        values.push(value);
        let has_stalled = at.len() > MANY_PARAMETERS
            && values.iter().nth_back(STALLED_STEPS).is_some_and(|earlier| earlier - value < STALLED_GAIN * value);
        if has_stalled || gradient.iter().all(|slope| slope.abs() < GRADIENT_TOLERANCE) {
            break;
        }
        let uphill = newton_step(&gradient, &pairs);
        let descent = dot(&uphill, &gradient);
        let accepted = (0..30).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
            let mut next = at.clone();
            add(&mut next, -length, &uphill);
            let (next_value, next_gradient) = loss(&next);
            (next_value < value - 1e-4 * length * descent).then_some((next, next_value, next_gradient))
        });
        // No step helps once the gain is below the rounding of the loss.
        let Some((next, next_value, next_gradient)) = accepted else { break };
        let difference = |new: &[f64], old: &[f64]| new.iter().zip(old).map(|(new, old)| new - old).collect::<Vec<_>>();
        let (step, change) = (difference(&next, &at), difference(&next_gradient, &gradient));
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            pairs.push_front(Pair { step, change, curvature });
            pairs.truncate(MEMORY);
        }
        (at, value, gradient) = (next, next_value, next_gradient);
    }
    at
}

/// The gradient times the inverse Hessian that `pairs`, the newest first, imply.
fn newton_step(gradient: &[f64], pairs: &VecDeque<Pair>) -> Vec<f64> {
    let mut step = gradient.to_vec();
    let mut shares = Vec::new();
    for pair in pairs {
        let share = dot(&pair.step, &step) / pair.curvature;
        add(&mut step, -share, &pair.change);
        shares.push(share);
    }
    let scale = match pairs.front() {
        Some(newest) => newest.curvature / dot(&newest.change, &newest.change),
        None => 1.0 / dot(gradient, gradient).sqrt().max(1.0),
    };
    step.iter_mut().for_each(|value| *value *= scale);
    for (pair, share) in pairs.iter().zip(shares).rev() {
        let correction = share - dot(&pair.change, &step) / pair.curvature;
        add(&mut step, correction, &pair.step);
    }
    step
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
