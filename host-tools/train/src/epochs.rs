//! The training loop: an epoch of updates, a pass over the validation rows, and the decision to go on.

use std::ops::ControlFlow;
use std::time::Instant;

use burn::tensor::Tensor;
use emberling::stopping::{EarlyStopping, Verdict};
use emberling_data::Epoch;
use emberling_model::Graph;
use rand::seq::SliceRandom;

use crate::batches::{Feed, cut};
use crate::cpu::pool;
use crate::initial::Stream;
use crate::learner::Learner;
use crate::model::Model;
use crate::validation::Validator;
use crate::{Backend, Error, Job, schedule};

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It ran all its epochs.
    Epochs,
    /// The validation loss stopped improving.
    Patience,
    /// The validation accuracy reached its target. That epoch is the one kept.
    TargetAccuracy,
    /// The observer asked for it.
    Interrupted,
    /// A loss, a gradient or a weight was no longer finite. That epoch is not in the history.
    Diverged,
}

/// The outcome of training.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The weights after the best epoch.
    pub network: Graph,
    /// Every finished epoch.
    pub history: Vec<Epoch>,
    /// The number of the epoch that `network` comes from, counting from 1.
    pub best_epoch: usize,
    /// The [name](Backend::name) of the backend that it ran on.
    pub backend: &'static str,
    /// Why it ended.
    pub stop: Stop,
    /// The time in the epoch loop, with validation and without the observer.
    pub seconds: f64,
    /// The weight that positive rows had in the loss.
    pub positive_weight: f32,
}

/// What an observer sees after each epoch.
#[derive(Debug)]
pub struct Progress<'a> {
    /// The epoch that just ended.
    pub epoch: Epoch,
    /// Whether it is the one to keep so far.
    pub is_best: bool,
    best: &'a Graph,
}

impl Progress<'_> {
    /// The weights to keep so far.
    pub fn best_network(&self) -> Graph {
        self.best.clone()
    }
}

/// Trains a network, and keeps the weights of the epoch with the lowest validation loss.
///
/// Calls from several threads do not affect each other.
pub fn train(
    backend: &Backend,
    job: &Job,
    observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Trained, Error> {
    let backend = &backend.for_job(job);
    backend.check(job)?;
    pool::with_threads(job.threads, || run_epochs(backend, job, observer))
}

fn run_epochs(
    backend: &Backend,
    job: &Job,
    observer: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Trained, Error> {
    let (rows, batch_rows) = (job.train.rows(), job.batch_rows());
    let (mut feed, validator) = (Feed::training(job, backend), Validator::new(job, backend));
    let mut shuffles = Stream::Shuffles.seeded(job.seed);
    let mut learner = Learner::new(backend, job);

    let mut run_epoch = |number, rate| {
        if batch_rows < rows {
            feed.reorder(|order| order.shuffle(&mut shuffles));
        }
        let mut train_loss = Tensor::zeros([1], &backend.device);
        let mut last_gradients = Model::default();
        for places in cut(rows, batch_rows, job.smallest_batch()) {
            let measured = learner.step(feed.batch(places.clone()), rate)?;
            train_loss = train_loss + measured.loss * (places.len() as f32 / rows as f32);
            // Any earlier step's are freed at once, so that the next step reuses memory that is still in the cache.
            if places.end == rows {
                last_gradients = measured.gradients;
            }
        }
        validator.finish_epoch(number, rate, &learner.model(), &train_loss, &last_gradients)
    };

    let settings = job.training;
    let mut stopping = EarlyStopping::new(settings.patience);
    let mut next_rate = schedule::rates(settings);
    let (mut history, mut best, mut seconds) = (Vec::new(), None, 0.0);
    let stop = loop {
        let started = Instant::now();
        let (epoch, network) = run_epoch(history.len() + 1, next_rate(&history))?;
        let is_finite = is_finite(&epoch, &network);
        seconds += started.elapsed().as_secs_f64();
        if !is_finite {
            break Stop::Diverged;
        }
        history.push(epoch);

        let verdict = stopping.observe(epoch.validation_loss as f32);
        let on_target = settings.target_accuracy.is_some_and(|target| epoch.validation_accuracy >= Some(target));
        let is_best = verdict == Verdict::Best || on_target || job.keeps_last;
        let (_, kept) = match &mut best {
            Some(best) if !is_best => best,
            best => best.insert((epoch.number, network)),
        };
        let wish = observer(&Progress { epoch, is_best, best: kept });
        if on_target {
            break Stop::TargetAccuracy;
        } else if verdict == Verdict::Stop {
            break Stop::Patience;
        } else if epoch.number == settings.epochs {
            break Stop::Epochs;
        } else if wish.is_break() {
            break Stop::Interrupted;
        }
    };
    let (best_epoch, network) = best.ok_or(Error::Diverged { rate: settings.rate })?;
    Ok(Trained {
        network,
        history,
        best_epoch,
        backend: backend.name(),
        stop,
        seconds,
        positive_weight: job.positive_weight,
    })
}

/// A gradient that was not finite in any step leaves such weights behind, so one look after the epoch finds it.
fn is_finite(epoch: &Epoch, network: &Graph) -> bool {
    let norms = network.dense().flat_map(|layer| &layer.norm);
    let mut numbers = (network.dense().flat_map(|layer| [&layer.weights, &layer.biases]))
        .chain(norms.flat_map(|norm| [&norm.scale, &norm.shift, &norm.mean, &norm.variance]));
    [epoch.train_loss, epoch.validation_loss, epoch.gradient_norm].iter().all(|value| value.is_finite())
        && numbers.all(|values| values.iter().fold(true, |finite, value| finite & value.is_finite()))
}
