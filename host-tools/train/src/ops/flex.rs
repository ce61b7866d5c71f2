//! The fused operations on flex's tensors.

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::TensorData;
use emberling::learn::Loss;

use super::differentiated::{Derivatives, Linear, Normalizing};
use super::fused::{Differentiable, Untracked};
use crate::cpu::norm::{self, Normalization};
use crate::cpu::product::{View, product, product_over_batch};
use crate::cpu::{activation, loss, update};
use crate::model::Activation;
use crate::optimizer::Update;

const ROW_MAJOR: &str = "the model makes only row-major tensors of f32";

fn floats(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect(ROW_MAJOR)
}

/// Copies the tensor first only if it is shared.
fn floats_mut(tensor: &mut FlexTensor) -> &mut [f32] {
    let (start, end) = tensor.layout().contiguous_offsets().expect(ROW_MAJOR);
    &mut tensor.storage_mut()[start..end]
}

fn width(tensor: &FlexTensor) -> usize {
    tensor.layout().shape()[1]
}

fn view(tensor: &FlexTensor) -> View<'_> {
    View::new(floats(tensor), width(tensor))
}

fn matrix(values: Vec<f32>, width: usize) -> FlexTensor {
    let shape = [values.len() / width, width];
    FlexTensor::from_data(TensorData::new(values, shape))
}

fn normalization(norm: &Normalizing<FlexTensor>, activation: Activation) -> Normalization {
    Normalization::new(floats(&norm.mean), floats(&norm.variance), norm.epsilon, floats(&norm.scale), activation)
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
        let norm = Normalizing { input, scale, mean, variance, epsilon };
        matrix(normalization(&norm, activation).forward(floats(&norm.input), floats(&shift)), width(&shift))
    }

    fn mean_loss(outputs: FlexTensor, targets: FlexTensor, loss: Loss) -> FlexTensor {
        Self::loss_and_gradient(&outputs, &targets, loss).0
    }
}

impl Derivatives for Flex {
    fn linear_gradients(
        linear: &Linear<FlexTensor>,
        output: &FlexTensor,
        activation: Activation,
        mut gradient: FlexTensor,
    ) -> [Option<FlexTensor>; 3] {
        let outputs = width(output);
        let of_biases = activation::backward(activation, floats_mut(&mut gradient), floats(output), outputs);
        let of_weights = product_over_batch(view(&linear.input).transposed(), view(&gradient));
        let of_input = linear.weights.as_ref().map(|weights| {
            let values = product(view(&gradient), view(weights).transposed(), None, Activation::Identity);
            matrix(values, width(&linear.input))
        });
        [of_input, Some(matrix(of_weights, outputs)), Some(matrix(of_biases, outputs))]
    }

    fn norm_gradients(
        norm: &Normalizing<FlexTensor>,
        output: &FlexTensor,
        activation: Activation,
        mut gradient: FlexTensor,
    ) -> [FlexTensor; 3] {
        let rows =
            normalization(norm, activation).backward(floats_mut(&mut gradient), floats(&norm.input), floats(output));
        let [of_scale, of_shift] = rows.map(|row| matrix(row, width(output)));
        [gradient, of_scale, of_shift]
    }

    fn loss_and_gradient(outputs: &FlexTensor, targets: &FlexTensor, loss: Loss) -> (FlexTensor, FlexTensor) {
        let (mean, gradient) = loss::with_gradient(loss, floats(outputs), floats(targets), width(outputs));
        (FlexTensor::from_data(TensorData::from([mean])), matrix(gradient, width(outputs)))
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
