//! What every operator of a graph supplies on the host.

use emberling::Precision;
use emberling::image::Activation;
use serde::{Deserialize, Serialize};

use super::Quantize;
use crate::calibration::Spread;
use crate::image::{Body, Program, Tensor};
use crate::quantize::Code;
use crate::{Error, Result};

/// The sizes of one row's tensor, with the channels of a pixel side by side. A signal has a height of 1, and a plain
/// vector is the channels of one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// Rows of pixels.
    pub height: usize,
    /// Pixels in a row.
    pub width: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl Shape {
    /// That of a plain vector.
    pub const fn flat(channels: usize) -> Self {
        Self { height: 1, width: 1, channels }
    }

    /// The one with this height, width and number of channels.
    pub const fn of([height, width, channels]: [usize; 3]) -> Self {
        Self { height, width, channels }
    }

    /// Its height, its width and its number of channels.
    pub const fn sizes(self) -> [usize; 3] {
        [self.height, self.width, self.channels]
    }

    /// How many values it has.
    pub const fn size(self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} x {} x {}", self.height, self.width, self.channels)
    }
}

/// What an operator is told when the integer export of a perceptron reaches its node.
pub(crate) struct Quantizing<'a> {
    pub precision: Precision,
    pub activation: Activation,
    /// The shape of the tensor that it reads, and what each of that tensor's codes stands for.
    pub input: (Shape, &'a [Code]),
    /// `None` if the node gives the network's outputs, which are f32.
    pub output: Option<Wanted<'a>>,
}

/// What is known about the codes that a node is to give.
pub(crate) struct Wanted<'a> {
    /// How each value was spread in calibration.
    pub spreads: &'a [Spread],
    /// The order in which to store them.
    pub order: Vec<usize>,
    /// The activation that code 255 should stand for in each, if the node is free to choose.
    pub ceilings: Vec<f64>,
}

/// The host's side of one operator. Its `inputs` are as many as [`Meaning::check`] accepts.
pub(crate) trait Meaning {
    /// Says what is wrong with its parameters, with the tensors that it is given, or with its activation.
    fn check(&self, inputs: &[Shape], activation: Activation) -> Result<(), String>;

    /// The shape of its output.
    fn shape(&self, inputs: &[Shape]) -> Shape;

    /// How many numbers in it training learns.
    fn parameters(&self) -> usize {
        0
    }

    /// Its outputs in f32 for rows of inputs, before the activation.
    fn evaluate(&self, inputs: &[(Shape, &[f32])]) -> Vec<f32> {
        let tensors = Vec::from_iter(inputs.iter().enumerate().map(|(number, input)| Tensor::float(number, input.0)));
        let mut program = Program { steps: Vec::new(), given: inputs.len() - 1 };
        let result = self.lower(&tensors, &[], &mut program);
        program.run(inputs, result)
    }

    /// Adds its nodes to an f32 image, and gives its tensor. If it reads the network's input, it may subtract `origins` from
    /// that.
    fn lower(&self, inputs: &[Tensor], origins: &[f32], program: &mut Program) -> usize;

    /// Whether its codes stand for what those of its input do.
    fn keeps_grid(&self) -> bool {
        false
    }

    /// Adds its nodes to an int8 image whose tensors have [grids](crate::Grid), and gives its tensor. Unless it keeps its
    /// grid, it holds its codes within the bounds of `output`.
    fn lower_codes(&self, inputs: &[Tensor], output: &Quantize, program: &mut Program) -> Result<usize>;

    /// Its node in the integer image of a perceptron, and what the codes that it gives stand for.
    fn quantize(&self, _context: Quantizing) -> Result<(Body, Vec<Code>)> {
        Err(Error::Invalid("a perceptron has no such layer".to_owned()))
    }
}
