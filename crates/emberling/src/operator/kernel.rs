//! What every operator of the graph supplies, and the memory that it works in.

use crate::fault::Fault;
use crate::geometry::{Axis, Geometry};
use crate::layout::Layout;
use crate::node::{Activation, Node};
use crate::view::view;

/// The words that a node takes. The host plans the arena from these, and the device checks the plan against them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Its input.
    pub input: usize,
    /// Its output, with any padding that its kernel writes.
    pub output: usize,
    /// What it needs only while it runs.
    pub scratch: usize,
    /// Its constants, in the image.
    pub constants: usize,
    /// Whether its output may lie where a tensor does that it reads.
    pub reuse: Reuse,
}

/// How a node may use the memory of a tensor that no later node reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// Its input and its output lie apart.
    Never,
    /// They may also start at the same offset, and then take this many words together.
    InPlace(usize),
    /// They lie apart, and it reads a second tensor, which lies where its output goes.
    Updates,
}

/// The memory of one node. Each part may be longer than the node's [`Extent`], or for a malformed image shorter. The input
/// of a node that runs in place is empty, as it lies in the output.
pub(crate) struct Buffers<'a> {
    pub input: &'a [u8],
    pub output: &'a mut [u32],
    pub scratch: &'a mut [u32],
    /// That of the image's weights. Firmware has only one, and does not store it.
    #[cfg(not(target_os = "none"))]
    layout: Layout,
}

impl<'a> Buffers<'a> {
    /// Divides `arena` at the offsets in a node's header. Each part reaches up to the next, and the scratch memory is the last.
    #[inline(always)]
    #[cfg_attr(target_os = "none", expect(unused_variables))]
    pub fn of(header: &[u32; Node::HEADER_WORDS], arena: &'a mut [u32], layout: Layout) -> Option<Self> {
        let [input, output, scratch] = Node::offsets_in(header);
        let (tensors, scratch) = arena.split_at_mut_checked(scratch)?;
        let (input, output) = if input <= output {
            let (lower, upper) = tensors.split_at_mut_checked(output)?;
            (lower.get_mut(input..)?, upper)
        } else {
            let (lower, upper) = tensors.split_at_mut_checked(input)?;
            (upper, lower.get_mut(output..)?)
        };
        Some(Self {
            input: view(input),
            output,
            scratch,
            #[cfg(not(target_os = "none"))]
            layout,
        })
    }

    /// For a node that runs outside an arena.
    #[cfg(not(target_os = "none"))]
    pub const fn new(input: &'a [u8], output: &'a mut [u32], scratch: &'a mut [u32], layout: Layout) -> Self {
        Self { input, output, scratch, layout }
    }

    /// Refuses an input of the network that is NaN or infinite, which a maximum or a bound would hide from later nodes.
    pub fn check_finite(&self, node: &Node) -> Result<(), Fault> {
        let input = if self.input.is_empty() { view(self.output) } else { view::<_, f32>(self.input) };
        let checked = if node.has(Node::READS_INPUT) && node.has(Node::FLOAT_INPUT) { node.inputs() } else { 0 };
        let wild = input.iter().take(checked).position(|input| !input.is_finite());
        wild.map_or(Ok(()), |input| Err(Fault::FeatureNotFinite(input as u16)))
    }

    #[inline(always)]
    pub const fn layout(&self) -> Layout {
        cfg_select! {
            target_os = "none" => Layout::NATIVE,
            _ => self.layout,
        }
    }
}

/// The device's side of one operator.
pub(crate) trait Kernel {
    /// What `node` takes, or `None` if it is past the operator's limits. It reads no weight.
    fn extent(node: &Node) -> Option<Extent>;

    /// Whether the activation, the flags and the constants of `node` make sense. [`Kernel::run`] is safe without that.
    fn is_valid(node: &Node) -> bool;

    /// Computes the node's output.
    fn run(node: &Node, buffers: &mut Buffers) -> Result<(), Fault>;

    /// What its output codes stand for: a scale for each channel, and an offset for each unless all are zero.
    fn quantization<'a>(_node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
        None
    }

    /// Runs the first arenas of `rows`, which lie `stride` words apart, if that beats one by one. Returns how many.
    fn run_together(_node: &Node, _rows: &mut [u32], _stride: usize) -> Option<usize> {
        Some(0)
    }
}

/// The words that so many values take, unless they are none or too many.
pub(super) fn words<T>(values: usize) -> Option<usize> {
    (1..=Geometry::MAX_VALUES).contains(&values).then(|| (values * size_of::<T>()).div_ceil(4))
}

/// Whether `node` reads and writes values of this type, and has no other flag.
pub(super) fn works_on<T>(node: &Node) -> bool {
    let flags = if size_of::<T>() == 4 { Node::FLOAT_INPUT | Node::FLOAT_OUTPUT } else { 0 };
    node.spec().flags & !Node::READS_INPUT == flags
}

/// Whether `geometry` is valid, and that of `node`.
pub(super) fn has_geometry(node: &Node, geometry: &Geometry) -> bool {
    geometry.is_valid() && (geometry.inputs(), geometry.outputs()) == (node.inputs(), node.outputs())
}

/// The quantization of a node whose constants start with one scale and one offset for all its codes.
pub(super) fn leading_quantization<'a>(node: &Node<'a>) -> Option<(&'a [f32], &'a [f32])> {
    view(node.constants).get(..2)?.split_at_checked(1)
}

/// Whether `node` pools values of this type with the geometry that starts `words`, and each window meets the input.
pub(super) fn is_pooling<T>(node: &Node, mut words: &[u32]) -> bool {
    let meets = |axis: &Axis| {
        axis.dilation == 1 && axis.before < axis.window && axis.start(axis.output - 1) < axis.input as isize
    };
    Geometry::read(&mut words).is_some_and(|geometry| {
        (works_on::<T>(node) && has_geometry(node, &geometry) && node.activation() == Activation::None)
            && (geometry.filters == geometry.channels && meets(&geometry.down) && meets(&geometry.across))
    })
}
