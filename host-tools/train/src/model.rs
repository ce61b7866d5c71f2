//! The network as Burn tensors: the one definition that every backend runs.

use burn::tensor::{Device, Tensor, TensorData};
use emberling_model::{BatchNorm, Graph, transpose};

use crate::dropout::Dropout;
use crate::ops;
use crate::readback::Readback;

/// The share of a batch's moments that enters the running ones.
const NORM_MOMENTUM: f32 = 0.1;

/// Every tensor has rank 2; what there is one of for each output is a single row. A model whose parameters are
/// tracked by autodiff is in training mode, and any other is in eval mode.
#[derive(Clone, Default)]
pub(crate) struct Model {
    layers: Vec<Dense>,
}

#[derive(Clone)]
pub(crate) struct Dense {
    /// `[inputs, outputs]`.
    pub(crate) weights: Tensor<2>,
    pub(crate) biases: Tensor<2>,
    pub(crate) norm: Option<Norm>,
}

#[derive(Clone)]
pub(crate) struct Norm {
    pub(crate) scale: Tensor<2>,
    pub(crate) shift: Tensor<2>,
    pub(crate) running: Moments,
    pub(crate) epsilon: f32,
}

#[derive(Clone)]
pub(crate) struct Moments {
    pub(crate) mean: Tensor<2>,
    pub(crate) variance: Tensor<2>,
}

/// What ends a layer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Activation {
    Identity,
    Relu(Option<Dropout>),
}

impl Model {
    pub(crate) fn new(network: &Graph, device: &Device) -> Self {
        let row = |values: &[f32]| matrix(values.to_vec(), values.len(), device);
        let layers = network.dense().map(|layer| Dense {
            weights: matrix(transpose(&layer.weights, layer.inputs), layer.outputs(), device),
            biases: row(&layer.biases),
            norm: layer.norm.as_ref().map(|norm| Norm {
                scale: row(&norm.scale),
                shift: row(&norm.shift),
                running: Moments { mean: row(&norm.mean), variance: row(&norm.variance) },
                epsilon: norm.epsilon,
            }),
        });
        Self { layers: layers.collect() }
    }

    /// Raw outputs, and in training mode the batch's moments at each BatchNorm.
    pub(crate) fn forward(
        &self,
        mut values: Tensor<2>,
        mut dropout: impl FnMut() -> Option<Dropout>,
    ) -> (Tensor<2>, Vec<Moments>) {
        let mut moments = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let hidden = index + 1 < self.layers.len();
            let activation = if hidden { Activation::Relu(dropout()) } else { Activation::Identity };
            let (output, seen) = ops::dense(values, layer, activation);
            values = output;
            moments.extend(seen);
        }
        (values, moments)
    }

    pub(crate) fn evaluate(&self, features: Tensor<2>) -> Tensor<2> {
        self.forward(features, || None).0
    }

    /// Moves the running statistics toward those of a batch. As in PyTorch, and unlike Burn's own BatchNorm, the
    /// running variance is the unbiased one.
    pub(crate) fn absorb(&mut self, moments: Vec<Moments>, rows: usize) {
        let unbiased = rows as f32 / (rows as f32 - 1.0);
        for (norm, batch) in self.layers.iter_mut().filter_map(|layer| layer.norm.as_mut()).zip(moments) {
            let Moments { mean, variance } = norm.running.clone();
            norm.running = Moments {
                mean: mean * (1.0 - NORM_MOMENTUM) + batch.mean * NORM_MOMENTUM,
                variance: variance * (1.0 - NORM_MOMENTUM) + batch.variance * (NORM_MOMENTUM * unbiased),
            };
        }
    }

    /// What training learns, in the order that `map` visits.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Tensor<2>> {
        self.layers.iter().flat_map(|layer| {
            let norm = layer.norm.iter().flat_map(|norm| [&norm.scale, &norm.shift]);
            [&layer.weights, &layer.biases].into_iter().chain(norm)
        })
    }

    /// Replaces each parameter.
    pub(crate) fn map(self, mut change: impl FnMut(Tensor<2>) -> Tensor<2>) -> Self {
        let layers = self.layers.into_iter().map(|layer| Dense {
            weights: change(layer.weights),
            biases: change(layer.biases),
            norm: layer.norm.map(|norm| Norm { scale: change(norm.scale), shift: change(norm.shift), ..norm }),
        });
        Self { layers: layers.collect() }
    }

    pub(crate) fn weights(&self) -> impl Iterator<Item = &Tensor<2>> {
        self.layers.iter().map(|layer| &layer.weights)
    }

    /// Replaces the weights of each layer, given its index.
    pub(crate) fn map_weights(self, change: impl Fn(usize, Tensor<2>) -> Tensor<2>) -> Self {
        let layers = self.layers.into_iter().enumerate();
        Self { layers: layers.map(|(index, layer)| Dense { weights: change(index, layer.weights), ..layer }).collect() }
    }

    /// Asks for all numbers, and returns what builds a network from them once they have been read.
    pub(crate) fn request(&self, readback: &mut Readback) -> impl FnOnce(&[Vec<f32>]) -> Graph + use<> {
        let places: Vec<_> = (self.layers.iter())
            .map(|Dense { weights, biases, norm }| {
                let norm = norm.as_ref().map(|Norm { scale, shift, running, epsilon }| {
                    ([scale, shift, &running.mean, &running.variance].map(|row| readback.request(row)), *epsilon)
                });
                (weights.dims(), readback.request(weights), readback.request(biases), norm)
            })
            .collect();
        move |read| {
            let layers = places.into_iter().map(|([inputs, outputs], weights, biases, norm)| emberling_model::Dense {
                inputs,
                weights: transpose(&read[weights], outputs),
                biases: read[biases].clone(),
                norm: norm.map(|(rows, epsilon)| {
                    let [scale, shift, mean, variance] = rows.map(|row| read[row].clone());
                    BatchNorm { scale, shift, mean, variance, epsilon }
                }),
            });
            Graph::perceptron(layers)
        }
    }
}

/// Rows of `width` values as a tensor.
pub(crate) fn matrix(values: Vec<f32>, width: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / width, width];
    Tensor::from_data(TensorData::new(values, shape), device)
}
