//! What a measured function costs.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Elf;
use crate::trace::{Call, Tracer};

/// A count over several rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Count {
    /// The mean.
    pub mean: f64,
    /// That of the fastest row.
    pub min: u64,
    /// That of the slowest row.
    pub max: u64,
}

impl Count {
    /// Summarizes one count for each row.
    pub fn of(counts: impl IntoIterator<Item = u64>) -> Self {
        let counts: Vec<u64> = counts.into_iter().collect();
        Self {
            mean: counts.iter().sum::<u64>() as f64 / counts.len().max(1) as f64,
            min: counts.iter().copied().min().unwrap_or(0),
            max: counts.iter().copied().max().unwrap_or(0),
        }
    }
}

/// The cost of one call for each row, from its entry to its return.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cost {
    /// Exact.
    pub instructions: Count,
    /// Estimated for memory without wait states. Only the Cortex-M0 and M4 have a model.
    pub cycles: Option<Count>,
    /// The whole size of every function that ran.
    pub code_bytes: usize,
    /// The deepest stack, that of opening the image included.
    pub stack_bytes: usize,
    /// The runtime's own structures, beside the arena.
    pub state_bytes: usize,
    /// The cycles (or instructions) of each row.
    #[serde(skip)]
    pub rows: Vec<u64>,
}

/// Adds up the runs that a measurement took.
#[derive(Default)]
pub(crate) struct Tally {
    pub calls: Vec<Call>,
    pub stack_bytes: usize,
    pub state_bytes: usize,
    /// The size of each function that ran, by its name.
    functions: BTreeMap<String, usize>,
}

impl Tally {
    pub fn add(&mut self, elf: &Elf, tracer: &Tracer) {
        self.calls.extend(&tracer.calls);
        let ran =
            tracer.blocks.iter().filter(|block| block.was_counted).filter_map(|block| elf.function_at(block.start));
        self.functions.extend(ran.map(|(addresses, name)| (name.clone(), (addresses.end - addresses.start) as usize)));
    }

    pub fn into_cost(self, elf: &Elf) -> Cost {
        let has_cycles = elf.board().facts().timing.is_some();
        Cost {
            instructions: Count::of(self.calls.iter().map(|call| call.instructions)),
            cycles: has_cycles.then(|| Count::of(self.calls.iter().map(|call| call.cycles))),
            code_bytes: self.functions.values().sum(),
            stack_bytes: self.stack_bytes,
            state_bytes: self.state_bytes,
            rows: self.calls.iter().map(|call| if has_cycles { call.cycles } else { call.instructions }).collect(),
        }
    }
}
