//! The executor: runs a node in its part of the arena, with the kernel that the firmware has for it.

use crate::fault::Fault;
use crate::layout::Layout;
use crate::node::Node;
use crate::operator::kernel::Buffers;
use crate::operator::{Operator, Run};
use crate::view::view;

/// For each operator that can be a node, its kernel if that is linked.
pub(crate) type Kernels = [Option<Run>; Operator::KERNELS.len()];

/// What the nodes of one image run with.
pub(crate) struct Executor<'a> {
    pub kernels: &'static Kernels,
    /// The network's input starts it. While the feature plan runs, its slots follow that.
    pub arena: &'a mut [u32],
    pub layout: Layout,
}

impl Executor<'_> {
    /// Runs the nodes that are stored in `words`, and returns the outputs of the last. `input` stands in for the start of
    /// the arena.
    #[inline(never)]
    pub fn run_all(&mut self, mut words: &[u32], input: &Option<&[u8]>) -> Result<&[f32], Fault> {
        loop {
            let (header, constants) = Node::split_off(&mut words).ok_or(Fault::Malformed)?;
            self.run_stored(header, constants, input)?;
            if words.is_empty() {
                return self.outputs(header);
            }
        }
    }

    /// Runs one node.
    #[inline(never)]
    pub fn run(&mut self, node: &Node, input: &Option<&[u8]>) -> Result<(), Fault> {
        self.run_stored(&node.header, node.constants, input)
    }

    /// The f32 that the node with this header wrote.
    #[inline(always)]
    pub fn outputs(&self, header: &[u32; Node::HEADER_WORDS]) -> Result<&[f32], Fault> {
        let node = Node { header: *header, layout: self.layout, constants: &[] };
        let words = self.arena.get(node.offsets()[1]..).ok_or(Fault::Malformed)?;
        words.get(..node.outputs()).map(view).ok_or(Fault::Malformed)
    }

    #[inline(always)]
    fn run_stored(
        &mut self,
        header: &[u32; Node::HEADER_WORDS],
        constants: &[u32],
        input: &Option<&[u8]>,
    ) -> Result<(), Fault> {
        let node = Node { header: *header, layout: self.layout, constants };
        let mut buffers = Buffers::of(header, self.arena, self.layout).ok_or(Fault::Malformed)?;
        if node.has(Node::READS_INPUT)
            && let Some(input) = input
        {
            buffers.input = input;
        }
        let index = usize::from(node.spec().operator).wrapping_sub(Operator::FIRST_NODE);
        let Some(Some(kernel)) = self.kernels.get(index) else { return Err(Fault::UnknownKernel) };
        kernel(header, constants, &mut buffers)
    }
}
