//! The fused operations on a GPU's tensors.

use burn::backend::{Cube, Shape};
use burn_cubecl::ops::reshape;
use burn_cubecl::tensor::CubeTensor;
use emberling::learn::Loss;

use super::differentiated::{Derivatives, Linear, Normalizing};
use super::fused::{Differentiable, Untracked};
use crate::gpu::product::Lines::{Columns, Rows};
use crate::gpu::product::product;
use crate::gpu::{activation, columns, loss, norm, update};
use crate::model::Activation;
use crate::optimizer::Update;

impl Differentiable for Cube {
    fn activated_linear(
        input: CubeTensor,
        weights: CubeTensor,
        biases: CubeTensor,
        activation: Activation,
    ) -> CubeTensor {
        product(Rows(&input), Columns(&weights), Some(&biases), activation)
    }

    fn activated_norm(
        input: CubeTensor,
        scale: CubeTensor,
        shift: CubeTensor,
        mean: CubeTensor,
        variance: CubeTensor,
        epsilon: f32,
        activation: Activation,
    ) -> CubeTensor {
        norm::forward(&Normalizing { input, scale, mean, variance, epsilon }, &shift, activation)
    }

    fn mean_loss(outputs: CubeTensor, targets: CubeTensor, loss: Loss) -> CubeTensor {
        Self::loss_and_gradient(&outputs, &targets, loss).0
    }
}

impl Derivatives for Cube {
    fn linear_gradients(
        linear: &Linear<CubeTensor>,
        output: &CubeTensor,
        activation: Activation,
        gradient: CubeTensor,
    ) -> [Option<CubeTensor>; 3] {
        let gradient = activation::reverse(activation, gradient, output);
        let plain = |left, right| product(left, right, None, Activation::Identity);
        let of_input = linear.weights.as_ref().map(|weights| plain(Rows(&gradient), Rows(weights)));
        [of_input, Some(plain(Columns(&linear.input), Columns(&gradient))), Some(columns::sum(&gradient, 1.0))]
    }

    fn norm_gradients(
        norm: &Normalizing<CubeTensor>,
        output: &CubeTensor,
        activation: Activation,
        gradient: CubeTensor,
    ) -> [CubeTensor; 3] {
        norm::backward(norm, &activation::reverse(activation, gradient, output))
    }

    fn loss_and_gradient(outputs: &CubeTensor, targets: &CubeTensor, loss: Loss) -> (CubeTensor, CubeTensor) {
        let (mean, gradient) = loss::with_gradient(loss, outputs, targets);
        (reshape(mean, Shape::new([1])), gradient)
    }
}

impl Untracked for Cube {
    fn column_moments(input: CubeTensor) -> (CubeTensor, CubeTensor) {
        norm::moments(&input)
    }

    fn round_to_grid(weights: CubeTensor, grid: CubeTensor, top: f32) -> CubeTensor {
        update::round(weights, &grid, top)
    }

    fn optimizer_step(
        value: CubeTensor,
        first: CubeTensor,
        second: CubeTensor,
        gradient: CubeTensor,
        update: Update,
    ) -> (CubeTensor, CubeTensor, CubeTensor) {
        update::apply(update, [value, first, second], &gradient).into()
    }
}
