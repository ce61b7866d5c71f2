//! The int8 export of a graph whose tensors each have one scale and one zero point, as in TFLite.
//!
//! A perceptron gives each unit a scale of its own, and has a [simpler export](crate::quantize). Any other graph says with
//! [`Quantize`] nodes what its codes stand for. An int8 file brings those, and calibration adds them to the others.

mod calibrate;
mod dead_channels;
pub(crate) mod filters;
mod fixed_point;
pub(crate) mod tables;

use emberling::image::{Activation, Node as Stored, Rescale};
use emberling::operator::Operator as Kernel;
use emberling::plan::Quantization;
use emberling::{Plan, Precision};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::graph::operator::Meaning;
use crate::image::{Body, Program, Tensor};
use crate::{Error, Function, Graph, Operator, Quantize, Result};

/// The 256 values that a tensor's codes stand for: `(code - zero) * scale`. A code is TFLite's int8 plus 128.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// From one value to the next.
    pub scale: f32,
    /// The code for zero.
    pub zero: u8,
}

impl Grid {
    /// The finest that holds zero and spans `values`.
    pub fn spanning(values: &[f32]) -> Self {
        let finite = values.iter().filter(|value| value.is_finite());
        let (low, high) = finite.fold((0.0_f32, 0.0_f32), |(low, high), &value| (low.min(value), high.max(value)));
        let scale = Some(high / 255.0 - low / 255.0).filter(|scale| *scale > 1e-20).unwrap_or(1.0);
        Self { scale, zero: (-low / scale).round() as u8 }
    }

    /// The one whose values are nearest to those of `quantization`.
    pub fn nearest(Quantization { scale, offset }: Quantization) -> Self {
        Self { scale, zero: (-offset / scale).round() as u8 }
    }

    /// The code nearest to `value`.
    pub fn code(self, value: f32) -> u8 {
        ((value / self.scale).round() + f32::from(self.zero)) as u8
    }

    /// What `code` stands for.
    pub fn value(self, code: u8) -> f32 {
        (f32::from(code) - f32::from(self.zero)) * self.scale
    }

    /// Whether its scale is positive, and all its values are finite.
    pub fn is_valid(self) -> bool {
        self.scale > 0.0 && self.scale.is_normal() && (255.0 * self.scale).is_finite()
    }

    /// The scale and the offset that start a node's constants.
    pub(crate) fn to_words(self) -> [u32; 2] {
        [self.scale, self.value(0)].map(f32::to_bits)
    }
}

/// `factor` in 31 bits, as TFLite rounds it.
pub(crate) fn rescale(factor: f64) -> Result<Rescale> {
    ensure!(
        (0.0..1e9).contains(&factor),
        "its scales differ by a factor of {factor:e}, which no integer arithmetic can hold"
    );
    let exponent = (factor.to_bits() >> 52) as i32 - 1022;
    let rounded = (factor * 2_f64.powi(31 - exponent.max(-64))).round() as i64;
    let (multiplier, exponent) = if rounded == 1 << 31 { (1 << 30, exponent + 1) } else { (rounded as i32, exponent) };
    Ok(if exponent < -31 { Rescale::default() } else { Rescale { multiplier, exponent } })
}

