//! The fully connected layer: each output is a bias plus a weighted sum of all inputs.

use super::kernel::{Buffers, Extent, Kernel};
use crate::error::Error;
use crate::fault::Fault;
use crate::kernel::layer::{FloatLayer, IntegerLayer};
use crate::kernel::{self, scratch};
use crate::layout::Layout;
use crate::node::{Activation, Node, NodeSpec};
use crate::precision::Precision;
use crate::tiling::Tiling;
use crate::view::{view, view_mut};

/// The most inputs that a dense layer can have.
pub const MAX_INPUTS: usize = 65_535;
/// The most outputs that a dense layer can have. With it, no count of weights overflows 32 bits.
pub const MAX_OUTPUTS: usize = 16_384;

/// The widths, cut to bits with which no count of weights overflows. That is quicker than checking them for each record.
#[inline(always)]
const fn widths(node: &Node) -> (usize, usize) {
    (node.inputs() & MAX_INPUTS, node.outputs() & (2 * MAX_OUTPUTS - 1))
}

fn is_within_limits(node: &Node) -> bool {
    (1..=MAX_INPUTS).contains(&node.inputs()) && (1..=MAX_OUTPUTS).contains(&node.outputs())
}

/// f32 weights. The constants are origins if it reads the network's input, biases, any BatchNorm, and weights.
pub(crate) struct Float;

impl Float {
    #[inline(always)]
    fn lengths(node: &Node) -> [usize; 4] {
        let (inputs, outputs) = widths(node);
        let origins = if node.has(Node::READS_INPUT) { inputs } else { 0 };
        [origins, outputs, if node.has(Node::NORM) { 3 * outputs } else { 0 }, inputs * outputs]
    }

    #[inline(always)]
    pub fn layer<'a>(node: &Node<'a>) -> Option<FloatLayer<'a>> {
        let (mut rest, [origins, biases, norms, weights]) = (view::<_, f32>(node.constants), Self::lengths(node));
        Some(FloatLayer {
            inputs: widths(node).0,
            outputs: biases,
            relu: node.activation() == Activation::Relu,
            origins: rest.split_off(..origins)?,
            biases: rest.split_off(..biases)?,
            norms: rest.split_off(..norms)?.as_chunks().0,
            weights: rest.get(..weights)?,
        })
    }
}

impl Kernel for Float {
    #[inline(always)]
    fn extent(node: &Node) -> Option<Extent> {
        let ((input, output), [a, b, c, d]) = (widths(node), Self::lengths(node));
        Some(Extent { input, output, scratch: scratch::list_words(input), constants: a + b + c + d })
    }

    fn is_valid(node: &Node) -> bool {
        is_within_limits(node) && node.has(Node::FLOAT_INPUT) && node.has(Node::FLOAT_OUTPUT)
    }

    #[inline(always)]
    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        let layer = Self::layer(node).ok_or(Fault::Malformed)?;
        layer.run(view(buffers.input), view_mut(buffers.output), buffers.scratch).map_err(|error| match error {
            Error::FeatureNotFinite { feature } => Fault::FeatureNotFinite(feature),
            _ => Fault::Malformed,
        })
    }
}

/// Integer weights of `BITS` bits, in the tiles of the image's layout or, if `NARROW`, in plain rows. The constants are
/// biases, multipliers, a scale for each code, and weights.
pub(crate) struct Integer<const BITS: u32, const NARROW: bool>;

impl<const BITS: u32, const NARROW: bool> Integer<BITS, NARROW> {
    #[inline(always)]
    fn tiling(layout: Layout) -> Tiling {
        if NARROW { Tiling::NARROW } else { layout.tiling(if BITS == 4 { Precision::Int4 } else { Precision::Int8 }) }
    }

