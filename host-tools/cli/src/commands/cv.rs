//! `emberling cv`.

use std::time::Duration;

use anyhow::Result;
use emberling_study::cv::{self, Rounds};
use emberling_train::Backend;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::arguments::source::SourceArgs;
use crate::output::{Output, note};
use crate::training::progress::phase;

#[derive(clap::Args)]
pub struct Args {
    /// Into how many parts to deal the rows; each is held out once [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=100))]
    folds: Option<u16>,
    /// How often to deal them anew [default: 3, or 1 for a large table]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=100))]
    seeds: Option<u16>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let source = phase("Reading the table", || args.source.open())?;
    let Rounds { folds, seeds } = Rounds::suiting(&source);
    let rounds = Rounds { folds: args.folds.map_or(folds, usize::from), seeds: args.seeds.map_or(seeds, usize::from) };
    let plan = phase("Fitting the features", || cv::first_plan(&source, rounds))?;
    source.notes.iter().chain(&plan.notes).for_each(note);
    let backend = Backend::select(args.source.backend)?;
    note(format_args!("Training on {backend}."));

    let bar = ProgressBar::new((rounds.folds * rounds.seeds) as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} folds in {elapsed}, {eta} left")?)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_secs(1));
    }
    let comparison = cv::compare(&source, &backend, rounds, &plan, &move || bar.inc(1))?;
    args.output.print(&comparison, &comparison)
}
