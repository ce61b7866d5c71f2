//! What `learn` prints.

use std::fmt;
use std::path::Path;

use emberling::learn::{Gate, Paired};
use emberling_data::metrics::{Metrics, figure, title};
use emberling_device::learn::Report;
use emberling_study::learn::Outcome;
use serde::Serialize;

#[derive(Serialize)]
pub struct Summary {
    board: &'static str,
    kept: bool,
    /// Why not.
    reason: Option<Reason>,
    /// Which rows `before` and `after` are measured on.
    measured_on: &'static str,
    before: Metrics,
    after: Metrics,
    /// The figures of a candidate that the test rows turned down.
    rejected: Option<Metrics>,
    rows: RowCounts,
    /// How many layers learned.
    layers: usize,
    /// With the replay buffer.
    ram_bytes: usize,
    #[serde(flatten)]
    round: Round,
    checkpoint: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Reason {
    Corrections,
    Gate,
    Test,
}

#[derive(Serialize)]
struct RowCounts {
    train: usize,
    held_back: usize,
    /// The training rows that the replay buffer holds at once.
    replayed: usize,
    measured: usize,
}

#[derive(Serialize)]
struct Round {
    steps: u32,
    refused_steps: u32,
    epochs_run: u16,
    best_epoch: u16,
    saves: u16,
    erased_pages: u32,
    /// None if no held-back loss was finite.
    gate: Option<Verdict>,
}

#[derive(Serialize)]
struct Verdict {
    loss: f32,
    serving: Rival,
    constant: Rival,
}

#[derive(Serialize)]
struct Rival {
    loss: f32,
    /// By how many the candidate's loss is lower.
    standard_errors: f32,
    beaten: bool,
}

impl Summary {
    pub fn new(outcome: Outcome, board: &'static str, has_test: bool, checkpoint: &Path) -> Self {
        let Outcome { report, split, layers, ram_bytes, measured_rows, before, after, rejected, .. } = outcome;
        let kept = report.kept == Some(true);
        let reason = match rejected {
            Some(_) => Reason::Test,
            None if report.found_corrections() => Reason::Corrections,
            None => Reason::Gate,
        };
        let rows = RowCounts {
            train: split.training.len(),
            held_back: split.held_back.len(),
            replayed: split.config.training_rows as usize,
            measured: measured_rows,
        };
        Self {
            board,
            kept,
            reason: (!kept).then_some(reason),
            measured_on: if has_test { "test" } else { "held-back" },
            before,
            after,
            rejected,
            rows,
            layers,
            ram_bytes,
            round: report.into(),
            checkpoint: checkpoint.display().to_string(),
        }
    }
}

impl From<Report> for Round {
    fn from(report: Report) -> Self {
        let Report { steps, refused_steps, checks, best_check, best, saves, erased_pages, .. } = report;
        let rival = |paired: Paired| Rival {
            loss: best.loss + paired.gain,
            standard_errors: if paired.gain == 0.0 { 0.0 } else { paired.gain / best.standard_error(paired) },
            beaten: best.beats(paired),
        };
        let gate = (best_check > 0).then(|| Verdict {
            loss: best.loss,
            serving: rival(best.serving),
            constant: rival(best.constant),
        });
        Self { steps, refused_steps, epochs_run: checks, best_epoch: best_check, saves, erased_pages, gate }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            board,
            reason,
            measured_on,
            before,
            after,
            rejected,
            rows,
            layers,
            ram_bytes,
            round,
            checkpoint,
            ..
        } = self;
        let Round { steps, refused_steps, epochs_run, best_epoch, saves, erased_pages, gate } = round;
        let layers = if *layers == 1 { "the last layer".to_owned() } else { format!("{layers} layers") };
        if *steps > 0 {
            writeln!(f, "{board} trained {layers} on {} rows, in {ram_bytes} bytes of RAM.", rows.train)?;
            writeln!(
                f,
                "Steps: {steps}. Epochs: {epochs_run}. Saves: {saves}. Pages of flash erased: {erased_pages}."
            )?;
        }
        if *refused_steps > 0 {
            writeln!(f, "{refused_steps} steps were not finite and changed nothing; try a lower --rate.")?;
        }
        if let Some(Verdict { loss, serving, constant }) = gate {
            writeln!(
                f,
                "\n{:<30}{:>12}{:>28}",
                format!("On {} held-back rows", rows.held_back),
                "loss",
                "gain, in standard errors"
            )?;
            writeln!(f, "{:<30}{:>12}", format!("Candidate, at epoch {best_epoch}"), figure(f64::from(*loss)))?;
            for (name, rival) in [("Serving model", serving), ("Constant predictor", constant)] {
                writeln!(f, "{name:<30}{:>12}{:>28.1}", figure(f64::from(rival.loss)), rival.standard_errors)?;
            }
        }
        let (heading, second) = rejected.as_ref().map_or(("after", after), |candidate| ("candidate", candidate));
        writeln!(f, "\n{:<30}{:>12}{heading:>12}", format!("On {} {measured_on} rows", rows.measured), "before")?;
        for ((name, before), (_, second)) in before.named().into_iter().zip(second.named()) {
            writeln!(f, "{:<30}{:>12}{:>12}", title(name), figure(before), figure(second))?;
        }
        let reason = match reason {
            None => return write!(f, "\nKept: the candidate now serves. Wrote it to {checkpoint}"),
            Some(Reason::Gate) => format!("a candidate must gain {} standard errors on both", Gate::STANDARD_ERRORS),
            Some(Reason::Test) => "the candidate does worse on the test rows".to_owned(),
            Some(Reason::Corrections) => "the model is right on far fewer of these rows than chance would be, so they look \
                like corrections alone, which teach its opposite. Add rows that it gets right or, if the labels have really \
                turned over, pass --from-scratch"
                .to_owned(),
        };
        write!(f, "\nNot kept: {reason}. Wrote the weights from before to {checkpoint}")
    }
}
