//! All models on one fold.

use std::ops::ControlFlow;

use emberling_data::metrics::{Metrics, in_units};
use emberling_data::{Source, Split};
use emberling_train::{Backend, Job};

use crate::baselines::{Baseline, BaselineRows};
use crate::findings::Finding;
use crate::{Result, Start};

/// What one held-out fold showed.
pub struct Fold {
    /// Those of its default export.
    pub network: Metrics,
    /// In the order of [`Baseline::ALL`].
    pub baselines: Vec<Metrics>,
    pub findings: Vec<Finding>,
}

impl Fold {
    /// Gives nothing if the fold cannot be scored, as ROC-AUC cannot on one class.
    pub fn run(source: &Source, backend: &Backend, split: Split, seed: u64, threads: usize) -> Result<Option<Self>> {
        // The first period of a split by time may have seen only one class.
        if source.truth(&split.train).labels().is_some_and(|labels| labels.iter().all(|&label| label == labels[0])) {
            return Ok(None);
        }
        let start = Start::of_split(source, split, seed)?;
        let job = Job { threads, ..start.job() };
        let trained = emberling_train::train(backend, &job, &mut |_| ControlFlow::Continue(()))?;
        let run = start.finish(trained)?;
        if run.baseline.main().1.is_nan() {
            return Ok(None);
        }

        let BaselineRows { train, validation, test } = BaselineRows::new(&run, BaselineRows::plan(&run)?, None)?;
        let baseline = |baseline: Baseline| {
            let outputs = in_units(&run.prepared.heads, baseline.outputs(&train, &validation, &test, seed)?);
            Ok(Metrics::measure(run.prepared.head, &outputs, &run.test.truth))
        };
        let baselines = Baseline::ALL.into_iter().map(baseline).collect::<Result<_>>()?;
        Ok(Some(Self { findings: run.findings(), network: run.metrics, baselines }))
    }
}
