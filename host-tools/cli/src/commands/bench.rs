//! `emberling bench`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use emberling::{Image, Value};
use emberling_firmware::{Bench, Board, Count, Harness, NetworkInputs};
use emberling_model::{ImageBytes, Model};
use emberling_table::{Part, Records, Table};
use serde::Serialize;

use crate::arguments::board::BoardArgs;
use crate::arguments::destination::Destination;
use crate::arguments::model::ModelArgs;
use crate::arguments::rows::RowsArgs;
use crate::output::{Output, note};

/// Enough for a mean within a few percent, and few enough to trace in seconds.
pub const DEFAULT_ROWS: usize = 100;

#[derive(clap::Args)]
#[command(after_help = "Without --rows, the first 100 rows are measured.")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    board: BoardArgs,
    /// Save a firmware that runs the rows by itself, and exits with success only if its outputs equal the host's
    #[arg(long, value_name = "FILE", conflicts_with = "port")]
    elf: Option<PathBuf>,
    /// Measure one step of training on all layers, in place of scoring
    #[arg(long, value_enum, value_name = "OPTIMIZER", conflicts_with = "port")]
    step: Option<super::learn::Optimizer>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    rows: RowsArgs,
}

/// What a model costs on an emulated board.
#[derive(Serialize)]
pub struct Report {
    board: &'static str,
    /// The core that was emulated.
    core: &'static str,
    precision: &'static str,
    #[serde(flatten)]
    pub bench: Bench,
}

/// What a real board's clock showed, from the raw record to the score.
#[derive(Serialize)]
struct Timed {
    board: &'static str,
    precision: &'static str,
    rows: usize,
    ticks: Count,
    clock_hertz: u32,
    image_bytes: usize,
    arena_bytes: usize,
}

pub fn run(args: Args) -> Result<()> {
    args.elf.iter().try_for_each(|path| Destination::FIRMWARE.check(path))?;
    let model = args.model.load()?;
    let image = args.model.precision.image(&model, args.board.board.layout())?;
    let (table, rows) = args.rows.read(&model, Part::Test)?;
    let rows = if args.rows.rows.is_some() { rows } else { rows.min(DEFAULT_ROWS) };
    if let Some(step) = args.step {
        let report =
            super::learn::step::measure(&image.image(), args.board.board, step, &table, rows, args.elf.as_deref())?;
        return args.output.print(&report, &report);
    }
    if args.board.port.is_some() {
        let timed = time(&model, image, &args.board, &table, rows)?;
        return args.output.print(&timed, &timed);
    }
    let report = measure(&image.image(), args.board.board, &table, rows, args.elf.as_deref())?;
    args.output.print(&report, &report)
}

/// Traces the first `rows` of `table` in QEMU. With `elf`, it also saves the firmware there.
pub fn measure(image: &Image, board: Board, table: &Table, rows: usize, elf: Option<&Path>) -> Result<Report> {
    let emulated = board.stand_in().unwrap_or(board);
    if emulated != board {
        note(format_args!("QEMU has no {board}, so this is {emulated}, with the same kernel; --port times a real one"));
    }
    let (records, harness) = (records(image, table, rows)?, Harness::build(emulated)?);
    if let Some(path) = elf {
        harness.standalone(image, NetworkInputs::of(image, &records)?.inputs())?.save(path)?;
    }
    let bench = harness.bench(image, &records)?;
    Ok(Report { board: emulated.name(), core: emulated.core(), precision: image.precision().name(), bench })
}

fn time(model: &Model, mut bytes: ImageBytes, board: &BoardArgs, table: &Table, rows: usize) -> Result<Timed> {
    let mut device = board.connect_to(model, &mut bytes)?;
    let image = bytes.image();
    let records = records(&image, table, rows)?;
    let clock_hertz = device.info().clock_hertz.context("this firmware has no clock; set `Config::clock` in it")?;
    let ticks: Result<Vec<_>, _> = records.iter().map(|record| device.time(record).map(u64::from)).collect();
    Ok(Timed {
        board: board.board.name(),
        precision: image.precision().name(),
        rows,
        ticks: Count::of(ticks?),
        clock_hertz,
        image_bytes: image.bytes().len(),
        arena_bytes: image.ram_bytes(),
    })
}

fn records<'a>(image: &Image, table: &'a Table, rows: usize) -> Result<Vec<Vec<Value<'a>>>> {
    let records = Records::bind(table, &image.plan())?;
    ensure!(rows > 0, "the table has no rows to measure");
    Ok((0..rows).map(|row| super::verify::record(&records, row)).collect())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, core, precision, bench } = self;
        writeln!(f, "{precision} on {board} ({core}, emulated), {} rows\n", bench.rows)?;
        writeln!(f, "{:<36}{:>12}{:>14}", "", "mean", "slowest row")?;
        for (span, cost) in [("Network alone", &bench.forward), ("From the raw record", &bench.from_record)] {
            for (unit, count) in [("cycles", cost.cycles), ("instructions", Some(cost.instructions))] {
                if let Some(Count { mean, max, .. }) = count {
                    writeln!(f, "{:<36}{mean:>12.0}{max:>14}", format!("{span}, {unit}"))?;
                }
            }
        }
        let whole = bench.runtime_bytes.map(|bytes| format!(", {bytes} for the whole runtime")).unwrap_or_default();
        writeln!(f, "\nCode   {} bytes for the network{whole}", bench.code_bytes)?;
        writeln!(f, "Image  {} bytes", bench.image_bytes)?;
        if let Some(bytes) = bench.firmware_bytes {
            writeln!(f, "Flash  {bytes} bytes for the least program that scores a raw record, with the image")?;
        }
        let rest = bench.ram_bytes - bench.arena_bytes;
        writeln!(f, "RAM    {} bytes: {} of arena, {rest} of stack and state\n", bench.ram_bytes, bench.arena_bytes)?;
        f.write_str(match bench.cycles {
            Some(_) => "Instructions are exact. Cycles are estimates, for memory without wait states.",
            None => "Instructions are exact. There is no estimate of cycles for this core.",
        })
    }
}

impl fmt::Display for Timed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, precision, rows, ticks, clock_hertz, image_bytes, arena_bytes } = self;
        let microseconds = |ticks: f64| ticks * 1e6 / f64::from(*clock_hertz);
        writeln!(f, "{precision} on {board}, {rows} rows from the raw record, by its own clock of {clock_hertz} Hz\n")?;
        for (name, ticks) in [("Mean", ticks.mean), ("Slowest row", ticks.max as f64)] {
            writeln!(f, "{name:<12}{ticks:>12.0} ticks{:>12.1} µs", microseconds(ticks))?;
        }
        writeln!(f, "\nImage  {image_bytes} bytes\nArena  {arena_bytes} bytes")
    }
}
