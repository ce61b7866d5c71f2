//! The operations that the model and the optimizer are made of: fused on flex, and composed on any other backend.

mod composed;
mod differentiated;
mod flex;
mod fused;

use burn::tensor::{Device, Tensor};

use crate::loss::Loss;
use crate::model::{Activation, Dense, Moments};
use crate::optimizer::Update;

fn is_flex(tensor: &Tensor<2>) -> bool {
    tensor.device() == Device::flex()
}

/// Linear, BatchNorm, ReLU and dropout. In training, BatchNorm uses the batch's moments and returns them.
pub(crate) fn dense(input: Tensor<2>, layer: &Dense, activation: Activation) -> (Tensor<2>, Option<Moments>) {
    (if is_flex(&input) { fused::dense } else { composed::dense })(input, layer, activation)
}

/// The mean loss of the rows.
pub(crate) fn loss(outputs: Tensor<2>, targets: Tensor<2>, loss: Loss) -> Tensor<1> {
    assert_eq!(outputs.dims(), targets.dims(), "targets must never be broadcast");
    (if is_flex(&outputs) { fused::loss } else { composed::loss })(outputs, targets, loss)
}

/// One optimizer step on a parameter and its two moving averages.
pub(crate) fn update(state: [Tensor<2>; 3], gradient: Tensor<2>, update: Update) -> [Tensor<2>; 3] {
    (if is_flex(&gradient) { fused::update } else { composed::update })(state, gradient, update)
}

/// Each weight's nearest multiple of its place in `grid`, from `-top - 1` to `top` times that.
pub(crate) fn round(weights: Tensor<2>, grid: Tensor<2>, top: f32) -> Tensor<2> {
    (if is_flex(&weights) { fused::round } else { composed::round })(weights, grid, top)
}
