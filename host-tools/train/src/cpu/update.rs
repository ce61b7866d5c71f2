//! Changes to a parameter, each in one pass: an optimizer step, and rounding.

use super::lanes::vectorized;
use super::negligible::{flush, flush_average};
use super::pool;
use crate::optimizer::{BETAS, EPSILON, Update};

const CHUNK: usize = 8192;

/// Updates the values and their two moving averages in place.
pub(crate) fn apply(update: Update, [values, first, second]: [&mut [f32]; 3], gradient: &[f32]) {
    let chunks = values.chunks_mut(CHUNK).zip(gradient.chunks(CHUNK));
    let chunks = chunks.zip(first.chunks_mut(CHUNK).zip(second.chunks_mut(CHUNK)));
    pool::for_each(pool::threads_for(gradient.len()), chunks, |((values, gradient), (first, second))| {
        vectorized(
            #[inline(always)]
            || step(update, values, gradient, first, second),
        );
    });
}

#[inline(always)]
fn step(update: Update, values: &mut [f32], gradient: &[f32], first: &mut [f32], second: &mut [f32]) {
    let each = values.iter_mut().zip(gradient).zip(first);
    match update {
        Update::Sgd { rate, momentum, l2 } => {
            for ((value, gradient), velocity) in each {
                *velocity = flush_average(*velocity * momentum + (gradient + *value * l2));
                *value = flush(*value - *velocity * rate);
            }
        }
        Update::Adam { rate, root_correction, l2, shrink } => {
            for (((value, gradient), first), second) in each.zip(second) {
                let gradient = gradient + *value * l2;
                let square = flush(gradient) * flush(gradient);
                *first = flush_average(*first * BETAS[0] as f32 + gradient * (1.0 - BETAS[0]) as f32);
                *second = flush_average(*second * BETAS[1] as f32 + square * (1.0 - BETAS[1]) as f32);
                *value = flush(*value * shrink - *first / (second.sqrt() * root_correction + EPSILON) * rate);
            }
        }
    }
}

/// Moves each weight to the nearest multiple of its place in `grid`, from `-top - 1` to `top` times that.
pub(crate) fn round(weights: &mut [f32], grid: &[f32], top: f32) {
    vectorized(
        #[inline(always)]
        || {
            for (weight, grid) in weights.iter_mut().zip(grid) {
                *weight = (*weight / grid).round_ties_even().clamp(-top - 1.0, top) * grid;
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_units_state_decays_to_zero_and_is_never_subnormal() {
        let adam = |l2, shrink| Update::Adam { rate: 1e-2, root_correction: 1.0, l2, shrink };
        for update in [Update::Sgd { rate: 0.1, momentum: 0.9, l2: 0.1 }, adam(1e-2, 1.0), adam(0.0, 0.99)] {
            let mut state = [[0.5], [1e-3], [0.0]];
            for step in 0..100_000 {
                let gradient = if step == 0 { 1e-3 } else { 0.0 };
                apply(update, state.each_mut().map(|part| &mut part[..]), &[gradient]);
                assert!(!state.as_flattened().iter().any(|value| value.is_subnormal()), "{update:?}: {state:?}");
            }
            assert_eq!(state, [[0.0]; 3], "{update:?}");
        }
    }
}
