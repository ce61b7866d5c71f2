//! A multilayer perceptron as plain numbers.

use serde::{Deserialize, Serialize};

/// Layers in order. A ReLU follows every layer but the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// At least one layer, each as wide at its input as the one before is at its output.
    pub layers: Vec<Layer>,
}

/// A linear map, and the BatchNorm after it if there is one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// The width of the input.
    pub inputs: usize,
    /// One row of `inputs` weights for each output.
    pub weights: Vec<f32>,
    /// One for each output.
    pub biases: Vec<f32>,
    /// Comes before the ReLU.
    pub norm: Option<BatchNorm>,
}

/// BatchNorm in eval mode: `(x - mean) / sqrt(variance + epsilon) * scale + shift`, with one of each for each output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchNorm {
    /// The learned factor.
    pub scale: Vec<f32>,
    /// The learned offset.
    pub shift: Vec<f32>,
    /// The running mean.
    pub mean: Vec<f32>,
    /// The running unbiased variance.
    pub variance: Vec<f32>,
    /// Keeps the divisor above zero.
    pub epsilon: f32,
}

impl Layer {
    /// The width of the output.
    pub fn outputs(&self) -> usize {
        self.biases.len()
    }
}

impl Network {
    /// The width of the input, then that of each layer's output.
    pub fn widths(&self) -> Vec<usize> {
        self.layers
            .first()
            .map(|layer| layer.inputs)
            .into_iter()
            .chain(self.layers.iter().map(Layer::outputs))
            .collect()
    }

    /// How many numbers training learns. Running statistics are not among them.
    pub fn parameters(&self) -> usize {
        let learned = |layer: &Layer| layer.weights.len() + layer.outputs() * if layer.norm.is_some() { 3 } else { 1 };
        self.layers.iter().map(learned).sum()
    }
}
