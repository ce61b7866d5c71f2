//! One run of a recipe: split, train, calibrate, and read the test rows once.

use emberling::Precision;
use emberling_data::metrics::Metrics;
use emberling_data::{HeldOut, Prepared, Rows, Source, Split, Test};
use emberling_model::{Checkpoint, Graph};
use emberling_train::{Job, Trained};

use crate::checkpoint::make_checkpoint;
use crate::quality::{exported_outputs, record_metrics};
use crate::{Refit, Result, Setup};

/// A run that is ready to train. Its test rows stay sealed until [`Start::finish`].
pub struct Start<'a> {
    /// The recipe and its table.
    pub source: &'a Source,
    /// The training and validation rows.
    pub setup: Setup,
    seed: u64,
    test: Test<Rows>,
}

/// A finished run.
#[derive(Debug)]
pub struct Run<'a> {
    /// The recipe and its table.
    pub source: &'a Source,
    /// The training and validation rows.
    pub prepared: Prepared,
    /// How training went.
    pub trained: Trained,
    /// The model that was measured.
    pub checkpoint: Checkpoint,
    /// The precision that it ships at.
    pub precision: Precision,
    /// The test rows.
    pub test: HeldOut,
    /// The runtime's outputs for them, at that precision.
    pub outputs: Vec<f32>,
    /// How good those are.
    pub metrics: Metrics,
    /// How good the majority class or the mean is on the same rows.
    pub baseline: Metrics,
    /// What came of training again on all rows.
    pub refit: Refit,
}

impl<'a> Start<'a> {
    /// Splits the source with its recipe's seed, fits the feature plan, and trains the teacher if there is one.
    pub fn new(source: &'a Source) -> Result<Self> {
        Self::of_split(source, source.split(source.recipe.seed)?, source.recipe.seed)
    }

    pub(crate) fn of_split(source: &'a Source, split: Split, seed: u64) -> Result<Self> {
        Ok(Self { source, setup: Setup::new(source, split.train, split.validation, seed)?, seed, test: split.test })
    }

    /// Its setup, and what makes a run with the same test rows from that or another setup of the same split.
    pub(crate) fn unpack(self) -> (Setup, impl FnOnce(Setup) -> Self) {
        let Self { source, setup, seed, test } = self;
        (setup, move |setup| Self { source, setup, seed, test })
    }

    /// What to train.
    pub fn job(&self) -> Job<'_> {
        self.setup.job(&self.setup.prepared.network, &self.setup.prepared.training, self.seed)
    }

    /// The checkpoint of weights that the [`job`](Self::job) has reached so far.
    pub fn checkpoint(&self, weights: Graph) -> Result<Checkpoint> {
        let prepared = &self.setup.prepared;
        make_checkpoint(self.source, prepared, self.setup.network(&prepared.training, weights))
    }

    /// Makes the checkpoint, and measures its default export on the test rows.
    pub fn finish(self, trained: Trained) -> Result<Run<'a>> {
        let training = &self.setup.prepared.training;
        let rounded = (training.weight_bits == Some(4)).then_some(Precision::Int4);
        let trained = Trained { network: self.setup.network(training, trained.network), ..trained };
        self.finish_at(trained, rounded)
    }

    /// The same for a network that reads the plan's inputs already, and at a precision that may be `chosen`.
    pub(crate) fn finish_at(self, trained: Trained, chosen: Option<Precision>) -> Result<Run<'a>> {
        let Self { source, setup: Setup { prepared, .. }, test, .. } = self;
        let mut checkpoint = make_checkpoint(source, &prepared, trained.network.clone())?;
        checkpoint.precision = chosen.unwrap_or_default();
        let precision = chosen.unwrap_or_else(|| checkpoint.default_precision());
        let test = source.read_test(test);
        let outputs = exported_outputs(&checkpoint, precision, source.table_of(&test.rows).0, &test.rows)?;
        let metrics = Metrics::measure(checkpoint.head(), &outputs, &test.truth);
        let baseline = Metrics::baseline(&source.truth(&prepared.train_rows), &test.truth);
        record_metrics(&mut checkpoint, "test", &metrics);
        let refit = Refit::NotAsked;
        Ok(Run { source, prepared, trained, checkpoint, precision, test, outputs, metrics, baseline, refit })
    }
}
