//! Functions of one number, such as activations. The constants are the function's [words](Function::to_words).

use serde::{Deserialize, Serialize};

use super::kernel::{Buffers, Extent, Kernel, Reuse, words, works_on};
use crate::fault::Fault;
use crate::kernel::tensors::Tensors;
use crate::node::{Activation, Node};
use crate::view::view_mut;

/// A function of one number `x`. Checkpoints and images store these by their place in the list, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    /// `x`, held within a lower and an upper bound.
    Clip(f32, f32),
    /// `x` above zero, and else `x` times this slope.
    LeakyRelu(f32),
    /// With `alpha` and `gain`: `gain * x` above zero, and else `gain * alpha * (e^x - 1)`. SELU is one of these.
    Elu(f32, f32),
    /// With `slope` and `offset`: `slope * x + offset`, held within 0 and 1.
    HardSigmoid(f32, f32),
    /// The hyperbolic tangent.
    Tanh,
    /// `1 / (1 + e^-x)`.
    Sigmoid,
    /// `x` times the standard normal distribution's probability below `x`.
    Gelu,
    /// The usual approximation of that by a hyperbolic tangent.
    GeluTanh,
    /// `x` times its sigmoid.
    Silu,
    /// `x` times `x / 6 + 1 / 2` held within 0 and 1.
    HardSwish,
}

impl Function {
    /// `max(0, x)`.
    pub const RELU: Self = Self::Clip(0.0, f32::INFINITY);
    /// `x`.
    pub const IDENTITY: Self = Self::Clip(f32::NEG_INFINITY, f32::INFINITY);
    /// The words that an image stores for one.
    pub const WORDS: usize = 3;

    /// Its value, with the same bits on every core. NaN stays NaN.
    #[inline(never)]
    pub fn at(self, x: f32) -> f32 {
        let sigmoid = |x: f32| 1.0 / (1.0 + libm::expf(-x));
        match self {
            Self::Clip(low, high) => clip(x, low, high),
            Self::LeakyRelu(slope) => x * if x > 0.0 { 1.0 } else { slope },
            Self::Elu(alpha, gain) => gain * if x > 0.0 { x } else { alpha * libm::expm1f(x) },
            Self::HardSigmoid(slope, offset) => clip(slope * x + offset, 0.0, 1.0),
            Self::Tanh => libm::tanhf(x),
            Self::Sigmoid => sigmoid(x),
            Self::Gelu => 0.5 * x * (1.0 + libm::erff(x * core::f32::consts::FRAC_1_SQRT_2)),
            Self::GeluTanh => 0.5 * x * (1.0 + libm::tanhf(0.797_884_6 * (x + 0.044_715 * x * x * x))),
            Self::Silu => x * sigmoid(x),
            Self::HardSwish => x * clip(x + 3.0, 0.0, 6.0) / 6.0,
        }
    }

    /// Its place in the list, and two f32 for its parameters.
    pub const fn to_words(self) -> [u32; Self::WORDS] {
        let (number, first, second) = match self {
            Self::Clip(low, high) => (0, low, high),
            Self::LeakyRelu(slope) => (1, slope, 0.0),
            Self::Elu(alpha, gain) => (2, alpha, gain),
            Self::HardSigmoid(slope, offset) => (3, slope, offset),
            Self::Tanh => (4, 0.0, 0.0),
            Self::Sigmoid => (5, 0.0, 0.0),
            Self::Gelu => (6, 0.0, 0.0),
            Self::GeluTanh => (7, 0.0, 0.0),
            Self::Silu => (8, 0.0, 0.0),
            Self::HardSwish => (9, 0.0, 0.0),
        };
        [number, first.to_bits(), second.to_bits()]
    }

    /// The function whose words start `words`.
    pub fn read(words: &[u32]) -> Option<Self> {
        let &[number, first, second] = words.first_chunk()?;
        let (first, second) = (f32::from_bits(first), f32::from_bits(second));
        Some(match number {
            0 => Self::Clip(first, second),
            1 => Self::LeakyRelu(first),
            2 => Self::Elu(first, second),
            3 => Self::HardSigmoid(first, second),
            4 => Self::Tanh,
            5 => Self::Sigmoid,
            6 => Self::Gelu,
            7 => Self::GeluTanh,
            8 => Self::Silu,
            9 => Self::HardSwish,
            _ => return None,
        })
    }
}

#[inline(always)]
fn clip(x: f32, low: f32, high: f32) -> f32 {
    let x = if x <= low { low } else { x };
    if x >= high { high } else { x }
}

/// Applies a function to each f32.
pub(crate) struct Apply;

impl Kernel for Apply {
    fn extent(node: &Node) -> Option<Extent> {
        let input = words::<f32>(node.inputs())?;
        Some(Extent { input, output: input, scratch: 0, constants: Function::WORDS, reuse: Reuse::InPlace(input) })
    }

    fn is_valid(node: &Node) -> bool {
        (works_on::<f32>(node) && node.inputs() == node.outputs() && node.activation() == Activation::None)
            && Function::read(node.constants).is_some()
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        buffers.check_finite(node)?;
        let values = Tensors::copied(buffers.input, buffers.output, node.inputs().wrapping_mul(4));
        let (function, values) =
            Function::read(node.constants).zip(values.map(view_mut::<_, f32>)).ok_or(Fault::Malformed)?;
        match function {
            Function::Clip(low, high) => values.iter_mut().for_each(|value| *value = clip(*value, low, high)),
            _ => values.iter_mut().for_each(|value| *value = function.at(*value)),
        }
        Ok(())
    }
}
