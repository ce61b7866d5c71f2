//! What every operator of a graph supplies on the host.

use emberling::Precision;
use emberling::image::Activation;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::calibration::Spread;
use crate::image::Body;
use crate::quantize::Code;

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

    /// How many values it has.
    pub const fn size(self) -> usize {
        self.height.saturating_mul(self.width).saturating_mul(self.channels)
    }
}

/// What an operator is told when an integer export reaches its node.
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
    fn evaluate(&self, inputs: &[(Shape, &[f32])]) -> Vec<f32>;

    /// Its node in an f32 image. If it reads the network's input, it may subtract `origins` from that.
    fn lower(&self, input: Shape, origins: &[f32]) -> Body;

    /// Its node in an integer image, and what the codes that it gives stand for.
    fn quantize(&self, context: Quantizing) -> Result<(Body, Vec<Code>)>;
}
