//! Quantization-aware training. Each step runs on rounded weights, and its gradient goes straight through to the exact
//! ones.

use burn::tensor::Tensor;
use emberling::Precision;
use emberling_model::round_weights;

use crate::model::{Model, matrix};
use crate::readback::Readback;
use crate::{Error, Job, ops};

/// The grid that weights are rounded to.
pub(crate) struct Rounding<'a> {
    precision: Precision,
    input_scales: &'a [f32],
    /// For each layer, the distance between the values that each weight can take.
    grids: Vec<Tensor<2>>,
    steps: usize,
    /// The exporter's search for a scale costs as much as dozens of steps, and each new grid upsets what was learned on
    /// the old one. So the grid is chosen at steps 0, 1, 2, 4 and so on up to this one, and then stays.
    last_choice: usize,
}

impl<'a> Rounding<'a> {
    pub(crate) fn new(job: &Job<'a>) -> Option<Self> {
        let precision = if job.training.weight_bits? == 4 { Precision::Int4 } else { Precision::Int8 };
        let steps = job.train.rows().div_ceil(job.batch_rows()).saturating_mul(job.training.epochs);
        Some(Self { precision, input_scales: job.input_scales, grids: Vec::new(), steps: 0, last_choice: steps / 2 })
    }

    /// Counts a step, and chooses the grid anew if that is due.
    pub(crate) fn advance(&mut self, model: &Model) -> Result<(), Error> {
        let step = self.steps;
        self.steps += 1;
        if step <= self.last_choice && step.count_ones() <= 1 {
            let mut readback = Readback::default();
            let network = model.request(&mut readback);
            let network = network(&readback.read()?);
            let layers = network.dense().zip(model.weights()).enumerate();
            self.grids =
                layers.map(|(index, (layer, weights))| self.grid(index, layer.weights.clone(), weights)).collect();
        }
        Ok(())
    }

    fn grid(&self, layer: usize, mut rows: Vec<f32>, like: &Tensor<2>) -> Tensor<2> {
        let [inputs, outputs] = like.dims();
        let input_scales = if layer == 0 { self.input_scales } else { &[] };
        let scales: Vec<f32> =
            rows.chunks_mut(inputs).map(|row| round_weights(row, input_scales, self.precision)).collect();
        let grid = (0..inputs).flat_map(|input| {
            // An input with a scale of 0 is constant, and the export folds its weights into the biases.
            let input_scale = input_scales.get(input).copied().filter(|&scale| scale != 0.0).unwrap_or(1.0);
            scales.iter().map(move |scale| (scale / input_scale).max(f32::MIN_POSITIVE))
        });
        matrix(grid.collect(), outputs, &like.device())
    }

    pub(crate) fn apply(&self, model: Model) -> Model {
        let top = f32::from((1_u8 << (self.precision.bits() - 1)) - 1);
        model.map_weights(|layer, weights| ops::round(weights, self.grids[layer].clone(), top))
    }
}
