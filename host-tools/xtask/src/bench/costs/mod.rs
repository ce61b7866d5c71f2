//! The rates behind the stated worst cases: measured on each emulated core, and fitted from above.

mod fit;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use emberling::{Layout, Precision};
use emberling_firmware::{Board, Harness, Inputs, NetworkInputs};
use emberling_fixtures::costs::{measured_networks, measured_plans, slow_records};
use emberling_model::Turns;
use fit::Measurement;
use rayon::prelude::*;

/// What measurements are raised by, to cover the shapes and values that were not measured.
const HEADROOM: f64 = 1.03;
/// The same for f32 arithmetic without an FPU, whose time depends on its operands.
const SOFT_FLOAT_HEADROOM: f64 = 1.25;
/// What is then added, for the branches that small models take around their loops.
const SPARE: f64 = 40.0;

/// The text of the file of rates. A rate is empty where the core never does that work.
pub fn rates() -> Result<String> {
    let cores = Board::EMULATED.par_iter().map(|&board| fit::rates(&measure(board)?));
    let cores = cores.collect::<Result<Vec<_>>>()?;
    let layouts = Board::EMULATED.map(|board| board.layout().name()).join(",");
    let mut file = format!("# Written by `cargo xtask bench costs`. Do not edit.\noperator,loop,{layouts}\n");
    for term @ (operator, name) in BTreeSet::from_iter(cores.iter().flat_map(|rates| rates.keys())) {
        let cells = cores.iter().map(|rates| rates.get(term).map(f64::to_string).unwrap_or_default());
        file += &format!("{operator},{name},{}\n", Vec::from_iter(cells).join(","));
    }
    Ok(file)
}

fn measure(board: Board) -> Result<Vec<Measurement>> {
    eprintln!("Measuring worst cases on {board}");
    let (harness, layout, mut measurements) = (Harness::build(board)?, board.layout(), Vec::new());
    let bound = |rows: Vec<u64>, uses_f32: bool| {
        let is_soft = uses_f32 && matches!(layout, Layout::ArmV6m | Layout::RiscV);
        rows.into_iter().max().unwrap_or(0) as f64 * if is_soft { SOFT_FLOAT_HEADROOM } else { HEADROOM } + SPARE
    };
    for model in measured_networks(layout)? {
        let image = model.image.image();
        let forward = harness.measure(&image, NetworkInputs::of(&image, &model.records())?.inputs());
        let cost = bound(forward.context(model.name)?.rows, image.precision() == Precision::F32);
        measurements.push(Measurement { turns: Turns::of(&image).context("an operator has no loops")?.network, cost });
    }
    for bytes in measured_plans(layout)? {
        let (image, records) = (bytes.image(), slow_records(&bytes.image().plan()));
        let whole = harness.measure(&image, Inputs::Records(&records))?;
        let forward = harness.measure(&image, NetworkInputs::of(&image, &records)?.inputs())?;
        let plans = whole.rows.iter().zip(forward.rows).map(|(whole, forward)| whole.saturating_sub(forward));
        let cost = bound(plans.collect(), image.precision() == Precision::F32 || image.plan().vectors().len() == 0);
        measurements.push(Measurement { turns: Turns::of(&image).context("an operator has no loops")?.plan, cost });
    }
    Ok(measurements)
}
