//! The node that says how a tensor is held in 8 bits.

use emberling::image::Activation;
use emberling::operator::function::Function;
use serde::{Deserialize, Serialize};

use super::operator::{Meaning, Shape};
use crate::Result;
use crate::grid::Grid;
use crate::image::{Program, Tensor};

/// Gives the tensor that it reads a grid for int8. In f32 it only holds each value within its bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantize {
    /// What the codes stand for.
    pub grid: Grid,
    /// The lowest and the highest value. They may be infinite.
    pub bounds: [f32; 2],
    /// What an int8 file states about the layer before. With it, that layer gives the bits that TFLite Micro gives.
    pub stated: Option<Stated>,
}

/// The integers of a layer in an int8 file. Both lists are empty if it has no weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    /// What a weight of 1 stands for: one for each output channel.
    pub scales: Vec<f32>,
    /// One for each output channel. An f32 would not hold them.
    pub biases: Vec<i32>,
    /// Whether it is a fully connected layer with one scale for all. TFLite Micro rounds that times the input's to f32.
    pub has_one_scale: bool,
}

impl Quantize {
    /// One with no bounds.
    pub const fn to(grid: Grid) -> Self {
        Self { grid, bounds: [f32::NEG_INFINITY, f32::INFINITY], stated: None }
    }

    /// The lowest and the highest code.
    pub fn code_bounds(&self) -> [u8; 2] {
        self.bounds.map(|bound| self.grid.code(bound))
    }

    /// What it does in f32.
    pub const fn function(&self) -> Function {
        Function::Clip(self.bounds[0], self.bounds[1])
    }
}

impl Meaning for Quantize {
    fn check(&self, inputs: &[Shape], activation: Activation) -> Result<(), String> {
        let mut scales = self.stated.iter().flat_map(|stated| &stated.scales);
        if !self.grid.is_valid() || !scales.all(|scale| scale.is_finite() && *scale >= 0.0) {
            return Err("has a scale that is not a positive number".to_owned());
        }
        self.function().check(inputs, activation)
    }

    fn shape(&self, inputs: &[Shape]) -> Shape {
        inputs[0]
    }

    fn lower(&self, inputs: &[Tensor], origins: &[f32], program: &mut Program) -> usize {
        self.function().lower(inputs, origins, program)
    }

    /// For a tensor that has codes already.
    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize> {
        Function::IDENTITY.lower_codes(inputs, output, program)
    }
}
