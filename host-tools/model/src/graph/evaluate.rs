//! Running a graph in f32 on the host.

use emberling::image::Activation;
use rayon::prelude::*;

use super::Graph;

/// The rows that go through the graph together, so that memory does not grow with their number.
const CHUNK_ROWS: usize = 512;

impl Graph {
    /// The raw outputs for rows of standardized features, on all cores.
    ///
    /// # Panics
    ///
    /// If `features` is not a whole number of rows, or the graph fails its [check](Graph::check).
    pub fn evaluate(&self, features: &[f32]) -> Vec<f32> {
        let width = self.inputs();
        assert!(features.len().is_multiple_of(width), "{} values are not rows of {width} features", features.len());
        features.par_chunks(CHUNK_ROWS * width).flat_map_iter(|rows| self.observe(rows, |_, _| {})).collect()
    }

    /// Evaluates all rows at once. `observer` gets each node's index and its outputs before the activation, and may change
    /// them.
    pub(crate) fn observe(&self, features: &[f32], mut observer: impl FnMut(usize, &mut [f32])) -> Vec<f32> {
        let (shapes, mut outputs) = (self.shapes(), Vec::<Vec<f32>>::new());
        for (index, node) in self.nodes.iter().enumerate() {
            let read =
                |&tensor: &usize| (shapes[tensor], tensor.checked_sub(1).map_or(features, |node| &outputs[node]));
            let mut values = node.operator.meaning().evaluate(&Vec::from_iter(node.inputs.iter().map(read)));
            observer(index, &mut values);
            activate(node.activation, &mut values);
            outputs.push(values);
            for &tensor in node.inputs.iter().filter(|&&tensor| tensor > 0) {
                if !self.nodes[index + 1..].iter().any(|later| later.inputs.contains(&tensor)) {
                    outputs[tensor - 1] = Vec::new();
                }
            }
        }
        outputs.pop().unwrap_or_default()
    }
}

/// Applies `activation` to each value. NaN stays NaN, so that it shows in the outputs.
pub(crate) fn activate(activation: Activation, values: &mut [f32]) {
    match activation {
        Activation::None => {}
        Activation::Relu => values.iter_mut().for_each(|value| *value = if *value <= 0.0 { 0.0 } else { *value }),
    }
}
