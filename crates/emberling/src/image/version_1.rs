//! Reads an image of version 1, with its layers as nodes.
//!
//! That version has only dense layers, one after the other. Each is three words (its widths, its flags, and the number of
//! words that follow) and then the same constants as its node. It stores no offsets, but its RAM suffices for this plan:
//! the outputs of every second layer lie at the arena's start, like the input, and those of the others after the widest
//! of these.

use core::mem::MaybeUninit;

use super::description::{Description, NamedHead};
use super::header::{Field, Header};
use crate::node::{Node, Signature};
use crate::operator::{Extent, Operator};
use crate::plan::Plan;
use crate::precision::Precision;
use crate::reader::Reader;

/// Room for a node's header, which spares the executor a copy.
pub(crate) type HeaderRoom = MaybeUninit<[u32; Node::HEADER_WORDS]>;
/// A node's header and its constants.
type Parts<'h, 'a> = (&'h [u32; Node::HEADER_WORDS], &'a [u32]);

/// What reads an image of version 1.
pub(crate) struct Version1 {
    pub description: fn(Header<'_>) -> Description<'_>,
    pub node: for<'h, 'a> fn(Header<'a>, usize, &'h mut HeaderRoom) -> Option<Parts<'h, 'a>>,
}

#[cfg_attr(feature = "c-symbols", unsafe(export_name = "emberling_operator_version_1"))]
pub(super) static VERSION_1: Version1 = Version1 { description, node };

/// It is one postcard record, of a head and a plan, and starts where the product is now.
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

/// Layer `index` as a node. A malformed layer gives none, or one that fails its check.
fn node<'h, 'a>(image: Header<'a>, index: usize, room: &'h mut HeaderRoom) -> Option<Parts<'h, 'a>> {
    let (mut words, precision, layout) = (image.node_words()?, image.precision(), image.layout().supported());
    // The words of the widest tensor with an even number, and of the widest with an odd one.
    let (mut even, mut odd, mut place, mut wanted) = (0, 0, 0, None);
    while let Some((&[widths, stored_flags, length], rest)) = words.split_first_chunk().filter(|_| place < MAX_LAYERS) {
        let constants;
        (constants, words) = rest.split_at_checked(length as usize)?;
        let (hidden, float) = (stored_flags & HIDDEN != 0, precision == Precision::F32);
        let flag = |flag: u8, is_set: bool| flag * u8::from(is_set);
        let signature = Signature {
            operator: Operator::dense(precision, layout, (widths >> 16) as usize) as u8,
            activation: if stored_flags > HIDDEN | NORM || hidden == words.is_empty() {
                u8::MAX
            } else {
                hidden.into()
            },
            flags: flag(Node::READS_INPUT, place == 0)
                | flag(Node::FLOAT_INPUT, float)
                | flag(Node::FLOAT_OUTPUT, float || !hidden)
                | flag(Node::NORM, stored_flags & NORM != 0),
            inputs: widths & 0xffff,
            outputs: widths >> 16,
        };
        let Extent { input, output, .. } = Node::new(signature, [0; 3], layout, constants).extent()?;
        (even, odd) = if place % 2 == 0 { (even.max(input), odd.max(output)) } else { (even.max(output), odd) };
        wanted = wanted.or((place == index).then_some((signature, constants)));
        place += 1;
    }
    let (signature, constants) = wanted?;
    let offsets = if index.is_multiple_of(2) { [0, even, even + odd] } else { [even, 0, even + odd] };
    Some((room.write(Node::new(signature, offsets, layout, constants).header), constants))
}
