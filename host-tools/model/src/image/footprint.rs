//! What a model takes on a kind of core.

use emberling::image::{Node, NodeSpec};
use emberling::operator::Operator;
use emberling::{Image, Layout};
use serde::Serialize;

use super::memory::Arena;
use super::pack::start_of_image;
use crate::WorstCase;

/// The flash, the RAM and the time that a model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Footprint {
    /// The size of its image.
    pub image_bytes: usize,
    /// The buffer that scoring needs.
    pub ram_bytes: usize,
    /// The most that a row can cost, if the core has a cost model.
    pub worst_case: Option<WorstCase>,
}

impl Footprint {
    /// That of `image` if it were exported in `layout`. No weight is read for it.
    pub fn of(image: &Image, layout: Layout) -> Self {
        let nodes = Vec::from_iter(image.nodes().map(|node| {
            let dense = Operator::dense(image.precision(), layout, node.outputs()) as u8;
            let operator = if node.is_dense() { dense } else { node.spec().operator };
            Node::new(NodeSpec { operator, ..node.spec() }, node.offsets(), layout, node.constants())
        }));
        let worst_case = WorstCase::on(image, &nodes, layout);
        if layout == image.layout() {
            return Self { image_bytes: image.bytes().len(), ram_bytes: image.ram_bytes(), worst_case };
        }
        let extent = |(index, node): (usize, &Node)| image.source(index).zip(node.extent());
        let extents = Vec::from_iter(nodes.iter().enumerate().filter_map(extent));
        let node_words: usize = extents.iter().map(|(_, extent)| Node::HEADER_WORDS + extent.constants).sum();
        let start = start_of_image(&image.description()).len();
        let ram_bytes = Arena::plan(&extents, image.plan().slots()).bytes();
        Self { image_bytes: start + 4 * node_words, ram_bytes, worst_case }
    }
}
