//! The fully connected layer.

use emberling::image::{self, Activation, FloatLayer};
use emberling::operator::Operator;
use emberling::operator::dense::{MAX_INPUTS, MAX_OUTPUTS};
use emberling::{Image, Layout, Precision};
use serde::{Deserialize, Serialize};

use super::operator::{Meaning, Quantizing, Shape};
use crate::Result;
use crate::error::ensure;
use crate::image::{Body, IntegerTensors};
use crate::quantize::{Code, push_output};
use crate::worst_case::Loops;

/// A linear map, and the BatchNorm after it if there is one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    /// The width of the input.
    pub inputs: usize,
    /// One row of `inputs` weights for each output.
    pub weights: Vec<f32>,
    /// One for each output.
    pub biases: Vec<f32>,
    /// Comes before the activation.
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

impl BatchNorm {
    /// What the distance of output `unit` from its mean is multiplied by.
    pub fn factor(&self, unit: usize) -> f64 {
        f64::from(self.scale[unit]) / (f64::from(self.variance[unit]) + f64::from(self.epsilon)).sqrt()
    }
}

impl Dense {
    /// The width of the output.
    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// Each output's weights.
    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.weights.chunks(self.inputs.max(1))
    }

    /// Folds any BatchNorm into the weights and biases.
    pub fn fold_norm(&mut self) {
        let Some(norm) = self.norm.take() else { return };
        for (unit, (row, bias)) in self.weights.chunks_mut(self.inputs.max(1)).zip(&mut self.biases).enumerate() {
            let factor = norm.factor(unit);
            row.iter_mut().for_each(|weight| *weight = (f64::from(*weight) * factor) as f32);
            *bias = ((f64::from(*bias) - f64::from(norm.mean[unit])) * factor + f64::from(norm.shift[unit])) as f32;
        }
    }

    pub(super) fn from_image(image: &Image, index: usize, node: &image::Node) -> Result<Self> {
        let inputs = node.inputs();
        let (mut weights, mut biases) = (vec![0.0; inputs * node.outputs()], vec![0.0; node.outputs()]);
        image.dequantize(index, &mut biases, |output, input, weight| weights[output * inputs + input] = weight)?;
        Ok(Self { inputs, weights, biases, norm: None })
    }

    /// Any BatchNorm, as the runtime takes it.
    fn norms(&self) -> Vec<[f32; 3]> {
        let unit = |norm: &BatchNorm, unit| [norm.mean[unit], norm.factor(unit) as f32, norm.shift[unit]];
        self.norm.iter().flat_map(|norm| (0..self.outputs()).map(move |index| unit(norm, index))).collect()
    }
}

impl Meaning for Dense {
    fn check(&self, shapes: &[Shape], _: Activation) -> Result<(), String> {
        let (inputs, outputs, weights) = (self.inputs, self.outputs(), self.weights.len());
        let finite = |numbers: &[f32]| numbers.iter().fold(true, |all, number| all & number.is_finite());
        let is_valid = |norm: &BatchNorm| {
            let tensors = [&norm.scale, &norm.shift, &norm.mean, &norm.variance];
            tensors.iter().all(|tensor| tensor.len() == outputs && finite(tensor))
                && (0..outputs).all(|unit| norm.factor(unit).is_finite())
        };
        Err(if !(1..=MAX_INPUTS).contains(&inputs) || !(1..=MAX_OUTPUTS).contains(&outputs) {
            format!(
                "has {inputs} inputs and {outputs} outputs; the limits are 1 to {MAX_INPUTS} and 1 to {MAX_OUTPUTS}"
            )
        } else if weights != inputs * outputs {
            format!("has {weights} weights for {inputs} x {outputs}")
        } else if !finite(&self.weights) || !finite(&self.biases) {
            "has a weight that is NaN or infinite; train again with a lower rate".to_owned()
        } else if !self.norm.as_ref().is_none_or(is_valid) {
            format!("has a BatchNorm without finite statistics for each of its {outputs} outputs")
        } else if shapes.len() != 1 || shapes[0].size() != inputs {
            format!("has {inputs} inputs, but the one before gives {}", shapes[0].size())
        } else {
            return Ok(());
        })
    }

    fn shape(&self, _: &[Shape]) -> Shape {
        Shape::flat(self.outputs())
    }

    fn parameters(&self) -> usize {
        self.weights.len() + self.outputs() * if self.norm.is_some() { 3 } else { 1 }
    }

    /// With the runtime's own kernel, which gives the same bits on every machine.
    fn evaluate(&self, tensors: &[(Shape, &[f32])]) -> Vec<f32> {
        let (inputs, outputs, rows) = (self.inputs, self.outputs(), tensors[0].1);
        let (weights, norms) = (&transpose(&self.weights, inputs), &self.norms());
        let layer = FloatLayer { inputs, outputs, weights, norms, biases: &self.biases, ..FloatLayer::default() };
        let (mut results, mut scratch) = (vec![0.0; rows.len() / inputs * outputs], [0; FloatLayer::SCRATCH_WORDS]);
        for (row, result) in rows.chunks(inputs).zip(results.chunks_mut(outputs)) {
            layer.run(row, result, &mut scratch).expect("the tensors have the layer's sizes");
        }
        results
    }

