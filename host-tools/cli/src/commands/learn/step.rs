//! `emberling bench --step`: what one step of training on all layers costs.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use emberling::Image;
use emberling::learn::{Layers, Tail, Training};
use emberling_firmware::{Board, Count, Harness, Program, Step, Steps};
use emberling_study::learn::LabelledRows;
use emberling_table::Table;
use serde::Serialize;

use super::config::Optimizer;
use crate::output::note;

#[derive(Serialize)]
pub struct Report {
    board: &'static str,
    core: &'static str,
    step: Optimizer,
    rows: usize,
    instructions: Count,
    cycles: Option<Count>,
    code_bytes: usize,
    image_bytes: usize,
    /// The trainer's buffer, one row of inputs, the stack and the state. There is no replay buffer.
    ram_bytes: usize,
    arena_bytes: usize,
    stack_bytes: usize,
}

/// Trains on the first `rows` of `table` under QEMU's trace. With `elf`, it also saves the firmware there.
pub fn measure(
    image: &Image,
    board: Board,
    step: Optimizer,
    table: &Table,
    rows: usize,
    elf: Option<&Path>,
) -> Result<Report> {
    let emulated = board.stand_in().unwrap_or(board);
    if emulated != board {
        note(format_args!("QEMU has no {board}, so this is {emulated}"));
    }
    let (tail, plan) = (Tail::new(image, Layers::All)?, image.plan());
    let training = Training { shape: tail.shape(), loss: tail.loss(), settings: step.settings() };
    let mut parameters = vec![0.0; training.shape.parameters()];
    tail.load(&mut parameters)?;
    let mut steps = Vec::new();
    for example in LabelledRows::read(image, table, rows, None)?.examples {
        let mut inputs = vec![0.0; plan.width()];
        plan.standardize(&example.record, &mut vec![0.0; plan.slots()], &mut inputs)?;
        steps.push(Step { inputs, label: tail.standardize(example.label), ends_batch: false });
    }

    let (harness, rows) = (Harness::around(Program::Trainer, emulated)?, steps.len());
    let steps = Steps::new(&training, &parameters, &steps)?;
    if let Some(path) = elf {
        harness.standalone_work(&steps.work())?.save(path)?;
    }
    let cost = harness.measure_steps(&steps)?;
    Ok(Report {
        board: emulated.name(),
        core: emulated.core(),
        step,
        rows,
        instructions: cost.instructions,
        cycles: cost.cycles,
        code_bytes: cost.code_bytes,
        image_bytes: image.bytes().len(),
        ram_bytes: training.ram_bytes() + size_of::<f32>() * plan.width() + cost.stack_bytes + cost.state_bytes,
        arena_bytes: training.ram_bytes(),
        stack_bytes: cost.stack_bytes,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, core, rows, instructions, cycles, code_bytes, ram_bytes, arena_bytes, .. } = self;
        writeln!(f, "One training step on all layers in f32, on {board} ({core}, emulated), {rows} rows\n")?;
        writeln!(f, "{:<14}{:>12}{:>14}", "", "mean", "slowest row")?;
        for (unit, count) in [("Cycles", *cycles), ("Instructions", Some(*instructions))] {
            if let Some(Count { mean, max, .. }) = count {
                writeln!(f, "{unit:<14}{mean:>12.0}{max:>14}")?;
            }
        }
        writeln!(f, "\nCode   {code_bytes} bytes")?;
        let rest = ram_bytes - arena_bytes;
        writeln!(f, "RAM    {ram_bytes} bytes: {arena_bytes} for the trainer, {rest} of inputs, stack and state\n")?;
        f.write_str("Instructions are exact. Cycles are estimates, for memory without wait states.")
    }
}
