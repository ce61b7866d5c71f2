//! ReLU and dropout in one pass, forward and backward.

use super::negligible::{NEGLIGIBLE, flush};
use super::rows::Bands;
use crate::model::Activation;

/// Activates a run of values that starts at row-major index `first`. NaN stays NaN, so that divergence shows.
#[inline(always)]
pub(super) fn apply(activation: Activation, first: usize, values: &mut [f32]) {
    match activation {
        Activation::Identity => {}
        Activation::Relu(None) => {
            values.iter_mut().for_each(|value| *value = if *value < NEGLIGIBLE { 0.0 } else { *value })
        }
        Activation::Relu(Some(dropout)) => {
            let mut index = first as u32;
            for value in values {
                *value = if (*value < NEGLIGIBLE) | !dropout.keeps(index) { 0.0 } else { *value * dropout.gain };
                index = index.wrapping_add(1);
            }
        }
    }
}

/// Takes a gradient back through the activation. An output is above zero just where it was neither cut nor dropped, so
/// no mask is stored.
#[inline(always)]
pub(super) fn reverse(activation: Activation, gradient: &mut [f32], outputs: &[f32]) {
    if let Activation::Relu(dropout) = activation {
        let gain = dropout.map_or(1.0, |dropout| dropout.gain);
        for (gradient, &output) in gradient.iter_mut().zip(outputs) {
            *gradient = if output > 0.0 { flush(*gradient * gain) } else { 0.0 };
        }
    }
}

/// Takes a whole gradient back through the activation, and returns its column sums: the gradient of the biases.
pub(crate) fn backward(activation: Activation, gradient: &mut [f32], outputs: &[f32], width: usize) -> Vec<f32> {
    let bands = Bands::new(gradient.len(), width);
    let [sums, _] = bands.sum(
        gradient.chunks_mut(bands.size),
        #[inline(always)]
        |first, gradient, sums, _| {
            reverse(activation, gradient, &outputs[first..]);
            for row in gradient.chunks_exact(width) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
        },
    );
    sums.iter().map(|&sum| sum as f32).collect()
}
