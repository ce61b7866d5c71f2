//! The operations that the model and the optimizer are made of: fused, except on the reference backend.

mod composed;
#[cfg(feature = "gpu")]
mod cube;
mod differentiated;
mod flex;
mod fused;

use burn::tensor::Tensor;
#[cfg(feature = "gpu")]
pub(crate) use differentiated::Normalizing;
use emberling::learn::Loss;

use crate::Backend;
use crate::model::{Activation, Dense, Moments};
use crate::optimizer::Update;

fn is_fused(tensor: &Tensor<2>) -> bool {
    tensor.device() != Backend::reference_device()
}

/// Linear, BatchNorm, ReLU and dropout. In training, BatchNorm uses the batch's moments and returns them.
pub(crate) fn dense(input: Tensor<2>, layer: &Dense, activation: Activation) -> (Tensor<2>, Option<Moments>) {
    (if is_fused(&input) { fused::dense } else { composed::dense })(input, layer, activation)
}

/// The mean loss of the rows. Call `backward` on this tensor itself, and not on something made of it.
pub(crate) fn loss(outputs: Tensor<2>, targets: Tensor<2>, loss: Loss) -> Tensor<1> {
    assert_eq!(outputs.dims(), targets.dims(), "targets must never be broadcast");
    (if is_fused(&outputs) { fused::loss } else { composed::loss })(outputs, targets, loss)
}

/// One optimizer step on a parameter and its two moving averages.
pub(crate) fn update(state: [Tensor<2>; 3], gradient: Tensor<2>, update: Update) -> [Tensor<2>; 3] {
    (if is_fused(&gradient) { fused::update } else { composed::update })(state, gradient, update)
}

/// Each weight's nearest multiple of its place in `grid`, from `-top - 1` to `top` times that.
pub(crate) fn round(weights: Tensor<2>, grid: Tensor<2>, top: f32) -> Tensor<2> {
    (if is_fused(&weights) { fused::round } else { composed::round })(weights, grid, top)
}
