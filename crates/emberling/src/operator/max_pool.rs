//! Max pooling: each output is the largest value of one channel within a window of pixels.
//!
//! The constants are the input's height, width and channels, the output's height and width, the window's, and the
//! stride's. For codes, a scale for each channel and then an offset for each follow. A larger code must stand for more.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::kernel::{Buffers, Extent, Kernel};
use crate::fault::Fault;
use crate::node::{Activation, Node};
use crate::view::{view, view_mut};

/// The words of constants that give the sizes.
pub const SIZES: usize = 9;

/// On codes, or on f32.
pub(crate) struct MaxPool<T>(PhantomData<T>);

impl<T: Pod + PartialOrd> MaxPool<T> {
    const IS_FLOAT: bool = size_of::<T>() == 4;

    #[inline(always)]
    fn pool(node: &Node, inputs: &[T], outputs: &mut [T]) -> Option<()> {
        let [_, width, channels, rows, columns, window_height, window_width, down, across] = sizes(node)?;
        let mut outputs = outputs.get_mut(..node.outputs())?;
        for (top, left) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row * down, column * across))) {
            let pixel = outputs.split_off_mut(..channels).filter(|pixel| !pixel.is_empty())?;
            for (y, x) in (top..top + window_height).flat_map(|y| (left..left + window_width).map(move |x| (y, x))) {
                let values = inputs.get(y.wrapping_mul(width).wrapping_add(x).wrapping_mul(channels)..)?;
                for (largest, &value) in pixel.iter_mut().zip(values) {
                    if (y, x) == (top, left) || value > *largest {
                        *largest = value;
                    }
                }
            }
        }
        Some(())
    }
}

impl<T: Pod + PartialOrd> Kernel for MaxPool<T> {
    fn extent(node: &Node) -> Option<Extent> {
        let words = |values: usize| (values < 1 << 24).then(|| (values * size_of::<T>()).div_ceil(4));
        let constants = SIZES + if Self::IS_FLOAT { 0 } else { 2 * sizes(node)?[2] };
        Some(Extent { input: words(node.inputs())?, output: words(node.outputs())?, scratch: 0, constants })
    }

    fn is_valid(node: &Node) -> bool {
        is_valid(node, if Self::IS_FLOAT { Node::FLOAT_INPUT | Node::FLOAT_OUTPUT } else { 0 })
    }

    #[inline(always)]
    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        let inputs = view(buffers.input).get(..node.inputs()).ok_or(Fault::Malformed)?;
        // A maximum would hide NaN from the layers that follow.
        if Self::IS_FLOAT && node.has(Node::READS_INPUT) {
            let wild = view::<T, f32>(inputs).iter().position(|input| !input.is_finite());
            wild.map_or(Ok(()), |input| Err(Fault::FeatureNotFinite(input as u16)))?;
        }
        Self::pool(node, inputs, view_mut(buffers.output)).ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        let numbers = view(node.constants).get(SIZES..)?;
        numbers.split_at_checked(numbers.len() / 2)
    }
}

/// Each size has at most 16 bits.
#[inline(always)]
fn sizes(node: &Node) -> Option<[usize; SIZES]> {
    Some(node.constants.first_chunk::<SIZES>()?.map(|size| usize::from(size as u16)))
}

#[inline(never)]
fn is_valid(node: &Node, flags: u8) -> bool {
    let Some([height, width, channels, rows, columns, window_height, window_width, down, across]) = sizes(node) else {
        return false;
    };
    node.constants.iter().take(SIZES).all(|size| (1..=0xffff).contains(size))
        && ((rows - 1) * down + window_height <= height && (columns - 1) * across + window_width <= width)
        && (height * width).checked_mul(channels) == Some(node.inputs())
        && rows * columns * channels == node.outputs()
        && (node.spec().flags & !Node::READS_INPUT, node.activation()) == (flags, Activation::None)
}