    fn lower(&self, _: Shape, origins: &[f32]) -> Body {
        let bias = |(row, &bias): (&[f32], &f32)| {
            let shifts = row.iter().zip(origins).map(|(&weight, &origin)| f64::from(weight) * f64::from(origin));
            (f64::from(bias) + shifts.sum::<f64>()) as f32
        };
        let biases: Vec<f32> = self.rows().zip(&self.biases).map(bias).collect();
        let mut constants = bytemuck::cast_slice(&[origins, &biases, self.norms().as_flattened()].concat()).to_vec();
        constants.extend_from_slice(bytemuck::cast_slice(&transpose(&self.weights, self.inputs)));
        let norm = if self.norm.is_some() { image::Node::NORM } else { 0 };
        Body::float(Operator::DenseF32, norm, [self.inputs, self.outputs()], constants)
    }

    fn quantize(&self, context: Quantizing) -> Result<(Body, Vec<Code>)> {
        let Quantizing { precision, activation, input: (_, inputs), output } = context;
        ensure!(
            output.is_some() == (activation == Activation::Relu),
            "an integer export needs a ReLU after each dense layer but the last, and none after that; export it as f32"
        );
        let (mut tensors, mut codes) = (IntegerTensors { inputs: self.inputs, ..Default::default() }, Vec::new());
        for place in 0..self.outputs() {
            let unit = output.as_ref().map_or(place, |wanted| wanted.order[place]);
            push_output(
                &mut tensors,
                self,
                unit,
                inputs,
                output.as_ref().map(|wanted| wanted.ceilings[unit]),
                precision,
            )?;
            codes
                .extend(output.as_ref().map(|wanted| Code::hidden(unit, tensors.scales[place], &wanted.spreads[unit])));
        }
        Ok((Body::Integer(tensors), codes))
    }
}

/// How often the kernel's loops turn for `node`. It skips zeros, so that is for an input with none.
///
/// A kernel lists its inputs in one or more *passes*. In each it takes a *block* of outputs into registers, and adds a
/// *tile* of weights to them for each group of inputs. A *lane* is one register's share of a tile.
pub(super) fn loops(node: &image::Node, layout: Layout) -> Loops {
    let (inputs, outputs) = (node.inputs(), node.outputs());
    let is_hidden = node.activation() == Activation::Relu;
    let (layer, output) = if is_hidden { ("hidden layer", "hidden output") } else { ("linear layer", "linear output") };
    let precision = match node.operator() {
        Some(Operator::DenseNarrow) => {
            // Each row of weights is taken in whole words, if it has any, and then byte by byte.
            let (words, bytes) = (outputs * (inputs / 4), outputs * (inputs % 4));
            return vec![(layer, 1), (output, outputs), ("row", outputs.min(words)), ("word", words), ("byte", bytes)];
        }
        Some(Operator::DenseF32) => Precision::F32,
        Some(Operator::DenseInt4) => Precision::Int4,
        _ => Precision::Int8,
    };
    let tiling = layout.tiling(precision);
    let (groups, padded) = (inputs.div_ceil(tiling.group), tiling.padded_outputs(outputs));
    let (passes, blocks) = (groups.div_ceil(128), padded / tiling.block);
    let (groups, passes, blocks, lanes, written) = match layout {
        _ if precision == Precision::F32 => {
            // The largest blocks, and then one for each smaller power of two.
            let (block, lanes) = if layout == Layout::Neon { (32, outputs / 4 + outputs % 4) } else { (16, outputs) };
            (inputs, inputs.div_ceil(128), outputs / block + (outputs % block).count_ones() as usize, lanes, outputs)
        }
        Layout::Dsp => (groups, groups.div_ceil(112), blocks, 0, padded),
        Layout::Helium => (groups, 1, blocks, 0, padded),
        Layout::Neon => (groups, 1, blocks.div_ceil(2), padded, padded),
        Layout::RiscV => {
            let last = [0, 2, 8, 12].into_iter().find(|&width| outputs % 16 <= width).unwrap_or(16);
            (groups, passes, blocks, outputs / 16 * 16 + last, outputs)
        }
        _ => (groups, passes, blocks, 0, padded),
    };
    vec![
        (layer, 1),
        ("input", inputs),
        ("origin", if precision == Precision::F32 && node.has(image::Node::READS_INPUT) { inputs } else { 0 }),
        ("pass", passes),
        ("block", passes * blocks),
        ("tile", groups * blocks),
        ("lane", groups * lanes),
        (output, if is_hidden { written } else { outputs }),
        ("norm", if node.has(image::Node::NORM) { outputs } else { 0 }),
    ]
}

/// The columns of a matrix whose rows have `width` values.
pub fn transpose(values: &[f32], width: usize) -> Vec<f32> {
    const BAND: usize = 64;
    let (rows, mut columns) = (values.len() / width, vec![0.0; values.len()]);
    // A band of rows stays in the cache while its columns are read.
    for (first, band) in (0..).step_by(BAND).zip(values.chunks(BAND * width)) {
        for (index, column) in columns.chunks_mut(rows).enumerate() {
            column[first..].iter_mut().zip(band.chunks(width)).for_each(|(value, row)| *value = row[index]);
        }
    }
    columns
}
