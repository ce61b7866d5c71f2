//! The fused operations, declared as extensions of Burn's backends.

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Dispatch, backend_extension};
use burn::tensor::Tensor;
use emberling::learn::Loss;

use crate::model::{Activation, Dense, Moments};
use crate::optimizer::Update;

/// Operations that gradients flow through.
#[backend_extension(Autodiff, Flex, Cube: cfg(feature = "gpu"))]
pub(super) trait Differentiable: Backend {
    fn activated_linear(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        biases: FloatTensor<Self>,
        activation: Activation,
    ) -> FloatTensor<Self>;

    /// The gradient takes `mean` and `variance` to be those of `input`.
    fn activated_norm(
        input: FloatTensor<Self>,
        scale: FloatTensor<Self>,
        shift: FloatTensor<Self>,
        mean: FloatTensor<Self>,
        variance: FloatTensor<Self>,
        epsilon: f32,
        activation: Activation,
    ) -> FloatTensor<Self>;

    fn mean_loss(outputs: FloatTensor<Self>, targets: FloatTensor<Self>, loss: Loss) -> FloatTensor<Self>;
}

/// Operations outside the graph.
#[backend_extension(Flex, Cube: cfg(feature = "gpu"))]
pub(super) trait Untracked: Backend {
    fn column_moments(input: FloatTensor<Self>) -> (FloatTensor<Self>, FloatTensor<Self>);

    fn round_to_grid(weights: FloatTensor<Self>, grid: FloatTensor<Self>, top: f32) -> FloatTensor<Self>;

    fn optimizer_step(
        value: FloatTensor<Self>,
        first: FloatTensor<Self>,
        second: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        update: Update,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);
}

pub(super) fn dense(input: Tensor<2>, layer: &Dense, activation: Activation) -> (Tensor<2>, Option<Moments>) {
    let shared = |tensor: &Tensor<2>| tensor.clone().into_dispatch();
    let linear = |activation| {
        let (weights, biases) = (shared(&layer.weights), shared(&layer.biases));
        Tensor::<2>::from_dispatch(Dispatch::activated_linear(input.into_dispatch(), weights, biases, activation))
    };
    let Some(norm) = &layer.norm else {
        return (linear(activation), None);
    };
    let sums = linear(Activation::Identity);
    let seen = sums.is_autodiff().then(|| {
        let (mean, variance) = Dispatch::column_moments(sums.clone().inner().into_dispatch());
        Moments { mean: Tensor::from_dispatch(mean), variance: Tensor::from_dispatch(variance) }
    });
    let Moments { mean, variance } = seen.as_ref().unwrap_or(&norm.running);
    let [scale, shift, mean, variance] = [&norm.scale, &norm.shift, mean, variance].map(shared);
    let output = Dispatch::activated_norm(sums.into_dispatch(), scale, shift, mean, variance, norm.epsilon, activation);
    (Tensor::from_dispatch(output), seen)
}

pub(super) fn loss(outputs: Tensor<2>, targets: Tensor<2>, loss: Loss) -> Tensor<1> {
    Tensor::from_dispatch(Dispatch::mean_loss(outputs.into_dispatch(), targets.into_dispatch(), loss))
}

pub(super) fn update(state: [Tensor<2>; 3], gradient: Tensor<2>, update: Update) -> [Tensor<2>; 3] {
    let [value, first, second] = state.map(Tensor::into_dispatch);
    let state = Dispatch::optimizer_step(value, first, second, gradient.into_dispatch(), update);
    <[_; 3]>::from(state).map(Tensor::from_dispatch)
}

pub(super) fn round(weights: Tensor<2>, grid: Tensor<2>, top: f32) -> Tensor<2> {
    Tensor::from_dispatch(Dispatch::round_to_grid(weights.into_dispatch(), grid.into_dispatch(), top))
}
