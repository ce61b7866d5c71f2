//! Plans the arena: where each tensor and each node's scratch memory lie.
//!
//! 1. Each tensor lives from the node that writes it to the last node that reads it.
//! 2. The network's input goes first, with the feature plan's slots after it, where the runtime expects them.
//! 3. The others go from the largest to the smallest, each into the lowest gap among those that live at the same time. A
//!    second plan starts with every other tensor, which suits a chain, and the smaller arena wins.
//! 4. A node's scratch memory lies above all tensors that are alive while it runs.

use std::ops::{Range, RangeInclusive};

use emberling::operator::Extent;

/// Where each node's input, output and scratch memory start, and the size of the arena, all in words.
pub(super) struct Arena {
    pub offsets: Vec<[usize; 3]>,
    pub words: usize,
}

struct Tensor {
    /// Time 0 is the feature plan's, and time `n` that of the `n`th node.
    life: RangeInclusive<usize>,
    place: Range<usize>,
}

impl Arena {
    /// For nodes that each read one tensor and take an extent, after a feature plan with `slots` slots.
    pub fn plan(nodes: &[(usize, Extent)], slots: usize) -> Self {
        let [by_size, by_turns] = [1, 2].map(|rounds| Self::plan_in(rounds, nodes, slots));
        if by_turns.words < by_size.words { by_turns } else { by_size }
    }

    /// Each round places the tensors whose numbers leave the same remainder.
    fn plan_in(rounds: usize, nodes: &[(usize, Extent)], slots: usize) -> Self {
        let readers = |tensor| (1..).zip(nodes).filter(move |(_, (source, _))| *source == tensor);
        let tensor = |tensor: usize| {
            let read = readers(tensor).map(|(_, (_, extent))| extent.input).max().unwrap_or(0);
            let words = tensor.checked_sub(1).map_or(read, |writer| nodes[writer].1.output);
            Tensor { life: tensor..=readers(tensor).last().map_or(tensor, |(time, _)| time), place: 0..words }
        };
        let mut tensors: Vec<Tensor> = (0..=nodes.len()).map(tensor).collect();

        let mut order: Vec<usize> = (0..tensors.len()).collect();
        order[1..].sort_by_key(|&index| (index % rounds, std::cmp::Reverse(tensors[index].place.len())));
        for (rank, &index) in order.iter().enumerate() {
            let Tensor { life, place } = &tensors[index];
            let meets = |other: &&Tensor| other.life.start() <= life.end() && life.start() <= other.life.end();
            let mut taken: Vec<_> = order[..rank].iter().map(|&other| &tensors[other]).filter(meets).collect();
            taken.sort_by_key(|other| other.place.start);
            let (words, mut start) = (place.len(), 0);
            for other in taken {
                if other.place.start < start + words {
                    start = start.max(other.place.end);
                }
            }
            tensors[index].place = start..start + words;
        }

        let mut arena = Self { offsets: Vec::new(), words: tensors[0].place.end + slots };
        for (time, &(source, extent)) in (1..).zip(nodes) {
            let alive = tensors.iter().filter(|tensor| tensor.life.contains(&time));
            let scratch = alive.map(|tensor| tensor.place.end).max().unwrap_or(0);
            arena.offsets.push([tensors[source].place.start, tensors[time].place.start, scratch]);
            arena.words = arena.words.max(scratch + extent.scratch);
        }
        arena
    }

    /// Three bytes more than the words, so that the caller's buffer may start anywhere.
    pub fn bytes(&self) -> usize {
        4 * self.words + 3
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Arena, Extent};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        /// Plays any graph through, with each word marked by the tensor that last wrote it.
        #[test]
        fn every_node_finds_its_input_whole(
            input in 1..50_usize,
            slots in 0..80_usize,
            sizes in prop::collection::vec((any::<prop::sample::Index>(), 1..50_usize, 0..90_usize), 1..12),
        ) {
            let mut nodes: Vec<(usize, Extent)> = Vec::new();
            for (source, output, scratch) in sizes {
                let source = source.index(nodes.len() + 1);
                let input = source.checked_sub(1).map_or(input, |writer| nodes[writer].1.output);
                nodes.push((source, Extent { input, output, scratch, constants: 0 }));
            }
            let arena = Arena::plan(&nodes, slots);
            let mut marks = vec![None; arena.words];
            prop_assert!(input + slots <= arena.words);
            marks[..input].fill(Some(0));
            for ((tensor, (source, extent)), [input, output, scratch]) in (1..).zip(&nodes).zip(arena.offsets) {
                marks[output..][..extent.output].fill(Some(tensor));
                marks[scratch..][..extent.scratch].fill(None);
                prop_assert!(marks[input..][..extent.input].iter().all(|&mark| mark == Some(*source)));
                prop_assert!(marks[output..][..extent.output].iter().all(|&mark| mark == Some(tensor)));
            }
        }
    }
}
