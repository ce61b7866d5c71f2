//! What every operator of the graph supplies, and the memory that it works in.

use crate::fault::Fault;
use crate::layout::Layout;
use crate::node::Node;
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
}

/// The memory of one node. Each part may be longer than the node's [`Extent`], or for a malformed image shorter.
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
        let (input, output) = if input < output {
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
