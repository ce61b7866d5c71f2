//! Gathering a run of linear maps, scalings, BatchNorms and ReLUs into a network's layers.

use emberling::{Image, operator};
use emberling_model::{BatchNorm, Dense, Graph};

use super::constant::Budget;
use crate::error::{Checked, ensure};
use crate::imported_model::{Line, fold_before};
use crate::{Scaling, limits};

/// The network so far.
pub(super) struct Chain {
    scaler: Vec<Scaling>,
    layers: Vec<Dense>,
    /// Whether the last layer has yet to meet its ReLU.
    is_open: bool,
    /// What has been done to each value since the last layer or ReLU. It goes into the open layer, or else the next.
    lines: Vec<Line>,
    budget: Budget,
    products: usize,
}

impl Chain {
    pub fn new(inputs: usize) -> Self {
        let (scaler, lines) = (vec![Scaling::NONE; inputs], vec![Line::IDENTITY; inputs]);
        Self { scaler, layers: Vec::new(), is_open: false, lines, budget: Budget::default(), products: 0 }
    }

    /// How many values a row has now.
    pub fn width(&self) -> usize {
        self.lines.len()
    }

    /// Applies one line to each value.
    pub fn scale(&mut self, lines: impl Iterator<Item = Line>) {
        for (before, line) in self.lines.iter_mut().zip(lines) {
            *before = Line { slope: before.slope * line.slope, offset: line.at(before.offset) };
        }
    }

    /// Applies a BatchNorm, which stays one of its own where a network has a place for it.
    pub fn normalize(&mut self, norm: BatchNorm) {
        if self.is_open && self.layers.last().is_some_and(|layer| layer.norm.is_none()) {
            self.settle();
            self.layers.last_mut().expect("a layer is open").norm = Some(norm);
            return;
        }
        self.scale((0..norm.mean.len()).map(|unit| {
            let slope = norm.factor(unit);
            Line { slope, offset: f64::from(norm.shift[unit]) - f64::from(norm.mean[unit]) * slope }
        }));
    }

    /// Multiplies by a matrix with one row of weights for each output.
    pub fn multiply(&mut self, weights: Vec<f32>) -> Checked<()> {
        let (inputs, outputs, most) = (self.width(), weights.len() / self.width(), operator::dense::MAX_OUTPUTS);
        ensure!((1..=most).contains(&outputs), "it has {outputs} outputs, and the limits are 1 and {most}");
        self.budget.spend(weights.len())?;
        let mut layer = Dense { inputs, weights, biases: vec![0.0; outputs], norm: None };
        if self.layers.is_empty() {
            self.take_scaler();
        }
        fold_before(&mut layer, &self.lines);
        if let Some(first) = self.layers.pop_if(|_| self.is_open) {
            layer = self.join(first, &layer)?;
        }
        ensure!(
            self.layers.len() < Image::MAX_LAYERS,
            "the network has more than the limit of {} layers",
            Image::MAX_LAYERS
        );
        self.layers.push(layer);
        (self.is_open, self.lines) = (true, vec![Line::IDENTITY; outputs]);
        Ok(())
    }

    pub fn rectify(&mut self) -> Checked<()> {
        let repeats = !self.layers.is_empty() && self.lines.iter().all(|&line| line == Line::IDENTITY);
        ensure!(self.is_open || repeats, "a ReLU must follow a linear layer");
        self.settle();
        self.is_open = false;
        Ok(())
    }

    pub fn finish(mut self) -> Checked<(Vec<Scaling>, Graph)> {
        ensure!(!self.layers.is_empty(), "the graph has no Gemm or MatMul, so it is not a perceptron");
        if !self.is_open {
            // A network's last layer has no ReLU, so one that changes nothing has to follow.
            let width = self.width();
            Budget::default().spend(width * width)?;
            self.multiply((0..width * width).map(|place| u8::from(place % (width + 1) == 0).into()).collect())?;
        }
        self.settle();
        let network = Graph::perceptron(self.layers);
        network.check().map_err(|cause| cause.to_string())?;
        Ok((self.scaler, network))
    }

    /// Keeps leading lines apart from the weights: folded in, a large mean would cancel and cost digits.
    fn take_scaler(&mut self) {
        for (scaling, line) in self.scaler.iter_mut().zip(&mut self.lines) {
            let (mean, scale) = ((0.0 - line.offset / line.slope) as f32, line.slope as f32);
            if mean.is_finite() && scale.is_normal() {
                (*scaling, *line) = (Scaling { mean, scale }, Line::IDENTITY);
            }
        }
    }

    /// Folds the lines into the open layer.
    fn settle(&mut self) {
        let Some(layer) = self.layers.last_mut() else { return };
        for (unit, line) in self.lines.iter_mut().enumerate().filter(|(_, line)| **line != Line::IDENTITY) {
            let (factors, shift) = match &mut layer.norm {
                Some(norm) => (&mut norm.scale[unit..=unit], &mut norm.shift[unit]),
                None => (&mut layer.weights[unit * layer.inputs..][..layer.inputs], &mut layer.biases[unit]),
            };
            factors.iter_mut().for_each(|factor| *factor = (f64::from(*factor) * line.slope) as f32);
            *shift = line.at(f64::from(*shift)) as f32;
            *line = Line::IDENTITY;
        }
    }

    /// The one layer that does what two do without a ReLU between them.
    fn join(&mut self, mut first: Dense, second: &Dense) -> Checked<Dense> {
        self.products = self.products.saturating_add(first.weights.len() * second.outputs());
        ensure!(
            self.products <= limits::PRODUCTS,
            "the linear layers without a ReLU between them are too large to join"
        );
        self.budget.spend(first.inputs * second.outputs())?;
        first.fold_norm();
        let mut joined = Dense { inputs: first.inputs, weights: Vec::new(), biases: Vec::new(), norm: None };
        for (row, &bias) in second.rows().zip(&second.biases) {
            let (mut sums, mut bias) = (vec![0.0; first.inputs], f64::from(bias));
            for ((&weight, inner), &inner_bias) in row.iter().zip(first.rows()).zip(&first.biases) {
                sums.iter_mut().zip(inner).for_each(|(sum, &inner)| *sum += f64::from(weight) * f64::from(inner));
                bias += f64::from(weight) * f64::from(inner_bias);
            }
            joined.weights.extend(sums.iter().map(|&sum| sum as f32));
            joined.biases.push(bias as f32);
        }
        Ok(joined)
    }
}
