//! The result of a run, as JSON and as text.

use std::fmt;

use emberling::Precision;
use emberling_data::metrics::Metrics;
use emberling_data::settings::Distillation;
use emberling_study::findings::Finding;
use emberling_study::{Refit, Run, threshold_of};
use emberling_train::Stop;
use serde::Serialize;

use super::folder::RunFolder;

#[derive(Serialize)]
pub struct Summary {
    backend: &'static str,
    seed: u64,
    widths: Vec<usize>,
    parameters: usize,
    rows: RowCounts,
    grouped_by: Vec<String>,
    epochs_run: usize,
    best_epoch: usize,
    stopped_by: &'static str,
    train_seconds: f64,
    targets: Vec<String>,
    classes: Vec<String>,
    threshold: Option<f64>,
    precision: Precision,
    refit: bool,
    teacher: Option<String>,
    #[serde(skip)]
    shipping: Option<String>,
    test: Metrics,
    baseline: Metrics,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    out: String,
}

#[derive(Serialize)]
struct RowCounts {
    train: usize,
    validation: usize,
    test: usize,
}

impl Summary {
    pub fn new(run: &Run, folder: &RunFolder) -> Self {
        let (Run { source, prepared, trained, .. }, checkpoint) = (run, run.shipped());
        Self {
            backend: trained.backend,
            seed: source.recipe.seed,
            widths: checkpoint.network.widths(),
            parameters: checkpoint.network.parameters(),
            rows: RowCounts {
                train: prepared.train_rows.len(),
                validation: prepared.validation_rows.len(),
                test: run.test.rows.len(),
            },
            grouped_by: source.rule.groups.columns.clone(),
            epochs_run: trained.history.len(),
            best_epoch: trained.best_epoch,
            stopped_by: match trained.stop {
                Stop::Epochs => "the last epoch",
                Stop::Patience => "early stopping",
                Stop::TargetAccuracy => "the target accuracy",
                Stop::Interrupted => "an interruption",
                Stop::Diverged => "divergence",
            },
            train_seconds: trained.seconds,
            targets: source.recipe.target.names(),
            classes: checkpoint.labels().to_vec(),
            threshold: threshold_of(checkpoint.head()),
            precision: run.precision,
            refit: matches!(run.refit, Refit::Done(_)),
            teacher: prepared.distillation.as_ref().map(Distillation::describe_teacher),
            shipping: run.describe_refit(),
            test: run.metrics.clone(),
            baseline: run.baseline.clone(),
            findings: run.findings(),
            notes: prepared.notes(source),
            out: folder.path().display().to_string(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { parameters, epochs_run, best_epoch, stopped_by, train_seconds, rows, out, .. } = self;
        let widths = self.widths.iter().map(usize::to_string).collect::<Vec<_>>().join("-");
        writeln!(f, "Trained {widths} ({parameters} parameters) on {} rows in {train_seconds:.1} s.", rows.train)?;
        let chosen_on = rows.validation;
        match &self.teacher {
            Some(teacher) => writeln!(f, "It learned from a teacher that was chosen on {chosen_on} rows: {teacher}.")?,
            None => writeln!(
                f,
                "Kept epoch {best_epoch} of {epochs_run}, chosen on {chosen_on} rows; stopped by {stopped_by}."
            )?,
        }
        if let (Some(threshold), [_, positive]) = (self.threshold, &self.classes[..]) {
            writeln!(f, "It predicts {positive:?} from a probability of {threshold}.")?;
        }
        writeln!(
            f,
            "\nOn {} test rows, in {}:\n{}\n",
            rows.test,
            self.precision,
            self.test
                .display(Some(&self.baseline), if self.classes.is_empty() { &self.targets } else { &self.classes })
                .to_string()
                .trim_end()
        )?;
        self.shipping.iter().try_for_each(|shipping| writeln!(f, "{shipping}"))?;
        if self.findings.is_empty() {
            writeln!(f, "No findings.")?;
        }
        self.findings.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        writeln!(f, "Wrote model.ckpt, recipe.toml, metrics.json and report.html to {out}")
    }
}
