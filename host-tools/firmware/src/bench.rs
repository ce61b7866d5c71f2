//! Everything that a model costs on one board.

use std::thread;

use emberling::{Image, Layout, Value};
use serde::Serialize;

use crate::{Board, Cost, Count, Error, Harness, Inputs, NetworkInputs, Program};

/// What a model costs. The counts at the top are for the network alone, from a dense input vector to the outputs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bench {
    /// How many rows were measured.
    pub rows: usize,
    /// Exact.
    pub instructions: Count,
    /// Estimated, where the core has a model.
    pub cycles: Option<Count>,
    /// The whole size of every function that the forward pass ran.
    pub code_bytes: usize,
    /// The code and constants of the whole inference runtime, at every precision.
    pub runtime_bytes: Option<usize>,
    /// The model in flash.
    pub image_bytes: usize,
    /// All the flash of the least program that scores this model from a raw record: code, tables and image.
    pub firmware_bytes: Option<usize>,
    /// The arena, the runtime's structures and the deepest stack.
    pub ram_bytes: usize,
    /// The buffer that the caller supplies.
    pub arena_bytes: usize,
    /// From the raw record to the score.
    pub from_record: Cost,
    /// The forward pass in full.
    #[serde(skip)]
    pub forward: Cost,
}

/// All the flash of the least program for `board` that scores `image` from a raw record. Linux has no such figure.
pub fn firmware_bytes(board: Board, image: &Image) -> Result<Option<usize>, Error> {
    let least = Program::Least(image.operators(), image.layout() == Layout::Portable);
    least.runs_on(board).then(|| Ok(least.build(board)?.program_bytes() + image.bytes().len())).transpose()
}

impl Harness {
    /// Measures `image` on `records`, with and without its feature plan.
    pub fn bench(&self, image: &Image, records: &[Vec<Value>]) -> Result<Bench, Error> {
        let dense = NetworkInputs::of(image, records)?;
        let (forward, from_record) = thread::scope(|scope| {
            let from_record = scope.spawn(|| self.measure(image, Inputs::Records(records)));
            (
                self.measure(image, dense.inputs()),
                from_record.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        let (forward, from_record) = (forward?, from_record?);
        Ok(Bench {
            rows: records.len(),
            instructions: forward.instructions,
            cycles: forward.cycles,
            code_bytes: forward.code_bytes,
            runtime_bytes: self.program().runtime_bytes(),
            image_bytes: image.bytes().len(),
            firmware_bytes: firmware_bytes(self.program().board(), image)?,
            ram_bytes: image.ram_bytes() + forward.state_bytes + forward.stack_bytes.max(from_record.stack_bytes),
            arena_bytes: image.ram_bytes(),
            from_record,
            forward,
        })
    }
}
