//! The sum, the difference or the product of two tensors, value by value.
//!
//! The right operand is repeated until it is as long as the left, so it may be one pixel or one number. If it is among the
//! node's constants, the left one is the node's input. Otherwise it is the input, and the left one lies in the output.

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::kernel::{Buffers, Extent, Kernel, Reuse, leading_quantization, words, works_on};
use crate::fault::Fault;
use crate::kernel::tensors::Tensors;
use crate::kernel::unroll::unroll;
use crate::kernel::{self, bytes};
use crate::node::{Activation, Node};
use crate::rescale::Rescale;
use crate::view::{view, view_mut};

/// What is done with two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arithmetic {
    /// `left + right`.
    Add = 0,
    /// `left - right`.
    Subtract = 1,
    /// `left * right`.
    Multiply = 2,
}

/// A node's constants, read in place.
///
/// In f32 they are the arithmetic, the length of a constant operand or 0, and that operand. For codes, the output's scale and
/// offset come first. The length is followed by a multiplier and an exponent, the output's code for zero and its bounds, two
/// tables of 256 i32, and the operand. A code is rescaled from the sum or the product of each operand's entry in its table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operands<'a> {
    /// What is done with them. For codes, the right table of a difference is negated.
    pub arithmetic: Arithmetic,
    /// The bytes of the right one, if it is constant.
    pub constant: &'a [u8],
    /// For codes, the words between the length and the operand.
    pub rescaling: &'a [u32],
}

impl<'a> Operands<'a> {
    /// Those of a node that combines.
    pub fn read(node: &Node<'a>) -> Option<Self> {
        let (skipped, rescaling, size) = if node.has(Node::FLOAT_INPUT) { (0, 0, 4) } else { (2, 3 + 512, 1) };
        let (&[arithmetic, length], mut rest) = node.constants.get(skipped..)?.split_first_chunk()?;
        let arithmetic = *[Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Multiply].get(arithmetic as usize)?;
        let (rescaling, constant) =
            (rest.split_off(..rescaling)?, view(rest).get(..(length as usize).checked_mul(size)?)?);
        Some(Self { arithmetic, constant, rescaling })
    }

    /// Replaces each left operand, in the output, by what `combine` makes of it and the right one.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn apply<T: Pod>(&self, node: &Node, buffers: &mut Buffers, combine: impl Fn(T, T) -> T) -> Option<()> {
        let bytes = |values: usize| values.wrapping_mul(size_of::<T>());
        let (left, right) = match self.constant {
            [] => {
                (view_mut(buffers.output).get_mut(..bytes(node.outputs()))?, buffers.input.get(..bytes(node.inputs()))?)
            }
            constant => (Tensors::copied(buffers.input, buffers.output, bytes(node.outputs()))?, constant),
        };
        let (mut left, right): (&mut [T], &[T]) = (view_mut(left), view(right));
        while !left.is_empty() && !right.is_empty() {
            combine_into(left.split_off_mut(..right.len())?, right, &combine);
        }
        Some(())
    }
}

/// On a computer it takes blocks of a fixed size first, which compilers vectorize even where there are tables to read.
#[inline(always)]
fn combine_into<T: Pod>(mut left: &mut [T], mut right: &[T], combine: impl Fn(T, T) -> T) {
    const BLOCK: usize = 16;
    if cfg!(not(target_os = "none")) {
        let (lefts, rights);
        ((lefts, left), (rights, right)) = (left.as_chunks_mut::<BLOCK>(), right.as_chunks::<BLOCK>());
        for (left, right) in lefts.iter_mut().zip(rights) {
            let mut block = *left;
            unroll::<BLOCK>(
                #[inline(always)]
                |at| block[at] = combine(block[at], right[at]),
            );
            *left = block;
        }
    }
    left.iter_mut().zip(right).for_each(|(left, &right)| *left = combine(*left, right));
}

fn extent<T>(node: &Node) -> Option<Extent> {
    let (Operands { constant, rescaling, .. }, output) = (Operands::read(node)?, words::<T>(node.outputs())?);
    let constants = if rescaling.is_empty() { 2 } else { 4 } + rescaling.len() + constant.len().div_ceil(4);
    let reuse = if constant.is_empty() { Reuse::Updates } else { Reuse::InPlace(output) };
    Some(Extent { input: words::<T>(node.inputs())?, output, scratch: 0, constants, reuse })
}

fn is_valid<T>(node: &Node) -> bool {
    let fits = |Operands { constant, .. }| match constant.len() / size_of::<T>() {
        0 => node.outputs().is_multiple_of(node.inputs()),
        length => node.outputs().is_multiple_of(length) && node.inputs() == node.outputs(),
    };
    works_on::<T>(node) && node.activation() == Activation::None && Operands::read(node).is_some_and(fits)
}

/// On codes.
pub(crate) struct Codes;

impl Codes {
    #[inline(always)]
    fn combine(node: &Node, buffers: &mut Buffers) -> Option<()> {
        let operands = Operands::read(node)?;
        let (&[multiplier, exponent, codes], tables) = view::<_, i32>(operands.rescaling).split_first_chunk()?;
        let [lefts, rights] = tables.as_chunks::<256>().0.first_chunk()?;
        let (rescale, [zero, low, high, _]) = (Rescale { multiplier, exponent }, codes.to_le_bytes());
        let entries = move |left: u8, right: u8| (lefts[usize::from(left)], rights[usize::from(right)]);
        if operands.arithmetic == Arithmetic::Multiply {
            let product = |(left, right): (i32, i32)| rescale.code(left.wrapping_mul(right), zero);
            operands.apply(node, buffers, |left, right| product(entries(left, right)))?;
        } else if let Some(shrinking) = rescale.shrinking(zero) {
            let sum = move |(left, right): (i32, i32)| shrinking.code(left.wrapping_add(right));
            operands.apply(node, buffers, move |left, right| sum(entries(left, right)))?;
        } else {
            let sum = |(left, right): (i32, i32)| rescale.code(left.wrapping_add(right), zero);
            operands.apply(node, buffers, |left, right| sum(entries(left, right)))?;
        }
        bytes::bound(view_mut(buffers.output).get_mut(..node.outputs())?, [low, high]);
        Some(())
    }
}

impl Kernel for Codes {
    fn extent(node: &Node) -> Option<Extent> {
        extent::<u8>(node)
    }

    fn is_valid(node: &Node) -> bool {
        is_valid::<u8>(node)
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        let done = kernel::vectorized(
            #[inline(always)]
            || Self::combine(node, buffers),
        );
        done.ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        leading_quantization(node)
    }
}

/// In f32.
pub(crate) struct Float;

impl Kernel for Float {
    fn extent(node: &Node) -> Option<Extent> {
        extent::<f32>(node)
    }

    fn is_valid(node: &Node) -> bool {
        is_valid::<f32>(node)
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        buffers.check_finite(node)?;
        let operands = Operands::read(node).ok_or(Fault::Malformed)?;
        let combine = |left: f32, right: f32| match operands.arithmetic {
            Arithmetic::Add => left + right,
            Arithmetic::Subtract => left - right,
            Arithmetic::Multiply => left * right,
        };
        operands.apply(node, buffers, combine).ok_or(Fault::Malformed)
    }
}
