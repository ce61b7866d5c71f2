//! Each operation in Burn's stock tensor operations, for the reference backend.

use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, log_softmax, relu};
use emberling::learn::Loss;

use crate::model::{Activation, Dense, Moments, matrix};
use crate::optimizer::{BETAS, EPSILON, Update};

pub(super) fn dense(input: Tensor<2>, layer: &Dense, activation: Activation) -> (Tensor<2>, Option<Moments>) {
    let training = layer.weights.is_autodiff();
    let mut output = input.matmul(layer.weights.clone()) + layer.biases.clone();
    let mut seen = None;
    if let Some(norm) = &layer.norm {
        let mean = if training { output.clone().mean_dim(0) } else { norm.running.mean.clone() };
        let centred = output - mean.clone();
        let variance = if training { centred.clone().square().mean_dim(0) } else { norm.running.variance.clone() };
        output = centred * (norm.scale.clone() / (variance.clone() + norm.epsilon).sqrt()) + norm.shift.clone();
        seen = training.then(|| Moments { mean: mean.inner(), variance: variance.inner() });
    }
    if let Activation::Relu(dropout) = activation {
        output = relu(output);
        if let Some(dropout) = dropout {
            let [rows, width] = output.dims();
            let factors = (0..rows * width).map(|at| if dropout.keeps(at as u32) { dropout.gain } else { 0.0 });
            let factors = matrix(factors.collect(), width, &output.device().without_autodiff());
            output = output * factors;
        }
    }
    (output, seen)
}

pub(super) fn loss(outputs: Tensor<2>, targets: Tensor<2>, loss: Loss) -> Tensor<1> {
    match loss {
        Loss::Binary { positive_weight } => {
            let positive = log_sigmoid(outputs.clone()) * (targets.clone() * -positive_weight);
            (positive + log_sigmoid(-outputs) * (targets - 1.0)).mean()
        }
        Loss::CrossEntropy => -(log_softmax(outputs, 1) * targets).sum_dim(1).mean(),
        Loss::Squared => (outputs - targets).square().mean(),
    }
}

pub(super) fn update(state: [Tensor<2>; 3], gradient: Tensor<2>, update: Update) -> [Tensor<2>; 3] {
    let [value, first, second] = state;
    let with_l2 = |l2: f32| if l2 == 0.0 { gradient } else { gradient + value.clone() * l2 };
    match update {
        Update::Sgd { rate, momentum, l2 } => {
            let first = first * momentum + with_l2(l2);
            [value - first.clone() * rate, first, second]
        }
        Update::Adam { rate, root_correction, l2, shrink } => {
            let gradient = with_l2(l2);
            let first = first * BETAS[0] + gradient.clone() * (1.0 - BETAS[0]);
            let second = second * BETAS[1] + gradient.square() * (1.0 - BETAS[1]);
            let direction = first.clone() / (second.clone().sqrt() * root_correction + EPSILON);
            [value * shrink - direction * rate, first, second]
        }
    }
}

pub(super) fn round(weights: Tensor<2>, grid: Tensor<2>, top: f32) -> Tensor<2> {
    (weights / grid.clone()).round().clamp(-top - 1.0, top) * grid
}
