//! The network in Burn's stock modules on ndarray, which share no arithmetic with training or with the runtime.

use burn::module::{Param, RunningState};
use burn::nn::loss::{BinaryCrossEntropyLossConfig, CrossEntropyLossConfig, MseLoss, Reduction};
use burn::nn::{BatchNorm, Linear};
use burn::tensor::activation::relu;
use burn::tensor::module::max_pool2d;
use burn::tensor::ops::MaxPoolOptions;
use burn::tensor::{Device, Gradients, Tensor, TensorData};
use emberling_data::Targets;
use emberling_model::{Activation, Graph, Operator, Shape, transpose};
use rayon::prelude::*;

use crate::Backend;
use crate::batches::EVALUATION_ROWS;
use crate::model::matrix;
use crate::readback::values;

struct Stock {
    linears: Vec<Linear>,
    norms: Vec<Option<BatchNorm>>,
}

impl Stock {
    /// BatchNorm keeps to its running statistics, also under autodiff.
    fn new(network: &Graph, device: &Device) -> Self {
        let vector = |values: &[f32]| Tensor::<1>::from_floats(values, device);
        let linears = network.dense().map(|layer| Linear {
            weight: Param::from_tensor(matrix(transpose(&layer.weights, layer.inputs), layer.outputs(), device)),
            bias: Some(Param::from_tensor(vector(&layer.biases))),
        });
        let norms = network.dense().map(|layer| {
            layer.norm.as_ref().map(|norm| BatchNorm {
                gamma: Param::from_tensor(vector(&norm.scale)),
                beta: Param::from_tensor(vector(&norm.shift)),
                training: Param::from_bool(false),
                running_mean: RunningState::new(vector(&norm.mean)),
                running_var: RunningState::new(vector(&norm.variance)),
                momentum: 0.0,
                epsilon: f64::from(norm.epsilon),
            })
        });
        Self { linears: linears.collect(), norms: norms.collect() }
    }

    /// `network` is the one that it was made from.
    fn forward(&self, network: &Graph, features: Tensor<2>) -> Tensor<2> {
        let (shapes, [rows, _]) = (network.shapes(), features.dims());
        let (mut tensors, mut layers) = (vec![features], self.linears.iter().zip(&self.norms));
        for node in &network.nodes {
            let input = tensors[node.inputs[0]].clone();
            let values = match &node.operator {
                Operator::Dense(_) => {
                    let (linear, norm) = layers.next().expect("each dense node has its modules");
                    norm.iter().fold(linear.forward(input), |sums, norm| norm.forward(sums))
                }
                Operator::MaxPool(pool) => {
                    let Shape { height, width, channels } = shapes[node.inputs[0]];
                    let planes = input.reshape([rows, height, width, channels]).permute([0, 3, 1, 2]);
                    let options =
                        MaxPoolOptions::new(pool.window.map(usize::from)).with_stride(pool.stride.map(usize::from));
                    max_pool2d(planes, options).permute([0, 2, 3, 1]).flatten(1, 3)
                }
            };
            tensors.push(match node.activation {
                Activation::None => values,
                Activation::Relu => relu(values),
            });
        }
        tensors.swap_remove(network.nodes.len())
    }

    /// `shape`, which is the network that it was made from, with each parameter's gradient in that parameter's place.
    fn fill(&self, mut shape: Graph, gradients: &Gradients) -> Graph {
        fn read<const D: usize>(parameter: &Param<Tensor<D>>, gradients: &Gradients) -> Vec<f32> {
            values(parameter.val().grad(gradients).expect("the loss depends on each parameter").into_data())
        }
        for (layer, (linear, norm)) in shape.dense_mut().zip(self.linears.iter().zip(&self.norms)) {
            layer.weights = transpose(&read(&linear.weight, gradients), layer.outputs());
            layer.biases = linear.bias.iter().flat_map(|bias| read(bias, gradients)).collect();
            if let Some((own, norm)) = layer.norm.as_mut().zip(norm.as_ref()) {
                (own.scale, own.shift) = (read(&norm.gamma, gradients), read(&norm.beta, gradients));
            }
        }
        shape
    }
}

/// The raw outputs for rows of standardized features, from Burn's stock modules in eval mode.
///
/// # Panics
///
/// If `features` is not a whole number of rows.
pub fn reference_outputs(network: &Graph, features: &[f32]) -> Vec<f32> {
    let device = Backend::reference_device();
    let stock = Stock::new(network, &device);
    let width = network.inputs();
    assert!(features.len().is_multiple_of(width), "{} values are not rows of {width} features", features.len());
    let forward = |rows: &[f32]| values(stock.forward(network, matrix(rows.to_vec(), width, &device)).into_data());
    features.par_chunks(EVALUATION_ROWS * width).flat_map_iter(forward).collect()
}

/// The mean loss of the rows, and a network with its gradient in each parameter's place, from Burn's stock modules,
/// losses and autodiff. BatchNorm's statistics are frozen, as when a device learns.
///
/// # Panics
///
/// If the features or the targets do not suit the network.
pub fn reference_gradients(network: &Graph, features: &[f32], targets: &Targets, positive_weight: f32) -> (f32, Graph) {
    let device = Backend::reference_device().autodiff();
    let stock = Stock::new(network, &device);
    let outputs = stock.forward(network, matrix(features.to_vec(), network.inputs(), &device));
    assert_eq!(outputs.dims(), [targets.rows(), targets.outputs()], "the outputs and the targets differ in shape");
    let integers = |labels: &[u32]| Tensor::from_data(TensorData::new(labels.to_vec(), [labels.len()]), &device);
    let loss = match targets {
        Targets::Binary(labels) => {
            // The weights only mean what PyTorch's `pos_weight` does when the logits have rank 1.
            let loss =
                BinaryCrossEntropyLossConfig::new().with_logits(true).with_weights(Some(vec![1.0, positive_weight]));
            loss.init(&device).forward(outputs.reshape([labels.len()]), integers(labels))
        }
        Targets::Classes { labels, .. } => {
            CrossEntropyLossConfig::new().init(&device).forward(outputs, integers(labels))
        }
        Targets::Numbers(_) | Targets::Several(_) => {
            let wanted = matrix(targets.columns().concat(), targets.rows(), &device).transpose();
            MseLoss::new().forward(outputs, wanted, Reduction::Mean)
        }
    };
    let gradients = stock.fill(network.clone(), &loss.backward());
    (loss.into_scalar(), gradients)
}
