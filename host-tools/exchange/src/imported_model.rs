//! A network from another framework, before any data has been seen.

use emberling_model::{Dense, Graph};

/// A network from another framework.
#[derive(Clone, Debug, PartialEq)]
pub struct ImportedModel {
    /// What is done to each input before the first layer.
    pub scaler: Vec<Scaling>,
    /// What stands in for each input when it is missing, if the file says. It need not be finite.
    pub fills: Option<Vec<f32>>,
    /// The layers, up to the logits.
    pub network: Graph,
    /// What follows the logits.
    pub output_activation: Option<OutputActivation>,
    /// The names of the classes, if the file has them.
    pub labels: Vec<String>,
}

/// `(input - mean) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    /// Subtracted first.
    pub mean: f32,
    /// Never zero.
    pub scale: f32,
}

impl Scaling {
    /// Leaves an input as it is.
    pub const NONE: Self = Self { mean: 0.0, scale: 1.0 };
}

/// The function that turns logits into probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputActivation {
    /// Each logit by itself.
    Sigmoid,
    /// All logits of a row together.
    Softmax,
}

impl ImportedModel {
    /// The network with the scaler folded into its first layer.
    pub fn unscaled(&self) -> Graph {
        let mut network = self.network.clone();
        let line = |&Scaling { mean, scale }| Line { slope: scale.into(), offset: -f64::from(mean) * f64::from(scale) };
        let lines: Vec<_> = self.scaler.iter().map(line).collect();
        network.dense_mut().take(1).for_each(|first| fold_before(first, &lines));
        network
    }
}

/// `value * slope + offset`, for one unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Line {
    pub slope: f64,
    pub offset: f64,
}

impl Line {
    pub const IDENTITY: Self = Self { slope: 1.0, offset: 0.0 };

    pub fn at(self, value: f64) -> f64 {
        value * self.slope + self.offset
    }
}

/// Makes `layer` apply one line to each of its inputs first.
pub(crate) fn fold_before(layer: &mut Dense, lines: &[Line]) {
    for (row, bias) in layer.weights.chunks_mut(layer.inputs).zip(&mut layer.biases) {
        let offsets: f64 = row.iter().zip(lines).map(|(&weight, line)| f64::from(weight) * line.offset).sum();
        *bias = (f64::from(*bias) + offsets) as f32;
        row.iter_mut().zip(lines).for_each(|(weight, line)| *weight = (f64::from(*weight) * line.slope) as f32);
    }
}
