//! Training one candidate, and measuring its images on the validation rows.

use std::ops::ControlFlow;
use std::sync::Arc;

use emberling::{Head, Layout, Precision};
use emberling_data::metrics::{Metrics, log_loss};
use emberling_data::settings::{Initializer, NetworkSettings, TrainingSettings};
use emberling_data::{Prepared, Recipe, Source, Targets};
use emberling_model::{Export, Footprint};
use emberling_train::{Backend, Job, Trained};

use super::Budget;
use super::shapes::Shape;
use crate::checkpoint::calibrated;
use crate::{Result, Setup, image_outputs};

const MAX_VALIDATION_ROWS: usize = 20_000;
/// Losses that differ by this share tie, even if the difference is significant. Rounding to int8 often costs that much.
const NEGLIGIBLE_SHARE: f64 = 0.002;

/// A shape, and a way to train it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Candidate {
    pub shape: Shape,
    pub dropout: f64,
    pub weight_decay: f64,
    pub epochs: usize,
}

/// A trained candidate at one precision.
#[derive(Clone, Debug)]
pub struct Trial {
    pub(super) candidate: Candidate,
    pub(super) trained: Arc<Trained>,
    /// The precision of its image.
    pub precision: Precision,
    /// What that image takes.
    pub cost: Footprint,
    /// How good that image is on the validation rows.
    pub metrics: Metrics,
    /// Each validation row's calibrated log loss, or its squared error.
    pub(super) losses: Vec<f32>,
}

impl Trial {
    pub(super) fn loss(&self) -> f64 {
        self.losses.iter().copied().map(f64::from).sum::<f64>() / self.losses.len() as f64
    }

    /// Whether its loss exceeds that of `best` by at most one standard error of the paired differences, or negligibly.
    pub(super) fn ties_with(&self, best: &Self) -> bool {
        let differences: Vec<f32> = self.losses.iter().zip(&best.losses).map(|(own, best)| own - best).collect();
        let (mean, deviation) = emberling_statistics::moments(&differences);
        mean <= deviation / (differences.len() as f32).sqrt() || f64::from(mean) <= NEGLIGIBLE_SHARE * best.loss()
    }

    /// Its widths and precision, and whether its training was quantization-aware.
    pub fn describe(&self) -> String {
        let widths: Vec<_> = self.trained.network.widths().iter().map(usize::to_string).collect();
        let rounded =
            if self.candidate.shape.precision == Precision::Int4 { ", trained with rounded weights" } else { "" };
        format!("{} in {}{rounded}", widths.join("-"), self.precision)
    }
}

impl Candidate {
    pub fn settings(&self, setup: &Setup) -> (NetworkSettings, TrainingSettings) {
        let (prepared, hidden) = (&setup.prepared, self.shape.hidden.clone());
        // A small network is stable at a high rate, and needs one to converge in few epochs.
        let rate = if prepared.train.width * hidden.first().unwrap_or(&1) < 2_000 { 1e-2 } else { 2e-3 };
        let training = match &setup.student {
            Some(student) => student.training(&hidden),
            None => TrainingSettings::cosine(rate, self.weight_decay, batch(prepared), self.epochs),
        };
        let weight_bits = (self.shape.precision == Precision::Int4).then_some(4);
        (
            NetworkSettings { hidden, batch_norm: false, dropout: self.dropout, initializer: Initializer::FanIn },
            TrainingSettings { epochs: self.epochs, balance: prepared.training.balance, weight_bits, ..training },
        )
    }
}

/// A short run has few epochs, and larger batches would leave it too few steps.
pub(super) fn batch(prepared: &Prepared) -> usize {
    Recipe::batch_for(prepared.train_rows.len()).min(128)
}

/// What all trials share.
pub(super) struct Trials<'a> {
    pub source: &'a Source,
    pub setups: &'a [Setup],
    pub backend: &'a Backend,
    pub budget: &'a Budget,
}

impl Trials<'_> {
    /// Trains until done, or until `must_stop` says so. A candidate that diverges at once gives nothing.
    pub fn train(&self, candidate: &Candidate, must_stop: &(dyn Fn() -> bool + Sync)) -> Result<Option<Trained>> {
        let setup = &self.setups[candidate.shape.setup];
        let (network, training) = candidate.settings(setup);
        let job = Job { threads: 1, ..setup.job(&network, &training, self.source.recipe.seed) };
        let wish = || if must_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        match emberling_train::train(self.backend, &job, &mut |_| wish()) {
            Err(emberling_train::Error::Diverged { .. }) => Ok(None),
            Err(error) => Err(error.into()),
            Ok(trained) => Ok(Some(Trained { network: setup.network(&training, trained.network), ..trained })),
        }
    }

    /// The trained network as an image of its own precision, and as f32 where that fits too.
    pub fn measure(&self, candidate: &Candidate, trained: Trained) -> Result<Vec<Trial>> {
        let Self { source, setups, budget, .. } = self;
        let prepared = &setups[candidate.shape.setup].prepared;
        let checkpoint = calibrated(source, prepared, trained.network.clone(), None)?;
        let rows = crate::sample::rows(&prepared.validation_rows, MAX_VALIDATION_ROWS);
        let (truth, trained, mut trials) = (source.truth(&rows), Arc::new(trained), Vec::new());
        for precision in [candidate.shape.precision, Precision::F32] {
            let image = checkpoint.export(&Export { precision, layout: Layout::NATIVE, ..Export::default() })?;
            let cost = Footprint::of(&image.image(), budget.layout);
            if budget.admits(&cost) {
                let outputs = image_outputs(&image.image(), &source.table, &rows)?;
                let (metrics, losses) = (
                    Metrics::measure(checkpoint.head(), &outputs, &truth),
                    losses(checkpoint.head(), &outputs, &truth),
                );
                trials.push(Trial {
                    candidate: candidate.clone(),
                    trained: trained.clone(),
                    precision,
                    cost,
                    metrics,
                    losses,
                });
            }
        }
        Ok(trials)
    }
}

fn losses(head: Head, outputs: &[f32], truth: &Targets) -> Vec<f32> {
    let variances =
        Vec::from_iter(truth.columns().iter().map(|values| emberling_statistics::moments(values).1.powi(2)));
    let loss = |(row, logits): (usize, &[f32])| match truth {
        Targets::Numbers(values) => (head.value(logits).unwrap_or_default() - values[row]).powi(2),
        Targets::Several(each) => {
            let errors = logits.iter().zip(each).map(|(answer, values)| (answer - values[row]).powi(2));
            errors.zip(&variances).map(|(error, variance)| error / variance.max(f32::MIN_POSITIVE)).sum()
        }
        Targets::Binary(labels) | Targets::Classes { labels, .. } => {
            // No single row counts for more than a probability in f32 can tell from certainty.
            (log_loss(head, logits, labels[row]) as f32).min(-f32::EPSILON.ln())
        }
    };
    outputs.chunks(truth.outputs()).enumerate().map(loss).collect()
}
