//! `emberling train`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use emberling_data::Source;
use emberling_study::{RefitPlan, Run, Start, review};
use emberling_train::{Backend, Job, Stop, Trained};

use crate::arguments::source::SourceArgs;
use crate::output::{Output, note};
use crate::training::folder::RunFolder;
use crate::training::interruption::Interruption;
use crate::training::progress::{EpochBar, phase, show, waiting_phase};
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
    let start =
        phase(if source.recipe.has_teacher() { "Training the teacher" } else { "Fitting the features" }, || {
            Start::new(source)
        })?;
    start.setup.prepared.notes(source).iter().for_each(note);
    let backend = Backend::select(args.backend)?.for_job(&start.job());
    note(format_args!("Training on {backend}."));

    let unfinished = folder.unfinished_checkpoint();
    let run = measure_and_refit(start, &backend, &unfinished)?;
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

/// Any refit trains beside the measured model, since two small networks use the cores better than one does.
fn measure_and_refit<'a>(start: Start<'a>, backend: &Backend, unfinished: &Path) -> Result<Run<'a>> {
    let (plan, cores) = (RefitPlan::new(start.source, &start.setup.prepared), rayon::current_num_threads());
    let measure = |start: Start<'a>, threads| -> Result<Run<'a>> {
        let trained = train_saving_best(&start, backend, &Job { threads, ..start.job() }, unfinished)?;
        Ok(phase("Calibrating and measuring", || start.finish(trained))?)
    };
    let Some(plan) = plan else { return measure(start, cores) };
    let (bar, is_wanted) = (waiting_phase("Training again on all rows", plan.training.epochs)?, AtomicBool::new(true));
    let refit = || {
        plan.train(backend, cores.div_ceil(2), &mut |_| {
            bar.inc(1);
            if is_wanted.load(Relaxed) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    };
    std::thread::scope(|scope| {
        let refit = if cores > 1 { Ok(scope.spawn(refit)) } else { Err(refit) };
        let mut run = measure(start, cores.div_ceil(2)).inspect_err(|_| is_wanted.store(false, Relaxed))?;
        if bar.elapsed() >= SAVE_INTERVAL {
            run.checkpoint.save(unfinished).inspect_err(|_| is_wanted.store(false, Relaxed))?;
        }
        show(&bar);
        run.consider(match refit {
            Ok(beside) => beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(after) => after(),
        });
        Ok(run)
    })
}

fn train_saving_best(start: &Start, backend: &Backend, job: &Job, path: &Path) -> Result<Trained> {
    let save = |network| -> Result<()> { Ok(start.checkpoint(network)?.save(path)?) };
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
