//! One node of an image's graph, read in place: a header of six words, and then its operator's constants.

use core::ops::Range;

use serde::{Deserialize, Serialize};

use crate::layout::Layout;

/// What is applied to each of a node's outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// Nothing.
    #[default]
    None = 0,
    /// `max(0, x)`.
    Relu = 1,
}

/// What a node does, apart from its constants and its place in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeSpec {
    /// The number of its [`Operator`](crate::operator::Operator).
    pub operator: u8,
    /// The number of its [`Activation`].
    pub activation: u8,
    /// Any of [`Node::READS_INPUT`], [`Node::FLOAT_INPUT`], [`Node::FLOAT_OUTPUT`] and [`Node::NORM`].
    pub flags: u8,
    /// How many values it reads.
    pub inputs: u32,
    /// How many values it writes.
    pub outputs: u32,
}

/// One step of the network: an operator, the tensors that it reads and writes, and its constants.
#[derive(Clone, Copy, Debug)]
pub struct Node<'a> {
    /// The first three words each hold a byte of the [`NodeSpec`] under a 24-bit offset.
    pub(crate) header: [u32; Node::HEADER_WORDS],
    pub(crate) layout: Layout,
    pub(crate) constants: &'a [u32],
}

impl<'a> Node<'a> {
    /// The words before the constants.
    pub const HEADER_WORDS: usize = 6;
    /// The flag of a node that reads the network's input, which starts the arena.
    pub const READS_INPUT: u8 = 1;
    /// The flag of a node whose inputs are f32, and not 8-bit codes.
    pub const FLOAT_INPUT: u8 = 2;
    /// The same for its outputs.
    pub const FLOAT_OUTPUT: u8 = 4;
    /// The flag of a node with a BatchNorm that is not folded into its weights.
    pub const NORM: u8 = 8;

    /// A node whose input, output and scratch memory start at `offsets`, in words from the start of the arena.
    #[inline(always)]
    pub fn new(spec: NodeSpec, offsets: [usize; 3], layout: Layout, constants: &'a [u32]) -> Self {
        let NodeSpec { operator, activation, flags, inputs, outputs } = spec;
        let word = |byte: u8, offset: usize| u32::from(byte) | (offset as u32) << 8;
        let (input, output, scratch) =
            (word(operator, offsets[0]), word(activation, offsets[1]), word(flags, offsets[2]));
        Self { header: [input, output, scratch, inputs, outputs, constants.len() as u32], layout, constants }
    }

    /// Takes the header and the constants of the first node off `words`.
    #[inline(always)]
    pub(crate) fn split_off(words: &mut &'a [u32]) -> Option<(&'a [u32; Node::HEADER_WORDS], &'a [u32])> {
        let (header @ [.., length], rest) = words.split_first_chunk::<{ Node::HEADER_WORDS }>()?;
        let constants;
        (constants, *words) = rest.split_at_checked(*length as usize)?;
        Some((header, constants))
    }

    /// The words that an image stores before its constants.
    pub const fn header(&self) -> [u32; Node::HEADER_WORDS] {
        self.header
    }

    /// What it does.
    #[inline(always)]
    pub const fn spec(&self) -> NodeSpec {
        let [operator, activation, flags, inputs, outputs, _] = self.header;
        NodeSpec { operator: operator as u8, activation: activation as u8, flags: flags as u8, inputs, outputs }
    }

    /// Where its input, its output and its scratch memory start, in words from the start of the arena.
    #[inline(always)]
    pub const fn offsets(&self) -> [usize; 3] {
        Self::offsets_in(&self.header)
    }

    #[inline(always)]
    pub(crate) const fn offsets_in(&[input, output, scratch, ..]: &[u32; Node::HEADER_WORDS]) -> [usize; 3] {
        [(input >> 8) as usize, (output >> 8) as usize, (scratch >> 8) as usize]
    }

    /// Its weights and attributes, which its operator explains.
    pub const fn constants(&self) -> &'a [u32] {
        self.constants
    }

    /// How many values it reads.
    #[inline(always)]
    pub const fn inputs(&self) -> usize {
        self.spec().inputs as usize
    }

    /// How many values it writes.
    #[inline(always)]
    pub const fn outputs(&self) -> usize {
        self.spec().outputs as usize
    }

    /// Whether it has `flag`.
    #[inline(always)]
    pub const fn has(&self, flag: u8) -> bool {
        self.spec().flags & flag != 0
    }

    /// What it applies to its outputs.
    #[inline(always)]
    pub const fn activation(&self) -> Activation {
        if self.spec().activation == Activation::Relu as u8 { Activation::Relu } else { Activation::None }
    }

    /// The bytes of the arena that hold its outputs.
    pub(crate) const fn output_bytes(&self) -> Range<usize> {
        let start = 4 * self.offsets()[1];
        start..start.wrapping_add(self.outputs() << if self.has(Self::FLOAT_OUTPUT) { 2 } else { 0 })
    }
}
