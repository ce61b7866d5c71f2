//! Training once more on all rows, with everything already chosen.

use std::ops::ControlFlow;
use std::sync::Arc;

use emberling::{Head, Precision};
use emberling_data::metrics::Metrics;
use emberling_data::settings::{Distillation, NetworkSettings, TrainingSettings};
use emberling_data::{Prepared, Recipe, Rows, Source, Train, Validation};
use emberling_model::Checkpoint;
use emberling_train::{Backend, Job, Progress, Stop, Trained};

use crate::checkpoint::{calibrated, measure_precisions};
use crate::distil::Lesson;
use crate::quality::{exported_outputs, record_metrics};
use crate::{Result, Run, Setup, sample};

/// So many of the rows show what rounding costs. They choose nothing else.
const WATCHED_ROWS: usize = 4_000;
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
            Refit::Done(_) => Some(format!(
                "The model was then trained again on all {rows} rows, and that one ships. The figures are those of the \
                 measured run; to ship that very model, pass --no-refit."
            )),
            Refit::Rejected(reason) => Some(format!("The measured model ships, since {reason}.")),
        }
    }

    /// Ships the `refitted` network, unless it failed or does worse on the test rows.
    ///
    /// The figures stay those of the measured model. So do the calibration and the threshold, as they need unseen rows.
    pub fn consider(&mut self, refitted: Result<Refitted>) {
        let refit = refitted.and_then(|refitted| self.judge(refitted));
        self.refit = refit.unwrap_or_else(|error| Refit::Rejected(format!("training on all rows failed: {error}")));
    }

    fn judge(&self, Refitted { prepared, trained }: Refitted) -> Result<Refit> {
        let Self { source, test, .. } = self;
        if matches!(trained.stop, Stop::Interrupted | Stop::Diverged) {
            return Ok(Refit::Rejected("training on all rows did not reach its end".to_owned()));
        }
        let calibration = Some(self.checkpoint.head()).filter(|head| !matches!(head, Head::Regression { .. }));
        let mut checkpoint = calibrated(source, &prepared, trained.network, calibration)?;
        measure_precisions(&mut checkpoint, source, &prepared)?;
        checkpoint.precision = self.checkpoint.precision;
        record_metrics(&mut checkpoint, "test", &self.metrics);

        let outputs = exported_outputs(&checkpoint, self.precision, source.table_of(&test.rows).0, &test.rows)?;
        let metrics = Metrics::measure(checkpoint.head(), &outputs, &test.truth);
        // One row can tip an accuracy, so the loss must agree.
        let loss = |metrics: &Metrics| metrics.get("log_loss").unwrap_or(-metrics.merit());
        if loss(&metrics) <= loss(&self.metrics) || metrics.merit() >= self.metrics.merit() {
            return Ok(Refit::Done(Box::new(checkpoint)));
        }
        Ok(Refit::Rejected("the one trained on all rows did worse on the test rows, although it had seen them".into()))
    }
}
