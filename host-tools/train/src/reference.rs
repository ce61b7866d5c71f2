//! The network in Burn's stock modules on ndarray, which share no arithmetic with training or with the runtime.

use burn::module::{Param, RunningState};
use burn::nn::{BatchNorm, Linear};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor};
use emberling_model::Network;

use crate::Backend;
use crate::model::{in_chunks, matrix, transposed};

struct Stock {
    layers: Vec<(Linear, Option<BatchNorm>)>,
}

impl Stock {
    /// BatchNorm keeps to its running statistics.
    fn new(network: &Network, device: &Device) -> Self {
        let vector = |values: &[f32]| Tensor::<1>::from_floats(values, device);
        let layers = network.layers.iter().map(|layer| {
            let weights = matrix(transposed(&layer.weights, layer.inputs), layer.outputs(), device);
            let linear =
                Linear { weight: Param::from_tensor(weights), bias: Some(Param::from_tensor(vector(&layer.biases))) };
            let norm = layer.norm.as_ref().map(|norm| BatchNorm {
                gamma: Param::from_tensor(vector(&norm.scale)),
                beta: Param::from_tensor(vector(&norm.shift)),
                training: Param::from_bool(false),
                running_mean: RunningState::new(vector(&norm.mean)),
                running_var: RunningState::new(vector(&norm.variance)),
                momentum: 0.0,
                epsilon: f64::from(norm.epsilon),
            });
            (linear, norm)
        });
        Self { layers: layers.collect() }
    }

    fn forward(&self, mut values: Tensor<2>) -> Tensor<2> {
        for (index, (linear, norm)) in self.layers.iter().enumerate() {
            values = linear.forward(if index == 0 { values } else { relu(values) });
            if let Some(norm) = norm {
                values = norm.forward(values);
            }
        }
        values
    }
}

/// The raw outputs for rows of standardized features, from Burn's stock modules in eval mode.
///
/// # Panics
///
/// If `features` is not a whole number of rows.
pub fn reference_outputs(network: &Network, features: &[f32]) -> Vec<f32> {
    let device = Backend::ndarray().device;
    let stock = Stock::new(network, &device);
    in_chunks(network, features, &device, |rows| stock.forward(rows))
}
