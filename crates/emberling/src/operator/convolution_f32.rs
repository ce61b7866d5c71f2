//! Convolution in f32, plain or depthwise.
//!
//! The constants are the geometry, a word that is 1 if it is depthwise, a bias for each filter, and the weights: by the
//! window's rows, columns and any channels, and then by filter.

use super::kernel::{Buffers, Extent, Kernel, Reuse, has_geometry, words, works_on};
use crate::fault::Fault;
use crate::geometry::Geometry;
use crate::kernel::layer::FloatLayer;
use crate::kernel::{self, patch, scratch};
use crate::node::{Activation, Node};
use crate::view::{view, view_mut};

pub(crate) struct Convolution;

/// Its geometry, whether it is depthwise, and the dense layer that has its numbers.
fn read<'a>(node: &Node<'a>) -> Option<(Geometry, bool, FloatLayer<'a>)> {
    let mut rest = node.constants;
    let geometry = Geometry::read(&mut rest).filter(Geometry::is_valid)?;
    let (is_depthwise, outputs) = (*rest.split_off_first().filter(|&&flag| flag <= 1)? == 1, geometry.filters);
    let inputs = if is_depthwise { geometry.taps() } else { geometry.patch() };
    let (biases, weights) = (view(rest.split_off(..outputs)?), view(rest.get(..inputs.checked_mul(outputs)?)?));
    Some((geometry, is_depthwise, FloatLayer { inputs, outputs, biases, weights, ..FloatLayer::default() }))
}

fn convolve(node: &Node, Buffers { input, output, scratch, .. }: &mut Buffers) -> Option<()> {
    let (geometry, is_depthwise, layer) = read(node)?;
    let ((patch, list), mut output) = (scratch.split_at_mut_checked(geometry.patch())?, view_mut::<_, f32>(output));
    for corner in geometry.corners() {
        patch::gather(&geometry, 4, corner, (input, 0), view_mut(patch))?;
        let sums = output.split_off_mut(..geometry.filters)?;
        if is_depthwise {
            kernel::vectorized(
                #[inline(always)]
                || depthwise(&layer, view(patch), geometry.channels, sums),
            )?;
        } else {
            layer.run(view(patch), sums, list).ok()?;
        }
    }
    Some(())
}

/// Each sum starts as its bias, and each tap adds its rounded product in turn.
#[inline(always)]
fn depthwise(layer: &FloatLayer, mut patch: &[f32], channels: usize, sums: &mut [f32]) -> Option<()> {
    let (multiplier, mut weights) = (sums.len().checked_div(channels)?, layer.weights);
    sums.iter_mut().zip(layer.biases).for_each(|(sum, bias)| *sum = *bias);
    while let Some((pixel, weights)) = patch.split_off(..channels).zip(weights.split_off(..sums.len())) {
        let products = sums.iter_mut().zip(weights);
        if multiplier == 1 {
            products.zip(pixel).for_each(|((sum, weight), value)| *sum += value * weight);
        } else {
            let values = pixel.iter().flat_map(|value| core::iter::repeat_n(value, multiplier));
            products.zip(values).for_each(|((sum, weight), value)| *sum += value * weight);
        }
    }
    Some(())
}

impl Kernel for Convolution {
    fn extent(node: &Node) -> Option<Extent> {
        let ((geometry, _, layer), input, output) =
            (read(node)?, words::<f32>(node.inputs())?, words::<f32>(node.outputs())?);
        let (scratch, constants) = (
            geometry.patch() + scratch::list_words(layer.inputs),
            Geometry::WORDS + 1 + layer.outputs + layer.weights.len(),
        );
        Some(Extent { input, output, scratch, constants, reuse: Reuse::Never })
    }

    fn is_valid(node: &Node) -> bool {
        read(node).is_some_and(|(geometry, is_depthwise, _)| {
            (works_on::<f32>(node) && has_geometry(node, &geometry) && node.activation() == Activation::None)
                && (!is_depthwise || geometry.filters.is_multiple_of(geometry.channels))
        })
    }

    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        buffers.check_finite(node)?;
        convolve(node, buffers).ok_or(Fault::Malformed)
    }
}
