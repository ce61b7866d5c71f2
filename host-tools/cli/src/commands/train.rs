//! `emberling train`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use emberling_data::Source;
use emberling_study::{Start, make_checkpoint, review};
use emberling_train::{Backend, Job, Stop, Trained};

use crate::arguments::source::SourceArgs;
use crate::output::{Output, note};
use crate::training::folder::RunFolder;
use crate::training::interruption::Interruption;
use crate::training::progress::{EpochBar, phase};
use crate::training::summary::Summary;

/// The least time between two saves of the best weights so far, which outlive a kill or a power cut.
const SAVE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// The folder for model.ckpt, recipe.toml, metrics.json and report.html [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: SourceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let source = phase("Reading the table", || args.source.open())?;
    let folder = RunFolder::create(args.out, &source.recipe.name)?;
    let summary = train(&source, &args.source, &folder)?;
    args.output.print(&summary, &summary)
}

/// Trains `source` and writes the run's files.
pub fn train(source: &Source, args: &SourceArgs, folder: &RunFolder) -> Result<Summary> {
    let start = phase("Fitting the features", || Start::new(source))?;
    start.prepared.notes(source).iter().for_each(note);
    let backend = Backend::select(args.backend)?.for_job(&start.job());
    note(format_args!("Training on {backend}."));

    let unfinished = folder.unfinished_checkpoint();
    let trained = train_saving_best(&start, &backend, &args.limit(start.job()), &unfinished)?;
    let run = phase("Calibrating and measuring", || start.finish(trained))?;
    let summary = phase("Looking for findings", || Summary::new(&run, folder));
    let report = phase("Writing the report", || review::report(&run, &summary.findings))?;
    folder.write(&run, &summary, report, None).inspect_err(|_| {
        if unfinished.exists() {
            note(format_args!("The weights that were saved during training are in {}.", unfinished.display()));
        }
    })?;
    if unfinished != folder.checkpoint() && unfinished.exists() {
        std::fs::remove_file(unfinished)?;
    }
    Ok(summary)
}

fn train_saving_best(start: &Start, backend: &Backend, job: &Job, path: &Path) -> Result<Trained> {
    let save = |network| -> Result<()> { Ok(make_checkpoint(start.source, &start.prepared, network)?.save(path)?) };
    let (bar, interruption) = (EpochBar::new(job.training.epochs)?, Interruption::catch()?);
    let (mut next_save, mut is_saved, mut saving) = (Instant::now() + SAVE_INTERVAL, false, Ok(()));
    let trained = emberling_train::train(backend, job, &mut |progress| {
        bar.show(&progress.epoch);
        is_saved &= !progress.is_best;
        let now = Instant::now();
        if !is_saved && now >= next_save {
            (saving, is_saved) = (save(progress.best_network()), true);
            next_save = now + SAVE_INTERVAL.max(50 * now.elapsed());
        }
        if interruption.happened() || saving.is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    saving?;
    if trained.stop == Stop::Interrupted {
        save(trained.network)?;
        let (done, best) = (trained.history.len(), trained.best_epoch);
        bail!("interrupted after epoch {done}; the best weights so far, of epoch {best}, are in {}", path.display());
    }
    Ok(trained)
}
