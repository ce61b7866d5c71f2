//! One run of a recipe: split, train, calibrate, and read the test rows once.

use emberling::Precision;
use emberling_data::metrics::Metrics;
use emberling_data::{HeldOut, Prepared, Rows, Source, Split, Test};
use emberling_model::Checkpoint;
use emberling_train::{Job, Trained};

use crate::quality::{exported_outputs, record_metrics};
use crate::{Result, make_checkpoint};

/// A run that is ready to train. Its test rows stay sealed until [`Start::finish`].
#[derive(Debug)]
pub struct Start<'a> {
    /// The recipe and its table.
    pub source: &'a Source,
    /// The training and validation rows.
    pub prepared: Prepared,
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
    /// The model.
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
}

impl<'a> Start<'a> {
    /// Splits the source with its recipe's seed, and fits the feature plan.
    pub fn new(source: &'a Source) -> Result<Self> {
        Self::of_split(source, source.split(source.recipe.seed)?)
    }

    pub(crate) fn of_split(source: &'a Source, split: Split) -> Result<Self> {
        Ok(Self { source, prepared: source.prepare(split.train, split.validation)?, test: split.test })
    }

    /// What to train.
    pub fn job(&self) -> Job<'_> {
        let Prepared { train, validation, network, training, .. } = &self.prepared;
        Job::new(train, validation, network, training, self.source.recipe.seed)
    }

    /// Makes the checkpoint, and measures its default export on the test rows.
    pub fn finish(self, trained: Trained) -> Result<Run<'a>> {
        self.finish_at(trained, None)
    }

    /// The same, but with the precision that a search has `chosen`.
    pub(crate) fn finish_at(self, trained: Trained, chosen: Option<Precision>) -> Result<Run<'a>> {
        let Self { source, prepared, test } = self;
        let mut checkpoint = make_checkpoint(source, &prepared, trained.network.clone())?;
        checkpoint.precision = chosen.unwrap_or_default();
        let precision = chosen.unwrap_or_else(|| checkpoint.default_precision());
        let test = prepared.read_test(source, test)?;
        let outputs = exported_outputs(&checkpoint, precision, source.table_of(&test.rows).0, &test.rows)?;
        let metrics = Metrics::measure(checkpoint.head(), &outputs, &test.truth);
        let baseline = Metrics::baseline(&source.truth(&prepared.train_rows), &test.truth);
        record_metrics(&mut checkpoint, "test", &metrics);
        Ok(Run { source, prepared, trained, checkpoint, precision, test, outputs, metrics, baseline })
    }
}
