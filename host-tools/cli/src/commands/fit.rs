//! `emberling fit`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use emberling_data::metrics::{figure, title};
use emberling_firmware::Board;
use emberling_model::Footprint;
use emberling_study::fit::{self, Budget, Fitted, Observer, Trial};
use emberling_study::review;
use emberling_train::Backend;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::arguments::board;
use crate::arguments::source::SourceArgs;
use crate::factory::{ProductArgs, stated_date};
use crate::output::{Output, note};
use crate::training::folder::RunFolder;
use crate::training::interruption::Interruption;
use crate::training::progress::phase;
use crate::training::summary::Summary;

#[derive(clap::Args)]
pub struct Args {
    /// The board that will run the model
    #[arg(long, value_parser = board::parser())]
    board: Board,
    /// The most flash that the image may take
    #[arg(long, value_name = "BYTES")]
    flash: u64,
    /// The most RAM that the scorer's buffer may take [default: half of the board's]
    #[arg(long, value_name = "BYTES")]
    ram: Option<u64>,
    /// The most cycles that a score may take, from a raw record and in the worst case
    #[arg(long, value_name = "N")]
    cycles: Option<u64>,
    /// Settle for the best model so far after this long
    #[arg(long, value_name = "N", default_value = "840")]
    seconds: NonZeroU32,
    /// The folder for model.emb and the files of `train` [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: SourceArgs,
}

#[derive(Serialize)]
struct Found {
    #[serde(flatten)]
    summary: Summary,
    board: &'static str,
    #[serde(flatten)]
    cost: Footprint,
    cut_short: bool,
}

pub fn run(args: Args) -> Result<()> {
    // A bad date must not come to light only after the search.
    stated_date()?;
    let (source, board) = (phase("Reading the table", || args.source.open())?, args.board);
    source.notes.iter().for_each(note);
    // The firmware needs the rest of the board.
    let half = |bytes: Option<usize>| bytes.map(|bytes| bytes as u64 / 2);
    let budget = Budget {
        layout: board.layout(),
        flash: args.flash,
        ram: args.ram.or(half(board.ram_bytes())),
        cycles: args.cycles,
    };
    if let Some(present) = board.flash_bytes().filter(|&present| budget.flash >= present as u64) {
        anyhow::bail!("{board} has {present} bytes of flash in all, and its firmware needs some; lower --flash");
    }
    let (backend, folder) = (Backend::select(args.source.backend)?, RunFolder::create(args.out, &source.recipe.name)?);
    note(format_args!("Searching on {backend}."));

    let time = Duration::from_secs(args.seconds.get().into());
    let progress = Progress::new()?;
    let fitted = fit::fit(&source, &backend, &budget, time, &progress)?;
    let Fitted { ref run, ref image, ref chosen, cost, was_cut_short, .. } = fitted;
    if progress.is_interrupted() {
        let path = folder.unfinished_checkpoint();
        run.checkpoint.save(&path)?;
        anyhow::bail!("interrupted; the best model so far, {}, is in {}", chosen.describe(), path.display());
    }
    drop(progress);
    let mut summary = phase("Looking for findings", || Summary::new(run, &folder));
    summary.notes.push(format!(
        "`emberling fit` chose {} for {board}, and the test figures are its image's.",
        chosen.describe()
    ));
    folder.write(
        run,
        &summary,
        phase("Writing the report", || review::search_report(&fitted, &summary.findings))?,
        Some(ProductArgs::default().factory_image(image.clone())?.bytes()),
    )?;
    let path = folder.image();

    let Footprint { image_bytes, ram_bytes, worst_case } = cost;
    let time = worst_case.map(|worst| format!(", at most {} {} from a raw record", worst.record, worst.unit));
    let short =
        if was_cut_short { "\nThe search was cut short; with more --seconds it may find a better model." } else { "" };
    let text = format!(
        "{summary}Wrote {}: {}\n  {image_bytes} bytes of flash, {ram_bytes} of RAM{}{short}",
        path.display(),
        chosen.describe(),
        time.unwrap_or_default()
    );
    args.output.print(&Found { summary, board: board.name(), cost, cut_short: was_cut_short }, text)
}

struct Progress {
    bar: ProgressBar,
    interruption: Interruption,
}

impl Progress {
    fn new() -> Result<Self> {
        let style = ProgressStyle::with_template("{pos}/{len} {wide_bar} {elapsed}")?;
        let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_secs(1));
        Ok(Self { bar, interruption: Interruption::catch()? })
    }
}

impl Observer for Progress {
    fn round(&self, name: &'static str, networks: usize) {
        self.bar.suspend(|| note(format_args!("Training {name}:")));
        self.bar.set_length(networks as u64);
        self.bar.set_position(0);
    }

    fn trained(&self, trial: Option<&Trial>) {
        if let Some(trial) = trial {
            let ((metric, value), bytes) = (trial.metrics.main(), trial.cost.image_bytes);
            self.bar.suspend(|| {
                note(format_args!(
                    "  validation {} {} {bytes:>8} bytes  {}",
                    title(metric),
                    figure(value),
                    trial.describe()
                ))
            });
        }
        self.bar.inc(1);
    }

    fn phase(&self, name: &'static str) {
        self.bar.suspend(|| note(format_args!("{name}.")));
    }

    fn is_interrupted(&self) -> bool {
        self.interruption.happened()
    }
}
