//! The pipe of the `sim` board.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::time::Duration;

use emberling_device::sim::Simulator;
use emberling_device::{Learner, NoLearner};

use super::Transport;

/// A simulated board as a [`Transport`]. It answers as it is sent to, so no time-out is ever waited for.
pub struct Simulated<L = NoLearner> {
    /// The board.
    pub board: Simulator<L>,
    replies: VecDeque<u8>,
}

impl<L> From<Simulator<L>> for Simulated<L> {
    fn from(board: Simulator<L>) -> Self {
        Self { board, replies: VecDeque::new() }
    }
}

impl<L: Learner + Send> Transport for Simulated<L> {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.replies.extend(self.board.exchange(bytes));
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], _: Duration) -> io::Result<usize> {
        self.replies.read(buffer)
    }

    fn name(&self) -> String {
        "the simulated board".to_owned()
    }
}