/// The integer nodes of a folded graph.
pub(crate) fn lower(graph: &Graph, plan: &Plan, precision: Precision) -> Result<Program> {
    ensure!(
        precision == Precision::Int8,
        "only a perceptron with ReLU can be exported as {precision}; use int8 or f32"
    );
    let (features, shapes, mut program) = (Vec::from_iter(plan.quantizations()), graph.shapes(), Program::default());
    let grid = Grid::nearest(features[0]);
    let is_uniform = features.iter().all(|feature| *feature == features[0])
        && (grid.is_valid() && (grid.value(0) - features[0].offset).abs() <= grid.scale);
    let mut tensors = vec![Tensor { number: 0, shape: graph.input, grid, features: &features }];
    // For each tensor, whether its node has done the work of the quantizer after it.
    let mut is_bounded = vec![false];
    for (number, node) in (1..).zip(&graph.nodes) {
        let is_quantizer = matches!(node.operator, Operator::Quantize(_));
        let (mut inputs, meaning) = (node.pick(&tensors), node.operator.meaning());
        let is_input = |input: &Tensor| input.number == 0;
        ensure!(
            is_uniform
                || !inputs.iter().any(is_input)
                || matches!(node.operator, Operator::Dense(_) | Operator::Reshape(_)),
            "layer {number} needs inputs that share one range, with zero in it; export the model as f32"
        );
        let stated = if let Operator::Quantize(own) = &node.operator { Some(own) } else { graph.quantizer(number) };
        // What cannot give other codes leaves that to the node after it.
        let kept = meaning.keeps_grid().then(|| Quantize::to(inputs[0].grid));
        let output =
            stated.filter(|stated| kept.as_ref().is_none_or(|kept| kept.grid == stated.grid)).cloned().or(kept);
        let Some(mut output) = output else {
            let last = node.dense().filter(|_| number == graph.nodes.len() && node.activation == Activation::None);
            let last = last
                .ok_or_else(|| Error::Invalid(format!("layer {number} was not calibrated; export the model as f32")))?;
            program.push(inputs[0].number, Body::Integer(filters::rounded(last, &inputs[0])?));
            return Ok(dead_channels::remove(program));
        };
        if node.activation == Activation::Relu {
            output.bounds = output.bounds.map(|bound| bound.max(0.0));
        }
        let placed = |error| Error::Invalid(format!("layer {number} cannot be quantized: {error}"));
        let is_done = is_quantizer && node.activation == Activation::None && is_bounded[node.inputs[0]];
        is_bounded.push(!is_quantizer && !meaning.keeps_grid());
        if !is_done {
            inputs[0].number = meaning.lower_codes(&inputs, &output, &mut program).map_err(placed)?;
        }
        let features = if inputs[0].number == 0 { &features[..] } else { &[] };
        let mut tensor = Tensor { number: inputs[0].number, shape: shapes[number], grid: output.grid, features };
        if node.activation == Activation::Relu && meaning.keeps_grid() {
            tensor.number = Function::RELU.lower_codes(&[tensor], &Quantize::to(tensor.grid), &mut program)?;
        }
        tensors.push(tensor);
    }
    let Tensor { number, shape, grid, .. } = tensors[graph.nodes.len()];
    let constants = vec![grid.scale.to_bits(), grid.zero.into()];
    program.push(number, Body::plain(Kernel::Dequantize, Stored::FLOAT_OUTPUT, [shape.size(); 2], constants));
    Ok(dead_channels::remove(program))
}

impl Graph {
    /// The node that gives `tensor` its grid, if that is its only reader.
    pub(crate) fn quantizer(&self, tensor: usize) -> Option<&Quantize> {
        let mut readers = self.readers(tensor);
        match (&readers.next()?.operator, readers.next()) {
            (Operator::Quantize(quantize), None) => Some(quantize),
            _ => None,
        }
    }

    /// What the codes of its input stand for, if it came from an int8 file.
    pub fn stated_input(&self) -> Option<Grid> {
        self.quantizer(0).filter(|quantize| quantize.stated.is_some()).map(|quantize| quantize.grid)
    }

    /// Drops the grids of the dense layers that end it, from number `first` on, whose weights have changed.
    pub fn drop_grids_from_dense(&mut self, first: usize) {
        let start = (0..self.nodes.len()).filter(|&index| self.nodes[index].dense().is_some()).nth(first);
        let tail = self.nodes.split_off(start.map_or(self.nodes.len(), |start| start + 1));
        tail.into_iter()
            .filter(|node| node.dense().is_some())
            .for_each(|node| self.push(node.operator, node.activation));
    }

    /// Whether it has only dense layers with a ReLU or as its end, after any max poolings. Only such a graph has an int4
    /// export, and a scale for each unit.
    pub fn is_perceptron(&self) -> bool {
        (1..).zip(&self.nodes).all(|(number, node)| match &node.operator {
            Operator::Dense(_) => (node.activation == Activation::Relu) == (number < self.nodes.len()),
            Operator::MaxPool(_) => number < self.nodes.len(),
            _ => false,
        })
    }
}
