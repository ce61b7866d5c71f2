//! The highest-ranked lines of a stream, in memory for twice their number.

use std::num::NonZeroUsize;

use super::rank::Rank;

pub struct Top {
    count: usize,
    lines: Vec<(Rank, String)>,
    /// The rank of the last of `count` lines, once there have been that many.
    bar: Option<Rank>,
}

impl Top {
    pub fn new(count: NonZeroUsize) -> Self {
        Self { count: count.get(), lines: Vec::new(), bar: None }
    }

    pub fn offer(&mut self, rank: Rank, line: &str) {
        if self.bar.is_none_or(|bar| rank.compare(&bar).is_gt()) {
            self.lines.push((rank, line.to_owned()));
        }
        if self.lines.len() / 2 >= self.count {
            self.prune();
            self.bar = self.lines.last().map(|(rank, _)| *rank);
        }
    }

    /// Highest first, and equal ranks in the order in which they came.
    pub fn into_lines(mut self) -> impl Iterator<Item = String> {
        self.prune();
        self.lines.into_iter().map(|(_, line)| line)
    }

    fn prune(&mut self) {
        self.lines.sort_by(|a, b| b.0.compare(&a.0));
        self.lines.truncate(self.count);
    }
}
