//! The widths of the learned layers, and the forward pass through them.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::kernel::layer::FloatLayer;
use crate::kernel::scratch::list_words;

/// The widths of some f32 layers. A ReLU follows every one but the last.
///
/// Their *parameters* lie layer after layer. In a layer, each input has a row with its weight to each output, and the
/// biases are one more row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The first zero ends them.
    widths: [u16; Self::MAX_LAYERS + 1],
}

impl Shape {
    /// The most layers that can be learned at once.
    pub const MAX_LAYERS: usize = 12;

    /// From the width of the input, then that of each layer's output. Each is from 1 to 65,535.
    pub const fn new(mut widths: &[usize]) -> Option<Self> {
        let mut shape = Self { widths: [0; Self::MAX_LAYERS + 1] };
        let mut count = 0;
        while let [width, rest @ ..] = widths {
            if count > Self::MAX_LAYERS || *width == 0 || *width > u16::MAX as usize {
                return None;
            }
            shape.widths[count] = *width as u16;
            (count, widths) = (count + 1, rest);
        }
        if count < 2 { None } else { Some(shape) }
    }

    /// The inputs and the outputs of layer `index`.
    pub const fn layer(&self, index: usize) -> Option<(usize, usize)> {
        if index >= Self::MAX_LAYERS || self.widths[index] == 0 || self.widths[index + 1] == 0 {
            return None;
        }
        Some((self.widths[index] as usize, self.widths[index + 1] as usize))
    }

    /// The inputs and the outputs of each layer.
    pub fn layers(&self) -> impl Iterator<Item = (usize, usize)> + use<'_> {
        (0..).map_while(|index| self.layer(index))
    }

    /// The width of the input.
    pub const fn inputs(&self) -> usize {
        self.widths[0] as usize
    }

    /// The width of the output.
    pub fn outputs(&self) -> usize {
        self.layers().last().map_or(0, |(_, outputs)| outputs)
    }

    /// The number of weights and biases.
    pub const fn parameters(&self) -> usize {
        self.sizes().parameters
    }

    pub(super) const fn sizes(&self) -> Sizes {
        let (mut sizes, mut index) = (Sizes { parameters: 0, units: 0, list: 0 }, 0);
        while let Some((inputs, outputs)) = self.layer(index) {
            sizes.parameters = sizes.parameters.saturating_add((inputs + 1) * outputs);
            sizes.units += outputs;
            if list_words(inputs) > sizes.list {
                sizes.list = list_words(inputs);
            }
            index += 1;
        }
        sizes
    }

    /// Leaves every layer's outputs in `activations`, one after the other, and returns the last layer's.
    #[inline(never)]
    pub(super) fn forward<'a>(
        &self,
        mut parameters: &[f32],
        inputs: &[f32],
        mut activations: &'a mut [f32],
        list: &mut [u32],
    ) -> Result<&'a [f32], Error> {
        if inputs.len() != self.inputs() {
            return Err(Error::FeatureCount { expected: self.inputs() as u32, found: inputs.len() as u32 });
        }
        let mut last = None;
        for (index, (width, outputs)) in self.layers().enumerate() {
            let weights = parameters.split_off(..width * outputs).ok_or(Error::MalformedImage)?;
            let biases = parameters.split_off(..outputs).ok_or(Error::MalformedImage)?;
            let sums = activations.split_off_mut(..outputs).ok_or(Error::MalformedImage)?;
            let relu = self.layer(index + 1).is_some();
            let layer = FloatLayer { inputs: width, outputs, relu, origins: &[], biases, norms: &[], weights };
            layer.run(last.unwrap_or(inputs), sums, list)?;
            last = Some(&*sums);
        }
        last.ok_or(Error::NoSuchLayer)
    }
}

/// What a shape takes, in words.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub parameters: usize,
    /// The outputs of all layers.
    pub units: usize,
    /// The forward kernel's list of inputs that are not zero.
    pub list: usize,
}
