//! Plans the arena: where each tensor and each node's scratch memory lie.
//!
//! 1. Each tensor lives from the node that writes it to the last node that reads it.
//! 2. The network's input goes first, with the feature plan's slots after it, where the runtime expects them.
//! 3. The others go from the largest to the smallest, each into the lowest gap among those that live at the same time. A
//!    second plan starts with every other tensor, which suits a chain, and the smaller arena wins.
//! 4. A node's scratch memory lies above all tensors that are alive while it runs.
//!
//! A node that updates a tensor, or runs in place, writes where that tensor starts, so the two are placed as one. Running in
//! place may cost a move of the input. So it is tried for ever more nodes, from those with the most memory alive, and the
//! first plan with the smallest arena wins.

use std::cmp::Reverse;

use emberling::operator::{Extent, Reuse};

/// What one node reads, and the words that it takes.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub source: usize,
    pub updated: Option<usize>,
    pub extent: Extent,
}

/// Where each node's input, output and scratch memory start, and the size of the arena, all in words.
pub(super) struct Arena {
    pub offsets: Vec<[usize; 3]>,
    pub words: usize,
}

impl Arena {
    /// For nodes after a feature plan with `slots` slots.
    pub fn plan(nodes: &[Demand], slots: usize) -> Self {
        /// The most plans that are tried with nodes in place.
        const TRIES: usize = 24;
        let apart = Buffers::new(nodes, |_| false);
        let alive =
            |time: usize| apart.words.iter().map(|words| words[time]).sum::<usize>() + nodes[time - 1].extent.scratch;
        let loads = Vec::from_iter((1..=nodes.len()).map(alive));
        let mut limits = Vec::from_iter(
            (0..nodes.len()).filter(|&at| matches!(nodes[at].extent.reuse, Reuse::InPlace(_))).map(|at| loads[at]),
        );
        limits.sort_by_key(|&load| Reverse(load));
        limits.dedup();
        let limits = limits.iter().take(TRIES).chain(limits.last().filter(|_| limits.len() > TRIES));
        let choices = limits.map(|&limit| Buffers::new(nodes, |time| loads[time - 1] >= limit));
        let plans = [Buffers::new(nodes, |_| false)].into_iter().chain(choices);
        let plans = plans.flat_map(|buffers| [1, 2].map(|rounds| buffers.place(rounds, nodes, slots)));
        plans.min_by_key(|arena| arena.words).expect("there is a plan with all tensors apart")
    }

    /// Three bytes more than the words, so that the caller's buffer may start anywhere.
    pub fn bytes(&self) -> usize {
        4 * self.words + 3
    }
}

/// The stretches of memory to be placed. Each holds one tensor, or several in turn.
struct Buffers {
    /// The buffer of each tensor.
    homes: Vec<usize>,
    /// The size of each buffer at each time. Time 0 is the feature plan's, and time `n` that of the `n`th node.
    words: Vec<Vec<usize>>,
}

impl Buffers {
    /// `in_place` says whether the node at a time should run in place, if it can.
    fn new(nodes: &[Demand], in_place: impl Fn(usize) -> bool) -> Self {
        let readers =
            |tensor| (1..).zip(nodes).filter(move |(_, node)| node.source == tensor || node.updated == Some(tensor));
        let last = |tensor| readers(tensor).last().map_or(tensor, |(time, _)| time);
        let mut buffers = Self { homes: Vec::new(), words: Vec::new() };
        for tensor in 0..=nodes.len() {
            let read = readers(tensor).map(|(_, node)| node.extent.input).max().unwrap_or(0);
            let writer = tensor.checked_sub(1).map(|index| nodes[index]);
            let (shared, working) = match writer.map(|node| (node, node.extent.reuse)) {
                Some((node, Reuse::InPlace(words))) if last(node.source) == tensor && in_place(tensor) => {
                    (Some(node.source), words)
                }
                _ => (writer.and_then(|node| node.updated), 0),
            };
            let home = shared.map_or(buffers.words.len(), |other| buffers.homes[other]);
            buffers.homes.push(home);
            buffers.words.resize(buffers.words.len().max(home + 1), vec![0; nodes.len() + 1]);
            let size = writer.map_or(read, |node| node.extent.output);
            buffers.words[home][tensor..=last(tensor)].fill(size);
            buffers.words[home][tensor] = size.max(working);
        }
        buffers
    }

