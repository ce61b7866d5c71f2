//! The three losses on the host, for training on the CPU, the linear baseline and calibration.
//!
//! Targets have the outputs' shape, so a class is a one-hot row, which may be softened. A device has the same losses in
//! [`Loss`], with arithmetic that gives the same bits on every core.

pub use emberling::learn::Loss;
use num_traits::Float;

use crate::Targets;

/// The loss that suits `targets`. `positive_weight` is how much a row of class 1 counts, if there are two classes.
pub fn suiting(targets: &Targets, positive_weight: f32) -> Loss {
    match targets {
        Targets::Binary(_) => Loss::Binary { positive_weight },
        Targets::Classes { .. } => Loss::CrossEntropy,
        Targets::Numbers(_) | Targets::Several(_) => Loss::Squared,
    }
}

/// Writes what `row` should give into `wanted`, which has one place for each output.
#[inline]
pub fn write_target(targets: &Targets, row: usize, wanted: &mut [f32]) {
    match targets {
        Targets::Binary(labels) => wanted[0] = labels[row] as f32,
        Targets::Numbers(values) => wanted[0] = values[row],
        Targets::Several(each) => wanted.iter_mut().zip(each).for_each(|(wanted, values)| *wanted = values[row]),
        Targets::Classes { labels, .. } => {
            wanted.fill(0.0);
            wanted[labels[row] as usize] = 1.0;
        }
    }
}

/// The loss of one row. `gradient` gets its derivative by each of the `outputs`.
#[inline]
pub fn of_row<T: Float + From<f32>>(loss: Loss, outputs: &[T], targets: &[T], gradient: &mut [T]) -> T {
    let (zero, one) = (T::zero(), T::one());
    match loss {
        Loss::Squared => {
            let (count, mut total): (T, T) = ((outputs.len() as f32).into(), zero);
            for ((slope, &output), &target) in gradient.iter_mut().zip(outputs).zip(targets) {
                let error = output - target;
                *slope = (error + error) / count;
                total = total + error * error;
            }
            total / count
        }
        Loss::Binary { positive_weight } => {
            let (logit, positive, negative) = (outputs[0], targets[0] * positive_weight.into(), one - targets[0]);
            // The odds against the likelier class cannot overflow.
            let odds = (-logit.abs()).exp();
            let (likelier, other) = (one / (one + odds), odds / (one + odds));
            let (yes, no) = if logit > zero { (likelier, other) } else { (other, likelier) };
            gradient[0] = negative * yes - positive * no;
            (positive + negative) * odds.ln_1p() + if logit > zero { negative * logit } else { -positive * logit }
        }
        Loss::CrossEntropy => {
            let top = outputs.iter().copied().fold(T::neg_infinity(), T::max);
            let (mut total, mut shortfall) = (zero, zero);
            for ((share, &output), &target) in gradient.iter_mut().zip(outputs).zip(targets) {
                *share = (output - top).exp();
                total = total + *share;
                shortfall = shortfall + target * (top - output);
            }
            gradient.iter_mut().zip(targets).for_each(|(share, &target)| *share = *share / total - target);
            total.ln() + shortfall
        }
    }
}
