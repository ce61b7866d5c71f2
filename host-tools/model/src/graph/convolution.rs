//! Convolution in one or two dimensions, plain or depthwise.

use emberling::Layout;
use emberling::image::{Activation, FilterOrder, Form, Geometry};
use emberling::operator::Operator;
use serde::{Deserialize, Serialize};

use super::operator::{Meaning, Shape};
use super::{Dense, Quantize, Window, transpose};
use crate::Result;
use crate::grid::filters;
use crate::image::{Body, Program, Tensor};

/// Each output channel has a *filter*: a bias, and a weight for each value under the window. Outside the input lie zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Convolution {
    /// How the window slides. In one dimension its height is 1.
    pub window: Window,
    /// Whether each filter reads only one channel. If there are more filters than channels, neighbouring ones share theirs.
    pub is_depthwise: bool,
    /// A row of weights for each filter, by the window's rows, columns and then any channels. It has no BatchNorm.
    pub filters: Dense,
}

impl Convolution {
    /// Its way over `input`.
    pub fn geometry(&self, input: Shape) -> Geometry {
        self.window.geometry(input, self.filters.outputs())
    }
}

impl Meaning for Convolution {
    fn check(&self, inputs: &[Shape], activation: Activation) -> Result<(), String> {
        let (geometry, Window { size, stride, dilation, .. }) = (self.geometry(inputs[0]), self.window);
        let fits = (inputs.len() == 1 && geometry.is_valid() && self.filters.norm.is_none())
            && FilterOrder::new(Layout::Portable, &geometry, Form::Long, self.is_depthwise).is_some()
            && (!self.is_depthwise || geometry.filters.is_multiple_of(geometry.channels));
        if !fits {
            return Err(format!(
                "cannot slide {} filters of {size:?} with the stride {stride:?} and the dilation {dilation:?} over {} values",
                geometry.filters, inputs[0]
            ));
        }
        self.filters
            .check(&[Shape::flat(if self.is_depthwise { geometry.taps() } else { geometry.patch() })], activation)
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        self.window.output(inputs[0], self.filters.outputs())
    }

    fn parameters(&self) -> usize {
        self.filters.parameters()
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        let (geometry, Dense { inputs: width, weights, biases, .. }) = (self.geometry(inputs[0].shape), &self.filters);
        let numbers = [&biases[..], &transpose(weights, *width)].concat();
        let constants =
            [&geometry.to_words()[..], &[self.is_depthwise.into()], bytemuck::cast_slice(&numbers)].concat();
        let sizes = [geometry.inputs(), geometry.outputs()];
        program.push(inputs[0].number, Body::float(Operator::ConvolutionF32, 0, sizes, constants))
    }

    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize> {
        let geometry = self.geometry(inputs[0].shape);
        // With one channel, each filter reads them all.
        let is_depthwise = self.is_depthwise && geometry.channels > 1;
        let tensors = filters::quantize(&self.filters, geometry, is_depthwise, &inputs[0], output)?;
        Ok(program.push(inputs[0].number, Body::Filters(tensors)))
    }
}
