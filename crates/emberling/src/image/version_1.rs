//! Reads an image of version 1, with its layers as nodes.
//!
//! That version has only dense layers, one after the other. Each is three words (its widths, its flags, and the number of
//! words that follow) and then the same constants as its node. It stores no offsets, but its RAM suffices for this plan:
//! the outputs of every second layer lie at the arena's start, like the input, and those of the others after the widest
//! of these.

use super::description::{Description, NamedHead};
use super::header::{Field, Header};
use crate::executor::Executor;
use crate::fault::Fault;
use crate::node::{Activation, Node, NodeSpec};
use crate::operator::{Extent, Operator};
use crate::plan::Plan;
use crate::precision::Precision;
use crate::reader::Reader;

/// What reads an image of version 1.
#[expect(clippy::type_complexity, reason = "each is the spec of one function below")]
pub(crate) struct Version1 {
    pub description: fn(Header<'_>) -> Description<'_>,
    pub node: fn(Header<'_>, usize) -> Option<Node<'_>>,
    pub run_all: for<'e> fn(Header, &'e mut Executor, &Option<&[u8]>) -> Result<&'e [f32], Fault>,
}

#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_version_1"))]
pub(super) static VERSION_1: Version1 = Version1 { description, node, run_all };

/// It is one postcard record, of a head and a plan, and starts at byte 108, where version 2 has the product.
fn description(image: Header<'_>) -> Description<'_> {
    let all = Reader(image.0.get(Field::Product as usize..Field::NodesStart.read(image.0) as usize));
    let mut reader = all;
    NamedHead::read(&mut reader);
    let (rest, plan) = (reader.0.map_or(0, <[u8]>::len), Plan::read(&mut reader));
    let heads = all.0.zip(reader.0).and_then(|(all, _)| all.get(..all.len().checked_sub(rest)?));
    Description { heads: heads.unwrap_or_default(), plan }
}

/// The flag of every layer but the last: a ReLU follows, and an integer layer gives codes.
const HIDDEN: u32 = 1;
const NORM: u32 = 2;
const MAX_LAYERS: usize = 64;

/// Layer `index` as a node. It is `None` if any layer is malformed.
#[inline(never)]
fn node(image: Header<'_>, index: usize) -> Option<Node<'_>> {
    let (mut words, precision, layout) = (image.split()?.1, image.precision(), image.layout().supported());
    // The words of the widest tensor with an even number, and of the widest with an odd one.
    let (mut even, mut odd, mut place, mut width, mut wanted) = (0, 0, 0, 0, None);
    while let Some((&[widths, stored_flags, length], rest)) = words.split_first_chunk().filter(|_| place < MAX_LAYERS) {
        let constants;
        (constants, words) = rest.split_at_checked(length as usize)?;
        let (hidden, float) = (stored_flags & HIDDEN != 0, precision == Precision::F32);
        if stored_flags > HIDDEN | NORM || hidden == words.is_empty() || (place > 0 && widths & 0xffff != width) {
            return None;
        }
        let flag = |flag: u8, is_set: bool| flag * u8::from(is_set);
        let spec = NodeSpec {
            operator: Operator::dense(precision, layout, (widths >> 16) as usize) as u8,
            activation: hidden.into(),
            flags: flag(Node::READS_INPUT, place == 0)
                | flag(Node::FLOAT_INPUT, float)
                | flag(Node::FLOAT_OUTPUT, float || !hidden)
                | flag(Node::NORM, stored_flags & NORM != 0),
            inputs: widths & 0xffff,
            outputs: widths >> 16,
        };
        let Extent { input, output, .. } = Node::new(spec, [0; 3], layout, constants).extent()?;
        (even, odd) = if place % 2 == 0 { (even.max(input), odd.max(output)) } else { (even.max(output), odd) };
        wanted = wanted.or((place == index).then_some((spec, constants)));
        (place, width) = (place + 1, widths >> 16);
    }
    let (spec, constants) = wanted?;
    let offsets = if index.is_multiple_of(2) { [0, even, even + odd] } else { [even, 0, even + odd] };
    Some(Node::new(spec, offsets, layout, constants))
}

fn run_all<'e>(image: Header, executor: &'e mut Executor, input: &Option<&[u8]>) -> Result<&'e [f32], Fault> {
    for index in 0..MAX_LAYERS {
        let node = &node(image, index);
        let node = node.as_ref().ok_or(Fault::Malformed)?;
        executor.run(node, input)?;
        if node.activation() == Activation::None {
            return executor.outputs(&node.header);
        }
    }
    Err(Fault::Malformed)
}
