//! Training once more on all rows, with everything already chosen.

use std::ops::ControlFlow;
use std::sync::Arc;

use emberling::{Expected, Head, Precision};
use emberling_data::metrics::Metrics;
use emberling_data::settings::{Distillation, NetworkSettings, TrainingSettings};
use emberling_data::{Prepared, Recipe, Rows, Source, Train, Validation};
use emberling_model::Checkpoint;
use emberling_train::{Backend, Job, Progress, Stop, Trained};

use crate::checkpoint::{calibrated, measure_precisions};
use crate::distil::Lesson;
use crate::quality::{exported_outputs, record_metrics};
use crate::{Result, Run, Setup, sample, threshold, threshold_of};

/// So many of the rows show what rounding costs. They choose nothing else.
const WATCHED_ROWS: usize = 4_000;
/// The log loss by which two equally good models may differ.
const CHANCE_LOSS: f64 = 0.02;
/// A refit has at most so many times as many trees.
const MOST_GROWTH: f64 = 1.6;

/// Which model a run ships.
#[derive(Debug)]
pub enum Refit {
    /// The measured one, as the recipe asks for no other.
    NotAsked,
    /// This one, which has seen all rows.
    Done(Box<Checkpoint>),
    /// The measured one, for this reason.
    Rejected(String),
}

/// What it takes to train a run's model again. It holds nothing that the test rows have said.
pub struct RefitPlan<'a> {
    source: &'a Source,
    /// With everything that was chosen.
    recipe: Recipe,
    settings: Distillation,
    network: NetworkSettings,
    /// How the student is trained.
    pub training: TrainingSettings,
    measured_rows: usize,
}

/// A network that was trained on all rows, and is yet to be [considered](Run::consider).
pub struct Refitted {
    prepared: Prepared,
    trained: Trained,
}

impl<'a> RefitPlan<'a> {
    /// For the run that is `measured` on these rows, if its recipe asks for a refit.
    pub fn new(source: &'a Source, measured: &Prepared) -> Option<Self> {
        let settings = measured.distillation.clone().filter(|settings| settings.refit)?;
        let (network, training) = (measured.network.clone(), measured.training.clone());
        let measured_rows = measured.train_rows.len();
        Some(Self { source, recipe: measured.recipe(source), settings, network, training, measured_rows })
    }

    /// Trains the teacher and then the student on all rows. `observer` follows the student.
    pub fn train(
        self,
        backend: &Backend,
        threads: usize,
        observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Refitted> {
        let Self { source, recipe, settings, network, training, measured_rows } = self;
        let all = Train::new(Rows::new(source.labelled.rows.clone()));
        // More rows bear more trees.
        let (mut grown, growth) = (settings.clone(), (all.len() as f64 / measured_rows as f64).min(MOST_GROWTH));
        for size in grown.trees.iter_mut().flat_map(|trees| &mut trees.sizes) {
            size.count = (size.count as f64 * growth) as usize;
        }
        let watched = Validation::new(sample::rows(&all, WATCHED_ROWS));
        let lesson = Lesson::new(source, &recipe.inputs, Some(&grown), (all, watched), recipe.seed)?;
        let setup = Setup::for_student(source, &Arc::new(lesson), settings)?;
        let job = Job { threads, ..setup.job(&network, &training, recipe.seed) };
        let trained = emberling_train::train(backend, &job, observer)?;
        let trained = Trained { network: setup.network(&training, trained.network), ..trained };
        Ok(Refitted { prepared: Prepared { network, training, ..setup.prepared }, trained })
    }
}

impl Run<'_> {
    /// The model to ship.
    pub fn shipped(&self) -> &Checkpoint {
        if let Refit::Done(refitted) = &self.refit { refitted } else { &self.checkpoint }
    }

    /// The precision that it ships at. It is that of the figures, unless rounding harms one model and not the other.
    pub fn shipped_precision(&self) -> Precision {
        match &self.refit {
            Refit::Done(refitted) if self.checkpoint.check_quality(self.precision).is_ok() => {
                refitted.default_precision()
            }
            _ => self.precision,
        }
    }