    /// Each round places the buffers whose numbers leave the same remainder.
    fn place(&self, rounds: usize, nodes: &[Demand], slots: usize) -> Arena {
        let (mut order, mut starts) = (Vec::from_iter(0..self.words.len()), vec![0; self.words.len()]);
        order[1..].sort_by_key(|&index| (index % rounds, Reverse(self.words[index].iter().max())));
        for (rank, &index) in order.iter().enumerate() {
            // For each time at which another is alive too: where that one starts and ends, and this one's size.
            let both = |&other: &usize| {
                let (start, sizes) = (starts[other], self.words[other].iter().zip(&self.words[index]));
                sizes.filter(|&(&its, &own)| its > 0 && own > 0).map(move |(its, &own)| (start, start + its, own))
            };
            let mut taken = Vec::from_iter(order[..rank].iter().flat_map(both));
            taken.sort_by_key(|&(from, _, own)| from as isize - own as isize);
            starts[index] = taken
                .into_iter()
                .fold(0, |start, (from, to, own)| if from < start + own { start.max(to) } else { start });
        }

        let mut arena = Arena { offsets: Vec::new(), words: self.words[0][0] + slots };
        for (time, node) in (1..).zip(nodes) {
            let alive = self.words.iter().zip(&starts).filter(|(words, _)| words[time] > 0);
            let scratch = alive.map(|(words, start)| start + words[time]).max().unwrap_or(0);
            arena.offsets.push([starts[self.homes[node.source]], starts[self.homes[time]], scratch]);
            arena.words = arena.words.max(scratch + node.extent.scratch);
        }
        arena
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Arena, Demand, Extent, Reuse};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        /// Plays any graph through, with each word marked by the tensor that last wrote it.
        #[test]
        fn every_node_finds_its_input_whole(
            input in 1..50_usize,
            slots in 0..80_usize,
            sizes in prop::collection::vec((any::<prop::sample::Index>(), 1..50_usize, 0..90_usize, prop::option::of(0..20_usize)), 1..12),
        ) {
            let mut nodes: Vec<Demand> = Vec::new();
            for (source, output, scratch, lead) in sizes {
                let source = source.index(nodes.len() + 1);
                let input = source.checked_sub(1).map_or(input, |writer| nodes[writer].extent.output);
                let reuse = lead.map_or(Reuse::Never, |lead| Reuse::InPlace(output.max(input + lead)));
                nodes.push(Demand { source, updated: None, extent: Extent { input, output, scratch, constants: 0, reuse } });
            }
            let arena = Arena::plan(&nodes, slots);
            let mut marks = vec![None; arena.words];
            prop_assert!(input + slots <= arena.words);
            marks[..input].fill(Some(0));
            for ((tensor, Demand { source, extent, .. }), [input, output, scratch]) in (1..).zip(&nodes).zip(arena.offsets) {
                let is_whole = |marks: &[_]| marks[input..][..extent.input].iter().all(|&mark| mark == Some(*source));
                prop_assert!(is_whole(&marks));
                let in_place = if let Reuse::InPlace(words) = extent.reuse { Some(words).filter(|_| input == output) } else { None };
                marks[output..][..in_place.unwrap_or(0)].fill(None);
                marks[output..][..extent.output].fill(Some(tensor));
                marks[scratch..][..extent.scratch].fill(None);
                prop_assert!(in_place.is_some() || is_whole(&marks));
                prop_assert!(marks[output..][..extent.output].iter().all(|&mark| mark == Some(tensor)));
            }
        }
    }
}
