//! Convolution on codes, plain or depthwise. [`Filters`] explains its constants.

use super::kernel::{Buffers, Extent, Kernel, Reuse, has_geometry, leading_quantization, words, works_on};
use crate::fault::Fault;
use crate::geometry::Geometry;
use crate::kernel::bytes;
use crate::kernel::convolution::{self, depthwise};
use crate::kernel::filters::Filters;
use crate::kernel::tensors::Tensors;
use crate::node::Node;
use crate::rescale::Form;
use crate::view::view;

/// In a depthwise one each filter reads a single channel, and neighbouring filters share it.
pub(crate) struct Convolution<const DEPTHWISE: bool>;

impl<const DEPTHWISE: bool> Convolution<DEPTHWISE> {
    #[inline(always)]
    fn convolve(node: &Node, buffers: &mut Buffers) -> Option<()> {
        let filters = Filters::read(node.constants, buffers.layout(), DEPTHWISE)?;
        let layout = buffers.layout();
        // The kernel with a plane has copied a channel before it writes it.
        let lead = if cfg!(kernel = "dsp") && filters.order.plane.is_some() { 0 } else { filters.lead };
        let mut tensors = Tensors::new(buffers.input, buffers.output, node.inputs(), lead)?;
        if DEPTHWISE {
            depthwise::run(&filters, layout, &mut tensors, buffers.scratch)?;
        } else {
            convolution::run(&filters, layout, &mut tensors, buffers.scratch)?;
        }
        bytes::bound(tensors.output(0, node.outputs())?, filters.bounds);
        Some(())
    }
}

impl<const DEPTHWISE: bool> Kernel for Convolution<DEPTHWISE> {
    fn extent(node: &Node) -> Option<Extent> {
        let filters =
            node.filters().filter(|filters| filters.geometry.is_valid() && filters.lead <= Geometry::MAX_VALUES)?;
        let (input, output, layout) =
            (words::<u8>(node.inputs())?, words::<u8>(node.outputs())?, node.layout.supported());
        let scratch = if DEPTHWISE { depthwise::scratch_words } else { convolution::scratch_words }(&filters, layout);
        let constants = Filters::HEADER_WORDS + 4 * filters.order.padded + filters.weights.len();
        Some(Extent { input, output, scratch, constants, reuse: Reuse::InPlace(output.max(filters.lead + input)) })
    }

    fn is_valid(node: &Node) -> bool {
        node.filters().is_some_and(|filters| is_valid(node, &filters))
    }

    #[inline(always)]
    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        Self::convolve(node, buffers).ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        leading_quantization(node)
    }
}

#[inline(never)]
fn is_valid(node: &Node, filters: &Filters) -> bool {
    let (geometry, [low, high]) = (&filters.geometry, filters.bounds);
    let is_sound = |filter| {
        let rescale = filters.rescale(filter);
        let exponents = if filters.form == Form::Long { -31..=30 } else { -23..=6 };
        (rescale.multiplier >= 0 && exponents.contains(&rescale.exponent))
            && rescale.to_words(filters.zero) == filters.rescale_words(filter)
    };
    let are_bytes = || view::<_, i16>(filters.weights).iter().all(|&weight| i8::try_from(weight).is_ok());
    (works_on::<u8>(node) && has_geometry(node, geometry))
        && (filters.order.tiling.is_some() || geometry.filters.is_multiple_of(geometry.channels) && are_bytes())
        && (low <= high && (filters.form != Form::Short || low >= filters.zero))
        && (0..geometry.filters).all(is_sound)
}