    /// A sentence on which model ships, unless it is simply the measured one.
    pub fn describe_refit(&self) -> Option<String> {
        let rows = self.source.labelled.rows.len();
        match &self.refit {
            Refit::NotAsked => None,
            Refit::Done(refitted) => Some(format!(
                "The model was then trained again on all {rows} rows, and that one ships. The figures are those of the \
                 measured run; to ship that very model, pass --no-refit.{}",
                self.describe_added(refitted).unwrap_or_default()
            )),
            Refit::Rejected(reason) => Some(format!("The measured model ships, since {reason}.")),
        }
    }

    /// A sentence on the columns that only the refit reads, since firmware must send them.
    fn describe_added(&self, refitted: &Checkpoint) -> Option<String> {
        let [before, after] = [&self.checkpoint, refitted].map(|checkpoint| {
            checkpoint.plan().ok().map(|plan| Vec::from_iter(plan.columns().map(|column| plan.name(&column))))
        });
        let (before, mut added) = (before?, after?);
        added.retain(|name| !before.contains(name));
        (!added.is_empty())
            .then(|| format!(" Only the model that ships reads {added:?}, which the measured run left out."))
    }

    /// Ships the `refitted` network, unless it failed or does worse on the test rows.
    ///
    /// The figures stay those of the measured model. So do the calibration and the threshold, as they need unseen rows.
    pub fn consider(&mut self, refitted: Result<Refitted>) {
        let refit = refitted.and_then(|refitted| self.judge(refitted));
        self.refit = refit.unwrap_or_else(|error| Refit::Rejected(format!("training on all rows failed: {error}")));
    }

    /// The head of a refit of classes. Numbers need no calibration.
    fn calibration_for(&self, refit: &Prepared) -> Option<Head> {
        let measured = self.checkpoint.head();
        self.test.truth.labels()?;
        // In a log, much of the measured model's calibration makes up for changes that the refit has seen.
        if self.source.rule.is_by_time() && !refit.training.balance {
            return Some(threshold_of(measured).map_or(refit.head, |stated| threshold::apply(refit.head, stated)));
        }
        Some(measured)
    }

    fn judge(&self, Refitted { prepared, trained }: Refitted) -> Result<Refit> {
        let Self { source, test, .. } = self;
        if matches!(trained.stop, Stop::Interrupted | Stop::Diverged) {
            return Ok(Refit::Rejected("training on all rows did not reach its end".to_owned()));
        }
        let mut checkpoint = calibrated(source, &prepared, trained.network, self.calibration_for(&prepared))?;
        // No row lies beyond what a model has seen itself, so only the measured one knows how often that happens.
        for (own, measured) in checkpoint.heads.iter_mut().zip(&self.checkpoint.heads) {
            let both = own.expected.zip(measured.expected);
            own.expected = both.map(|(own, Expected { unknown, clipped, .. })| Expected { unknown, clipped, ..own });
        }
        measure_precisions(&mut checkpoint, source, &prepared)?;
        checkpoint.precision = self.checkpoint.precision;
        record_metrics(&mut checkpoint, "test", &self.metrics);

        let outputs = exported_outputs(&checkpoint, self.precision, source.table_of(&test.rows).0, &test.rows)?;
        let metrics = Metrics::measure(checkpoint.head(), &outputs, &test.truth);
        // A little more loss is chance, unless the main metric is worse too.
        let loss = |metrics: &Metrics| metrics.get("log_loss").unwrap_or(-metrics.merit());
        let tolerated = if metrics.merit() >= self.metrics.merit() { CHANCE_LOSS } else { 0.0 };
        if loss(&metrics) <= loss(&self.metrics) + tolerated {
            return Ok(Refit::Done(Box::new(checkpoint)));
        }
        Ok(Refit::Rejected("the one trained on all rows did worse on the test rows, although it had seen them".into()))
    }
}
