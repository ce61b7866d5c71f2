//! Other int8 kernels in the same harness, on random weights. They skip nothing, so only a model's shape matters.

use anyhow::Result;
use emberling_attachment::{ALIGNMENT, Writer};
use emberling_firmware::{Board, Harness, Program, Task, Work};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::line::Measured;

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Plain,
    EmbeddedNn,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain loop",
            Self::EmbeddedNn => "embedded-nn",
        }
    }

    /// Every layer divides its sums by a power of two and rounds. Both peers can do that exactly, so one reference
    /// checks their outputs.
    pub fn measure(self, board: Board, widths: &[usize]) -> Result<Measured> {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let input: Vec<u8> = (0..widths[0]).map(|_| rng.random_range(0..128)).collect();
        let (mut model, mut codes) = (Writer::default(), input.clone());
        model.value(&(self == Self::EmbeddedNn));
        for &[inputs, outputs] in widths.array_windows() {
            let weights: Vec<u8> = (0..inputs * outputs).map(|_| rng.random()).collect();
            let product = |(&weight, &code): (&u8, &u8)| i32::from(weight as i8) * i32::from(code);
            let sums: Vec<i32> = weights.chunks(inputs).map(|row| row.iter().zip(&codes).map(product).sum()).collect();
            // Leaves the largest code between 32 and 64, whatever the sign of its sum.
            let shift = sums.iter().map(|sum| sum.abs()).fold(128, i32::max).ilog2() as i32 - 5;
            let (bias, half) = (16 << shift, 1 << (shift - 1));
            codes = sums.iter().map(|sum| ((sum + bias + half) >> shift).max(0) as u8).collect();

            model.blob(&weights, ALIGNMENT, 0);
            let words =
                if self == Self::Plain { [bias + half, 1 << (32 - shift), 0] } else { [bias, i32::MAX, -shift] };
            words.into_iter().for_each(|word| model.blob(&word.to_le_bytes().repeat(outputs), ALIGNMENT, 0));
        }
        let expected = codes.into_iter().flat_map(|code| f32::from(code).to_le_bytes()).collect();
        let arena_bytes = 2 * widths[1..].iter().max().unwrap_or(&0).next_multiple_of(ALIGNMENT);
        let work = Work {
            task: Task::Codes,
            model: model.bytes(),
            rows: vec![(input, expected)],
            arena_bytes,
            offsets: [0, 0],
        };
        let cost = Harness::around(Program::Peers, board)?.measure_work(&work)?;
        Ok(Measured::from_cost(&cost, work.model.len(), arena_bytes))
    }
}