    #[inline(always)]
    fn extent_in(layout: Layout, node: &Node) -> Option<Extent> {
        let ((inputs, outputs), tiling) = (widths(node), Self::tiling(layout));
        let (padded, gives_codes) = (tiling.padded_outputs(outputs), !node.has(Node::FLOAT_OUTPUT));
        Some(Extent {
            input: inputs.div_ceil(4),
            output: if gives_codes { padded.div_ceil(4) } else { padded },
            scratch: padded + if NARROW { 0 } else { scratch::integer_words(layout, inputs) },
            constants: 2 * padded + if gives_codes { outputs } else { 0 } + tiling.words(inputs, outputs),
        })
    }

    #[inline(always)]
    fn layer_in<'a>(layout: Layout, node: &Node<'a>) -> Option<IntegerLayer<'a>> {
        let ((inputs, outputs), tiling) = (widths(node), Self::tiling(layout));
        let (padded, gives_codes) = (tiling.padded_outputs(outputs), !node.has(Node::FLOAT_OUTPUT));
        let mut rest = node.constants.get(..Self::extent_in(layout, node)?.constants)?;
        let (biases, multipliers) = (view(rest.split_off(..padded)?), view(rest.split_off(..padded)?));
        let scales = view(rest.split_off(..if gives_codes { outputs } else { 0 })?);
        Some(IntegerLayer { inputs, outputs, gives_codes, tiling, biases, multipliers, scales, weights: rest })
    }

    pub fn layer<'a>(node: &Node<'a>) -> Option<IntegerLayer<'a>> {
        Self::layer_in(node.layout.supported(), node)
    }

    /// For weights in the layout of another kind of core.
    #[inline(never)]
    fn run_foreign(spec: NodeSpec, constants: &[u32], buffers: &mut Buffers) -> Option<()> {
        let node = Node::new(spec, [0; 3], buffers.layout(), constants);
        let layer = Self::layer_in(node.layout, &node)?;
        kernel::portable::run(&layer, buffers.input.get(..layer.inputs)?, buffers.output, buffers.scratch)
    }

    #[inline(always)]
    fn run_native(node: &Node, buffers: &mut Buffers) -> Option<()> {
        let layer = Self::layer_in(Layout::NATIVE, node)?;
        kernel::integer(NARROW, &layer, buffers.input.get(..layer.inputs)?, buffers.output, buffers.scratch)
    }
}

impl<const BITS: u32, const NARROW: bool> Kernel for Integer<BITS, NARROW> {
    fn extent(node: &Node) -> Option<Extent> {
        Self::extent_in(node.layout.supported(), node)
    }

    fn is_valid(node: &Node) -> bool {
        let layout = node.layout.supported();
        NARROW == layout.is_narrow(node.outputs())
            && is_valid_integer(node, Self::tiling(layout).padded_outputs(widths(node).1))
    }

    #[inline(always)]
    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault> {
        // With a constant layout the sizes of tiles fold into the code, which counts in small layers.
        match node.layout.supported() {
            Layout::NATIVE => Self::run_native(node, buffers),
            _ => Self::run_foreign(node.spec(), node.constants, buffers),
        }
        .ok_or(Fault::Malformed)
    }

    fn quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        Some((Self::layer(node)?.scales, &[]))
    }

    fn run_together(node: &Node, rows: &mut [u32], stride: usize) -> Option<usize> {
        if NARROW || node.layout != Layout::NATIVE {
            return Some(0);
        }
        let ([input, output, _], extent) = (node.offsets(), Self::extent(node)?);
        kernel::integer_rows(
            &Self::layer(node)?,
            rows,
            stride,
            [input..input + extent.input, output..output + extent.output],
        )
    }
}

#[inline(never)]
fn is_valid_integer(node: &Node, padded: usize) -> bool {
    let gives_codes = !node.has(Node::FLOAT_OUTPUT);
    let multipliers = node.constants.get(padded..2 * padded).filter(|_| gives_codes).unwrap_or_default();
    // Holding a code at 0 is the ReLU, and an f32 output has none.
    is_within_limits(node)
        && gives_codes == (node.activation() == Activation::Relu)
        && !node.has(Node::FLOAT_INPUT | Node::NORM)
        && multipliers.iter().fold(0, |bits, multiplier| bits | multiplier) >> 31 == 0
}
