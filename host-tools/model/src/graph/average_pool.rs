//! Average pooling.

use emberling::image::{Activation, Geometry};
use emberling::operator::Operator;
use serde::{Deserialize, Serialize};

use super::operator::{Meaning, Shape};
use super::{Quantize, Window};
use crate::Result;
use crate::grid::rescale;
use crate::image::{Body, Program, Tensor};

/// Each output is the mean of one channel within a window. Pixels outside the input do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AveragePool {
    /// It is not dilated.
    pub window: Window,
    /// Whether its codes are rounded as by TFLite's `MEAN`, which may give them a new scale. Its window then has no padding.
    pub is_mean: bool,
}

impl Meaning for AveragePool {
    fn check(&self, inputs: &[Shape], _: Activation) -> Result<(), String> {
        if self.is_mean && self.window.padding != [[0, 0]; 2] {
            return Err("is a mean with padding".to_owned());
        }
        self.window.check_pooling(inputs)
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        self.window.output(inputs[0], inputs[0].channels)
    }

    fn lower(&self, inputs: &[Tensor], _: &[f32], program: &mut Program) -> usize {
        let geometry = self.window.geometry(inputs[0].shape, inputs[0].shape.channels);
        let sizes = [geometry.inputs(), geometry.outputs()];
        program.push(inputs[0].number, Body::float(Operator::AveragePoolF32, 0, sizes, geometry.to_words().into()))
    }

    fn keeps_grid(&self) -> bool {
        !self.is_mean
    }

    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize> {
        let (input, geometry) = (inputs[0], self.window.geometry(inputs[0].shape, inputs[0].shape.channels));
        let mut factor = rescale(f64::from(input.grid.scale) / f64::from(output.grid.scale))?;
        let shift = (Geometry::taps(&geometry).ilog2() as i32).min(31 + factor.exponent);
        factor.multiplier = ((i64::from(factor.multiplier) << shift) / geometry.taps() as i64) as i32;
        let numbers = if self.is_mean { [factor.multiplier.max(1), factor.exponent - shift] } else { [0, 0] };
        let [low, high] = output.code_bounds();
        let codes = u32::from_le_bytes([input.grid.zero, output.grid.zero, low, high]);
        let constants =
            [&output.grid.to_words()[..], &geometry.to_words(), &numbers.map(|it| it as u32), &[codes]].concat();
        let sizes = [geometry.inputs(), geometry.outputs()];
        Ok(program.push(input.number, Body::plain(Operator::AveragePool, 0, sizes, constants)))
    }
}
