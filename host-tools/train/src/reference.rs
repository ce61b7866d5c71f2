//! The network in Burn's stock modules on ndarray, which share no arithmetic with training or with the runtime.

use burn::module::{Param, RunningState};
use burn::nn::loss::{BinaryCrossEntropyLossConfig, CrossEntropyLossConfig, MseLoss, Reduction};
use burn::nn::{BatchNorm, Linear};
use burn::tensor::activation::{self, relu};
use burn::tensor::module::{avg_pool2d, conv2d, max_pool2d};
use burn::tensor::ops::{AvgPoolOptions, ConvOptions, MaxPoolOptions, PadMode};
use burn::tensor::{Device, Gradients, Tensor, TensorData};
use emberling_data::Targets;
use emberling_model::{Activation, Arithmetic, Convolution, Function, Graph, Operator, Window, transpose};
use rayon::prelude::*;

use crate::Backend;
use crate::batches::EVALUATION_ROWS;
use crate::model::matrix;
use crate::readback::values;

/// Fewer rows go together if all their tensors would hold more values than this.
const HELD_VALUES: usize = 1 << 23;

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
                other => {
                    let inputs = node.inputs.iter().map(|&tensor| {
                        let [height, width, channels] = shapes[tensor].sizes();
                        tensors[tensor].clone().reshape([rows, height, width, channels]).permute([0, 3, 1, 2])
                    });
                    on_planes(other, inputs.collect()).permute([0, 2, 3, 1]).flatten(1, 3)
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

/// Any operator but the dense layer, on tensors whose axes are the rows, the channels, the height and the width.
fn on_planes(operator: &Operator, inputs: Vec<Tensor<4>>) -> Tensor<4> {
    let (input, device) = (inputs[0].clone(), inputs[0].device());
    let pair = |sizes: [u16; 2]| sizes.map(usize::from);
    let padding = |window: &Window| window.padding.map(|sides| pair(sides).into());
    let vector = |values: &[f32]| Tensor::<1>::from_floats(values, &device);
    let [rows, channels, height, width] = input.dims();
    match operator {
        Operator::MaxPool(pool) => {
            let options = MaxPoolOptions::new(pair(pool.window.size)).with_stride(pair(pool.window.stride));
            max_pool2d(input, options.with_padding_pairs(padding(&pool.window)))
        }
        Operator::AveragePool(pool) => {
            let options = AvgPoolOptions::new(pair(pool.window.size)).with_stride(pair(pool.window.stride));
            avg_pool2d(input, options.with_padding_pairs(padding(&pool.window)).with_count_include_pad(false))
        }
        Operator::Convolution(Convolution { window, is_depthwise, filters }) => {
            let ([down, across], groups) = (pair(window.size), if *is_depthwise { channels } else { 1 });
            let weights = vector(&filters.weights).reshape([filters.outputs(), down, across, channels / groups]);
            let options =
                ConvOptions::new_with_padding(pair(window.stride), padding(window), pair(window.dilation), groups);
            conv2d(input, weights.permute([0, 3, 1, 2]), Some(vector(&filters.biases)), options)
        }
        Operator::Combine(combine) => {
            let right = match inputs.get(1) {
                Some(right) => right.clone().permute([0, 2, 3, 1]).flatten::<2>(1, 3).unsqueeze_dim::<3>(1),
                None => vector(&combine.constant).unsqueeze(),
            };
            let part = right.dims()[2];
            let left = input.permute([0, 2, 3, 1]).reshape([rows, channels * height * width / part, part]);
            let result = match combine.arithmetic {
                Arithmetic::Add => left + right,
                Arithmetic::Subtract => left - right,
                Arithmetic::Multiply => left * right,
            };
            result.reshape([rows, height, width, channels]).permute([0, 3, 1, 2])
        }
        Operator::Pad(pad) => {
            let [down, across, deep]: [(usize, usize); 3] = pad.0.map(|sides| pair(sides).into());
            input.pad([(0, 0), deep, down, across], PadMode::Constant(0.0))
        }
        Operator::Concatenate(axis) => Tensor::cat(inputs, [2, 3, 1][usize::from(axis.0)]),
        Operator::Function(function) => apply(*function, input),
        Operator::Quantize(quantize) => apply(quantize.function(), input),
        // The next node gives the values their new shape.
        Operator::Reshape(_) | Operator::Dense(_) => input,
    }
}

fn apply(function: Function, input: Tensor<4>) -> Tensor<4> {
    match function {
        Function::Clip(low, high) => input.clamp(low, high),
        Function::LeakyRelu(slope) => activation::leaky_relu(input, slope.into()),
        Function::Elu(alpha, gain) => activation::elu(input, alpha.into()) * gain,
        Function::HardSigmoid(slope, offset) => activation::hard_sigmoid(input, slope.into(), offset.into()),
        Function::Tanh => activation::tanh(input),
        Function::Sigmoid => activation::sigmoid(input),
        Function::Gelu => activation::gelu(input),
        Function::GeluTanh => activation::gelu_approximate(input),
        Function::Silu => activation::silu(input),
        Function::HardSwish => activation::hard_swish(input),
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
    let rows = (HELD_VALUES / network.widths().into_iter().sum::<usize>()).clamp(1, EVALUATION_ROWS);
    features.par_chunks(rows * width).flat_map_iter(forward).collect()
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
