//! `emberling verify`.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use emberling::{Image, Layout, Precision, Value};
use emberling_deploy::{Difference, Scored, Stage};
use emberling_firmware::Options;
use emberling_model::{Model, Network};
use emberling_table::{Part, Records, Table};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use crate::arguments::board::BoardArgs;
use crate::arguments::model::{ModelArgs, PrecisionArgs};
use crate::arguments::rows::RowsArgs;
use crate::output::Output;

/// The most that an f32 model's outputs may differ from Burn's.
const F32_TOLERANCE: f32 = 1e-4;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    board: BoardArgs,
    /// Start the emulated board with this model, and compare it with MODEL on the host
    #[arg(long, value_name = "OTHER", conflicts_with = "port")]
    factory: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    rows: RowsArgs,
}

/// What `verify` found.
#[derive(Serialize)]
pub struct Report {
    board: &'static str,
    emulated: bool,
    precision: &'static str,
    rows: usize,
    mismatches: usize,
    /// Absent if the device's outputs are not all finite.
    max_error_vs_burn: Option<f32>,
    /// Whether the device's image has the digest of the host's.
    same_image: bool,
    first_difference: Option<FirstDifference>,
}

#[derive(Serialize)]
struct FirstDifference {
    /// Counted from 1.
    row: usize,
    place: String,
    layer: Option<u16>,
    host: Vec<f32>,
    device: Vec<f32>,
    #[serde(skip)]
    words: String,
}

pub fn run(args: Args) -> Result<()> {
    let (model, factory) = (args.model.load()?, args.factory.map(Model::load).transpose()?);
    let (table, rows) = args.rows.read(&model, Part::Test)?;
    let report = compare(&model, args.model.precision, &args.board, factory.as_ref(), &table, rows)?;
    args.output.print(&report, &report)?;
    report.passed()
}

/// Scores the first `rows` of `table` on the board, with the host's portable kernel, and with Burn.
pub fn compare(
    model: &Model,
    precision: PrecisionArgs,
    board: &BoardArgs,
    factory: Option<&Model>,
    table: &Table,
    rows: usize,
) -> Result<Report> {
    let shipped = precision.image(model, board.board.layout())?;
    let portable = shipped.repacked(Layout::Portable)?;
    let image = portable.image();
    let records = Records::bind(table, &image.plan())?;
    let factory = factory.map(|other| precision.image(other, board.board.layout())).transpose()?;
    let mut device = board.connect_with(&factory.as_ref().unwrap_or(&shipped).image(), &Options::default())?;

    let progress = ProgressBar::new(rows as u64).with_finish(ProgressFinish::AndClear);
    let found = device.verify(&image, rows, |row| {
        progress.set_position(row as u64);
        record(&records, row)
    })?;
    drop(progress);

    let network =
        model.checkpoint().map_or_else(|| Network::from_image(&image), |checkpoint| Ok(checkpoint.network.clone()))?;
    Ok(Report {
        board: board.board.name(),
        emulated: board.port.is_none(),
        precision: image.precision().name(),
        rows,
        mismatches: found.mismatches,
        max_error_vs_burn: error_vs_burn(&network, &image, &records, &found.scores)?,
        same_image: device.holds(&shipped.image()),
        first_difference: found.first.map(|difference| FirstDifference::new(difference, table)),
    })
}

/// One row of a table.
pub fn record<'a>(records: &Records<'a>, row: usize) -> Vec<Value<'a>> {
    let mut record = Vec::new();
    records.get(row, &mut record);
    record
}

fn error_vs_burn(network: &Network, image: &Image, records: &Records, scores: &[Scored]) -> Result<Option<f32>> {
    const BATCH: usize = 4096;
    let (plan, mut worst) = (image.plan(), 0.0_f32);
    let mut slots = vec![0.0; plan.slots()];
    for (first, scores) in (0..).step_by(BATCH).zip(scores.chunks(BATCH)) {
        let mut features = vec![0.0; scores.len() * plan.width()];
        for (row, features) in (first..).zip(features.chunks_mut(plan.width())) {
            plan.standardize(&record(records, row), &mut slots, features)?;
        }
        let expected = emberling_train::reference_outputs(network, &features);
        let errors =
            scores.iter().flat_map(|score| &score.logits).zip(expected).map(|(found, burn)| (found - burn).abs());
        // In this order a NaN is the largest, where `f32::max` would pass over it.
        worst = errors.chain([worst]).max_by(f32::total_cmp).unwrap_or(worst);
    }
    Ok(worst.is_finite().then_some(worst))
}

impl FirstDifference {
    fn new(Difference { row, stage, host, device }: Difference, table: &Table) -> Self {
        let (layer, values) = match stage {
            Stage::Layer(layer) => (Some(layer), format!("host {:?}, device {:?}", host.logits, device.logits)),
            Stage::Answer => (None, format!("host {host:?}, device {device:?}")),
        };
        let (place, row) = (table.place(row), row + 1);
        let words = format!("the first is row {row} ({place}), in {stage}: {values}");
        Self { row, place, layer, host: host.logits, device: device.logits, words }
    }
}

impl Report {
    /// The check itself: no bit differs, and an f32 model agrees with Burn.
    pub fn passed(&self) -> Result<()> {
        if let Some(first) = &self.first_difference {
            let cause =
                if self.same_image { "" } else { ". The device holds a different model; push or flash this one" };
            bail!("{} of {} rows differ from the host's; {}{cause}", self.mismatches, self.rows, first.words);
        }
        match self.max_error_vs_burn {
            None => bail!("some outputs are NaN or infinite, on the device or in Burn"),
            Some(error) if self.precision == Precision::F32.name() && error > F32_TOLERANCE => {
                bail!("the f32 outputs differ from Burn's by up to {error:.1e}, and the limit is {F32_TOLERANCE:.0e}")
            }
            Some(_) => Ok(()),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, precision, rows, mismatches, .. } = self;
        let kind = if self.emulated { "emulated" } else { "over its port" };
        writeln!(
            f,
            "{rows} rows in {precision} on {board} ({kind}): {mismatches} mismatches with the host, bit for bit"
        )?;
        if let Some(error) = self.max_error_vs_burn {
            writeln!(f, "Largest difference from Burn's f32 outputs: {error:.1e}")?;
        }
        if !self.same_image {
            writeln!(f, "The device's image is not this one, by its digest")?;
        }
        Ok(())
    }
}
