//! What the dense kernels are given. A layer exists only if every tensor has the length that its widths imply, and that
//! is all that a kernel may rely on.

use crate::tiling::Tiling;
use crate::view::view;

/// An int8 or int4 layer. An output's sum is its bias plus each input's code times its weight, modulo 2³².
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct IntegerLayer<'a> {
    /// The width of the input.
    pub inputs: usize,
    /// The width of the output.
    pub outputs: usize,
    /// Whether its outputs are 8-bit codes, or else f32.
    pub gives_codes: bool,
    /// Where each weight lies.
    pub tiling: Tiling,
    /// One for each padded output.
    pub biases: &'a [i32],
    /// One for each padded output. A code is `sum * multiplier >> 32`, held within 0 to 255, and its multiplier is not
    /// negative. For an f32 output it is the bits of an f32, by which `sum as f32` is multiplied.
    pub multipliers: &'a [i32],
    /// For each code, the activation that 1 stands for. Scoring does not need it.
    pub scales: &'a [f32],
    /// Whole tiles.
    pub weights: &'a [u32],
}

impl IntegerLayer<'_> {
    /// The weight from `input` to `output`.
    #[inline(always)]
    pub fn weight(&self, output: usize, input: usize) -> i8 {
        self.tiling.read(view(self.weights), self.inputs, output, input)
    }
}

/// An f32 layer. An output starts as its bias; each input that is not +0, in order, then adds its rounded product.
#[derive(Clone, Copy, Debug, Default)]
pub struct FloatLayer<'a> {
    /// The width of the input.
    pub inputs: usize,
    /// The width of the output.
    pub outputs: usize,
    /// Whether a ReLU follows.
    pub relu: bool,
    /// What is subtracted from each input, so that its commonest value becomes a zero to skip. It may be empty.
    pub origins: &'a [f32],
    /// One for each output.
    pub biases: &'a [f32],
    /// An unfolded BatchNorm: `[mean, factor, shift]` for each output, which becomes `(sum - mean) * factor + shift`.
    pub norms: &'a [[f32; 3]],
    /// For each input, its weight to each output.
    pub weights: &'a [f32],
}
