//! `emberling verify`.

mod burn;

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use emberling::{Layout, Value};
use emberling_deploy::{Difference, Error, ReadBack, Stage};
use emberling_firmware::Options;
use emberling_model::Model;
use emberling_table::{Part, Records, Table};
use indicatif::{ProgressBar, ProgressFinish};
use serde::Serialize;

use crate::arguments::board::{BoardArgs, adopt_pushed, read_back};
use crate::arguments::model::{ModelArgs, PrecisionArgs};
use crate::arguments::rows::RowsArgs;
use crate::output::Output;
use burn::Agreement;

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
    /// The rows of an integer model whose error is more than rounding explains.
    rows_far_from_burn: usize,
    /// Whether the device's image has the digest of the host's, or is the one that the checkpoint was derived from.
    same_image: bool,
    /// Whether the device scores with layers that it has learned.
    has_learned: bool,
    first_difference: Option<FirstDifference>,
    /// Why the outputs are too far from Burn's, if they are.
    #[serde(skip)]
    objection: Option<String>,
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
    let mut shipped = precision.image(model, board.board.layout())?;
    let factory = factory.map(|other| precision.image(other, board.board.layout())).transpose()?;
    let mut device = board.connect_with(&factory.as_ref().unwrap_or(&shipped).image(), &Options::default())?;
    // A checkpoint's outputs may stand in another order than the board's, so Burn then runs the image's own weights.
    let pushed = adopt_pushed(&mut device, &mut shipped)?.then(|| Model::Image(shipped.clone()));
    let (model, records) = (pushed.as_ref().unwrap_or(model), Records::bind(table, &shipped.image().plan())?);

    let (holds, has_learned) = (device.holds(&shipped.image()), device.info().has_learned);
    let read_back = if holds && !has_learned { None } else { read_back(&mut device, model)? };
    ensure!(read_back.is_some() || !has_learned, Error::HasLearned);
    let same_image = holds || read_back.is_some();
    let (reference, overlay) = match read_back {
        Some(ReadBack { image, overlay }) => (image, overlay),
        None => (shipped.repacked(Layout::Portable)?, Vec::new()),
    };
    let image = reference.image();
    ensure!(precision.precision.is_none_or(|stated| stated == image.precision()), Error::OtherModel);

    let progress = ProgressBar::new(rows as u64).with_finish(ProgressFinish::AndClear);
    let found = device.verify(&image, &overlay, rows, |row| {
        progress.set_position(row as u64);
        record(&records, row)
    })?;
    drop(progress);

    let agreement = Agreement::measure(model, &image, &records, &found.scores)?;
    Ok(Report {
        board: board.board.name(),
        emulated: board.port.is_none(),
        precision: image.precision().name(),
        rows,
        mismatches: found.mismatches,
        max_error_vs_burn: agreement.max_error,
        rows_far_from_burn: agreement.far_rows.len(),
        same_image,
        has_learned,
        first_difference: found.first.map(|difference| FirstDifference::new(difference, table)),
        objection: agreement.objection(table),
    })
}

/// One row of a table.
pub fn record<'a>(records: &Records<'a>, row: usize) -> Vec<Value<'a>> {
    let mut record = Vec::new();
    records.get(row, &mut record);
    record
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
    /// The check itself: no bit differs, and the outputs agree with Burn's.
    pub fn passed(&self) -> Result<()> {
        if let Some(first) = &self.first_difference {
            let cause =
                if self.same_image { "" } else { ". The device holds a different model; push or flash this one" };
            bail!("{} of {} rows differ from the host's; {}{cause}", self.mismatches, self.rows, first.words);
        }
        self.objection.as_ref().map_or(Ok(()), |objection| bail!("{objection}"))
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
        if self.has_learned {
            writeln!(f, "The board has learned, and serves this checkpoint's weights")?;
            writeln!(
                f,
                "It keeps its image's calibration, so `score` without a board differs until you push the checkpoint"
            )?;
        }
        if !self.same_image {
            writeln!(f, "The device's image is not this one, by its digest")?;
        }
        Ok(())
    }
}
