//! Max pooling: each output is the largest value of one channel within a window. Pixels outside the input do not count.
//!
//! The constants are the geometry. For codes, scales and then as many offsets follow: one for each channel, or one for all.
//! A larger code must stand for more.

use core::marker::PhantomData;

use super::kernel::{Buffers, Extent, Kernel, Reuse, is_pooling, words};
use crate::fault::Fault;
use crate::geometry::Geometry;
use crate::kernel::bytes;
use crate::node::Node;
use crate::view::{view, view_mut};

/// On codes, or on f32.
pub(crate) struct MaxPool<T>(PhantomData<T>);

impl<T> MaxPool<T> {
    const SIZE: usize = size_of::<T>();

    #[inline(always)]
    fn pool(node: &Node, input: &[u8], mut output: &mut [u8]) -> Option<()> {
        let geometry = Geometry::read(&mut { node.constants })?;
        for corner in geometry.corners() {
            let (largest, mut is_first) = (output.split_off_mut(..geometry.channels * Self::SIZE)?, true);
            geometry.for_each_tap(corner, |offset| {
                let pixel = input.get(offset.wrapping_mul(Self::SIZE)..)?;
                if core::mem::take(&mut is_first) {
                    bytes::copy(largest, pixel)
                } else if Self::SIZE == 1 {
                    bytes::raise(largest, pixel)
                } else {
                    let pairs = view_mut::<_, f32>(largest).iter_mut().zip(view::<_, f32>(pixel));
                    pairs.for_each(|(largest, &value)| *largest = if value > *largest { value } else { *largest });
                    Some(())
                }
            })?;
        }
        Some(())
    }
}

impl<T> Kernel for MaxPool<T> {
    fn extent(node: &Node) -> Option<Extent> {
        let mut rest = node.constants;
        let channels = Geometry::read(&mut rest)?.channels;
        let numbers = match Self::SIZE {
            1 if rest.len() == 2 => 2,
            1 => 2 * channels,
            _ => 0,
        };
        let (input, output) = (words::<T>(node.inputs())?, words::<T>(node.outputs())?);
        Some(Extent { input, output, scratch: 0, constants: Geometry::WORDS + numbers, reuse: Reuse::Never })
    }

    fn is_valid(node: &Node) -> bool {
        is_pooling::<T>(node, node.constants)
    }

    #[inline(always)]
    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        if Self::SIZE > 1 {
            buffers.check_finite(node)?;
        }
        Self::pool(node, buffers.input, view_mut(buffers.output)).ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        let numbers = view(node.constants).get(Geometry::WORDS..)?;
        numbers.split_at_checked(numbers.len() / 2)
    }
}
