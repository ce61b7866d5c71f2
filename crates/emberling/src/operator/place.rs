//! Copies a tensor into a larger one. That pads it, or with one such node for each, joins several.
//!
//! The constants are the output's scale and offset, the [`Placement`], and the byte that fills the rest of the output. If
//! that is [`KEEP`], the rest stays as an earlier node left it.

use super::kernel::{Buffers, Extent, Kernel, Reuse, leading_quantization, words, works_on};
use crate::fault::Fault;
use crate::kernel::bytes::{self, Rows};
use crate::node::{Activation, Node};
use crate::view::view_mut;

/// In place of a byte to fill with.
pub const KEEP: u32 = 256;

/// Where a tensor goes. Each part has a number for the rows, the columns and the channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The shape of the input.
    pub input: [usize; 3],
    /// The shape of the output.
    pub output: [usize; 3],
    /// Where in the output the input starts.
    pub start: [usize; 3],
}

impl Placement {
    /// That of a node, and its byte to fill with.
    pub fn read(node: &Node) -> Option<(Self, u32)> {
        let (&[input, output, start], &fill) =
            (node.constants.get(2..)?.as_chunks().0.first_chunk()?, node.constants.get(11)?);
        let sizes = |[rows, columns, channels]: [u32; 3]| [rows as usize, columns as usize, channels as usize];
        Some((Self { input: sizes(input), output: sizes(output), start: sizes(start) }, fill))
    }
}

pub(crate) struct Place;

fn place(node: &Node, mut input: &[u8], output: &mut [u8]) -> Option<()> {
    let (Placement { input: [rows, columns, channels], output: [_, width, depth], start }, fill) =
        Placement::read(node)?;
    let size = if node.has(Node::FLOAT_INPUT) { 4 } else { 1 };
    let output = output.get_mut(..node.outputs().wrapping_mul(size))?;
    if fill != KEEP && node.inputs() < node.outputs() {
        bytes::fill(output, fill as u8);
    }
    let (bytes, pitch) = (channels.wrapping_mul(size), depth.wrapping_mul(size));
    for row in 0..rows {
        let pixel = row.wrapping_add(start[0]).wrapping_mul(width).wrapping_add(start[1]);
        let target = output.get_mut(pixel.wrapping_mul(depth).wrapping_add(start[2]).wrapping_mul(size)..)?;
        let source = input.split_off(..bytes.checked_mul(columns)?)?;
        bytes::copy_rows(target, pitch, source, Rows { count: columns, bytes, pitch: bytes })?;
    }
    Some(())
}

impl Kernel for Place {
    fn extent(node: &Node) -> Option<Extent> {
        let words = if node.has(Node::FLOAT_INPUT) { words::<f32> } else { words::<u8> };
        let reuse = if Placement::read(node)?.1 == KEEP { Reuse::Updates } else { Reuse::Never };
        Some(Extent { input: words(node.inputs())?, output: words(node.outputs())?, scratch: 0, constants: 12, reuse })
    }

    fn is_valid(node: &Node) -> bool {
        let size = |[rows, columns, channels]: [usize; 3]| rows.checked_mul(columns)?.checked_mul(channels);
        Placement::read(node).is_some_and(|(Placement { input, output, start }, fill)| {
            (works_on::<u8>(node) || works_on::<f32>(node) && fill.is_multiple_of(KEEP))
                && (fill <= KEEP && node.activation() == Activation::None)
                && (size(input), size(output)) == (Some(node.inputs()), Some(node.outputs()))
                && input.iter().zip(start).zip(output).all(|((size, start), room)| size.saturating_add(start) <= room)
        })
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        buffers.check_finite(node)?;
        place(node, buffers.input, view_mut(buffers.output)).ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        leading_quantization(node).filter(|_| !node.has(Node::FLOAT_OUTPUT))
    }
}
