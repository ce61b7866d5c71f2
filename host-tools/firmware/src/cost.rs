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
    /// Each function that ran, by its linker name, with its mean cycles (or instructions) a row. Callees are apart.
    #[serde(skip)]
    pub profile: BTreeMap<String, f64>,
}

/// Adds up the runs that a measurement took.
#[derive(Default)]
pub(crate) struct Tally {
    pub calls: Vec<Call>,
    pub stack_bytes: usize,
    pub state_bytes: usize,
    /// The size of each function that ran, and what was spent in it.
    functions: BTreeMap<String, (usize, u64)>,
}

impl Tally {
    pub fn add(&mut self, elf: &Elf, tracer: &Tracer) {
        self.calls.extend(&tracer.calls);
        let has_cycles = elf.board().facts().timing.is_some();
        for block in tracer.blocks.iter().filter(|block| block.spent.instructions > 0) {
            if let Some((addresses, name)) = elf.function_at(block.start) {
                let (bytes, spent) = self.functions.entry(name.clone()).or_default();
                *bytes = (addresses.end - addresses.start) as usize;
                *spent += if has_cycles { block.spent.cycles } else { block.spent.instructions };
            }
        }
    }

    pub fn into_cost(self, elf: &Elf) -> Cost {
        let (rows, has_cycles) = (self.calls.len() as f64, elf.board().facts().timing.is_some());
        Cost {
            instructions: Count::of(self.calls.iter().map(|call| call.instructions)),
            cycles: has_cycles.then(|| Count::of(self.calls.iter().map(|call| call.cycles))),
            code_bytes: self.functions.values().map(|(bytes, _)| bytes).sum(),
            stack_bytes: self.stack_bytes,
            state_bytes: self.state_bytes,
            rows: self.calls.iter().map(|call| if has_cycles { call.cycles } else { call.instructions }).collect(),
            profile: self.functions.into_iter().map(|(name, (_, spent))| (name, spent as f64 / rows)).collect(),
        }
    }
}
