//! Average pooling: each output is the mean of one channel within a window. Pixels outside the input do not count.

use super::kernel::{Buffers, Extent, Kernel, Reuse, is_pooling, leading_quantization, words};
use crate::fault::Fault;
use crate::geometry::Geometry;
use crate::kernel::bytes;
use crate::node::Node;
use crate::rescale::Rescale;
use crate::view::{view, view_mut};

/// On codes. The constants are the output's scale and offset, the geometry, a multiplier and an exponent, and four codes:
/// the input's and the output's for zero, and the output's bounds.
///
/// With a multiplier of 0 the mean of the codes is rounded half away from 128, as by TFLite's average pooling. With another
/// their sum is rescaled, as by its mean.
pub(crate) struct Codes;

impl Codes {
    fn pool(node: &Node, Buffers { input, output, scratch, .. }: &mut Buffers) -> Option<()> {
        let mut rest = node.constants.get(2..)?;
        let (geometry, &[multiplier, exponent, codes]) = (Geometry::read(&mut rest)?, rest.first_chunk()?);
        let (rescale, [input_zero, zero, low, high]) =
            (Rescale { multiplier: multiplier as i32, exponent: exponent as i32 }, codes.to_le_bytes());
        let (sums, output) = (scratch.get_mut(..geometry.channels)?, view_mut(output).get_mut(..node.outputs())?);
        let mut rest = &mut *output;
        for corner in geometry.corners() {
            let mut count = 0_u32;
            bytes::fill(view_mut(sums), 0);
            geometry.for_each_tap(corner, |offset| {
                count += 1;
                bytes::add(sums, input.get(offset..)?)
            })?;
            for (code, &sum) in rest.split_off_mut(..sums.len())?.iter_mut().zip(&*sums) {
                *code = if multiplier == 0 {
                    let half = if sum > count << 7 { count / 2 } else { count.wrapping_sub(1) / 2 };
                    sum.wrapping_add(half).checked_div(count)? as u8
                } else {
                    rescale.code(sum.wrapping_sub(count.wrapping_mul(input_zero.into())) as i32, zero)
                };
            }
        }
        bytes::bound(output, [low, high]);
        Some(())
    }
}

impl Kernel for Codes {
    fn extent(node: &Node) -> Option<Extent> {
        let (input, output) = (words::<u8>(node.inputs())?, words::<u8>(node.outputs())?);
        let scratch = Geometry::read(&mut node.constants.get(2..)?)?.channels;
        Some(Extent { input, output, scratch, constants: 2 + Geometry::WORDS + 3, reuse: Reuse::Never })
    }

    fn is_valid(node: &Node) -> bool {
        is_pooling::<u8>(node, node.constants.get(2..).unwrap_or_default())
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        Self::pool(node, buffers).ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        leading_quantization(node)
    }
}

/// In f32. The constants are the geometry. The pixels are added in order, and their sum is divided by their number.
pub(crate) struct Float;

impl Float {
    fn pool(node: &Node, input: &[f32], mut output: &mut [f32]) -> Option<()> {
        let geometry = Geometry::read(&mut { node.constants })?;
        for corner in geometry.corners() {
            let (sums, mut count) = (output.split_off_mut(..geometry.channels)?, 0_u32);
            sums.fill(0.0);
            geometry.for_each_tap(corner, |offset| {
                count += 1;
                input.get(offset..).map(|pixel| sums.iter_mut().zip(pixel).for_each(|(sum, value)| *sum += value))
            })?;
            sums.iter_mut().for_each(|sum| *sum /= count as f32);
        }
        Some(())
    }
}

impl Kernel for Float {
    fn extent(node: &Node) -> Option<Extent> {
        let (input, output) = (words::<f32>(node.inputs())?, words::<f32>(node.outputs())?);
        Some(Extent { input, output, scratch: 0, constants: Geometry::WORDS, reuse: Reuse::Never })
    }

    fn is_valid(node: &Node) -> bool {
        is_pooling::<f32>(node, node.constants)
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        buffers.check_finite(node)?;
        Self::pool(node, view(buffers.input), view_mut(buffers.output)).ok_or(Fault::Malformed)
    }
}
