//! The fused operations on flex's tensors.

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::TensorData;

use super::fused::{Differentiable, Untracked};
use crate::cpu::norm::{self, Normalization};
use crate::cpu::product::{View, product};
use crate::cpu::{loss, update};
use crate::loss::Loss;
use crate::model::Activation;
use crate::optimizer::Update;

const ROW_MAJOR: &str = "the model makes only row-major tensors of f32";

pub(super) fn floats(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect(ROW_MAJOR)
}

/// Copies the tensor first only if it is shared.
pub(super) fn floats_mut(tensor: &mut FlexTensor) -> &mut [f32] {
    let (start, end) = tensor.layout().contiguous_offsets().expect(ROW_MAJOR);
    &mut tensor.storage_mut()[start..end]
}

pub(super) fn width(tensor: &FlexTensor) -> usize {
    tensor.layout().shape()[1]
}

pub(super) fn view(tensor: &FlexTensor) -> View<'_> {
    View::new(floats(tensor), width(tensor))
}

pub(super) fn matrix(values: Vec<f32>, width: usize) -> FlexTensor {
    let shape = [values.len() / width, width];
    FlexTensor::from_data(TensorData::new(values, shape))
}

/// The output, and what its backward pass needs.
pub(super) fn normalize(
    [input, scale, shift, mean, variance]: [&FlexTensor; 5],
    epsilon: f32,
    activation: Activation,
) -> (FlexTensor, Normalization) {
    let normalization = Normalization::new(floats(mean), floats(variance), epsilon, floats(scale), activation);
    (matrix(normalization.forward(floats(input), floats(shift)), width(input)), normalization)
}

pub(super) fn loss_and_gradient(outputs: &FlexTensor, targets: &FlexTensor, loss: Loss) -> (FlexTensor, FlexTensor) {
    let (mean, gradient) = loss::with_gradient(loss, floats(outputs), floats(targets), width(outputs));
    (FlexTensor::from_data(TensorData::from([mean])), matrix(gradient, width(outputs)))
}

impl Differentiable for Flex {
    fn activated_linear(
        input: FlexTensor,
        weights: FlexTensor,
        biases: FlexTensor,
        activation: Activation,
    ) -> FlexTensor {
        matrix(product(view(&input), view(&weights), Some(floats(&biases)), activation), width(&weights))
    }

    fn activated_norm(
        input: FlexTensor,
        scale: FlexTensor,
        shift: FlexTensor,
        mean: FlexTensor,
        variance: FlexTensor,
        epsilon: f32,
        activation: Activation,
    ) -> FlexTensor {
        normalize([&input, &scale, &shift, &mean, &variance], epsilon, activation).0
    }

    fn mean_loss(outputs: FlexTensor, targets: FlexTensor, loss: Loss) -> FlexTensor {
        loss_and_gradient(&outputs, &targets, loss).0
    }
}

impl Untracked for Flex {
    fn column_moments(input: FlexTensor) -> (FlexTensor, FlexTensor) {
        norm::moments(floats(&input), width(&input)).map(|row| matrix(row, width(&input))).into()
    }

    fn round_to_grid(mut weights: FlexTensor, grid: FlexTensor, top: f32) -> FlexTensor {
        update::round(floats_mut(&mut weights), floats(&grid), top);
        weights
    }

    fn optimizer_step(
        mut value: FlexTensor,
        mut first: FlexTensor,
        mut second: FlexTensor,
        gradient: FlexTensor,
        update: Update,
    ) -> (FlexTensor, FlexTensor, FlexTensor) {
        update::apply(update, [&mut value, &mut first, &mut second].map(floats_mut), floats(&gradient));
        (value, first, second)
    }
}
