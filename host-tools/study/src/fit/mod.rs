//! The search for the best model within a board's budget. `docs/fit.md` describes its rounds.

mod budget;
mod shapes;
mod trial;

use std::sync::Arc;
use std::time::{Duration, Instant};

use emberling::Precision;
use emberling_data::Source;
use emberling_model::{Export, ImageBytes};
use emberling_train::Backend;
use rayon::prelude::*;

pub use budget::Budget;
pub use trial::Trial;
use trial::{Candidate, Trials};

use crate::{Error, Result, Run, Start, make_checkpoint};

/// A long run takes about this many steps, and a short one an eighth of them.
const LONG_STEPS: usize = 20_000;
const FINALISTS: usize = 2;
/// Dropout and weight decay for the long runs.
const REGULARIZERS: [(f64, f64); 2] = [(0.05, 0.05), (0.15, 0.1)];

/// Follows a search, and can end it early.
pub trait Observer: Sync {
    /// A round with this many networks to train begins.
    fn round(&self, name: &'static str, networks: usize);
    /// One of them is done.
    fn trained(&self, trial: Option<&Trial>);
    /// Whether to settle for the best so far.
    fn is_interrupted(&self) -> bool;
}

/// The outcome of a search.
#[derive(Debug)]
pub struct Fitted<'a> {
    /// The chosen model. Its test figures are those of the image.
    pub run: Run<'a>,
    /// Its image.
    pub image: ImageBytes,
    /// Its trial.
    pub chosen: Trial,
    /// All that were tried.
    pub trials: Vec<Trial>,
    /// Whether time ran out or the observer interrupted. Only a search that finished is reproducible.
    pub was_cut_short: bool,
}

/// Searches on the validation rows for about `time` at most, then reads the test rows once.
pub fn fit<'a>(
    source: &'a Source,
    backend: &Backend,
    budget: &Budget,
    time: Duration,
    observer: &dyn Observer,
) -> Result<Fitted<'a>> {
    let began = Instant::now();
    let mut start = Start::new(source)?;
    let trials = Trials { source, prepared: &start.prepared, backend, budget };
    let mut search = Search { trials, observer, began, time, done: Vec::new(), was_cut_short: false };
    search.run()?;
    let Search { done, was_cut_short, .. } = search;
    let chosen = choose(&done)
        .ok_or_else(|| Error::Budget("no network that fits could be trained without diverging".to_owned()))?;
    // A loss can tie though rounding costs a rare class some rows. Then f32 is better, where it fits.
    let checkpoint = make_checkpoint(source, &start.prepared, chosen.trained.network.clone())?;
    let is_acceptable = |trial: &&Trial| checkpoint.check_quality(trial.precision).is_ok();
    let same_network = done.iter().filter(|trial| Arc::ptr_eq(&trial.trained, &chosen.trained));
    let chosen = [chosen].into_iter().chain(same_network).find(is_acceptable).unwrap_or(chosen).clone();

    (start.prepared.network, start.prepared.training) = chosen.candidate.settings(&start.prepared);
    let run = start.finish_at((*chosen.trained).clone(), Some(chosen.precision))?;
    let image = run.checkpoint.export(&Export { precision: run.precision, layout: budget.layout, unfolded: false })?;
    Ok(Fitted { run, image, chosen, trials: done, was_cut_short })
}

fn best(trials: &[Trial]) -> Option<&Trial> {
    trials.iter().min_by(|a, b| a.loss().total_cmp(&b.loss()))
}

/// The smallest image among those that tie with the best.
fn choose(trials: &[Trial]) -> Option<&Trial> {
    let best = best(trials)?;
    let tied = trials.iter().filter(|trial| trial.ties_with(best));
    tied.min_by(|a, b| a.cost.image_bytes.cmp(&b.cost.image_bytes).then(a.loss().total_cmp(&b.loss())))
}

struct Search<'a> {
    trials: Trials<'a>,
    observer: &'a dyn Observer,
    began: Instant,
    time: Duration,
    done: Vec<Trial>,
    was_cut_short: bool,
}

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        let Trials { source, prepared, budget, .. } = self.trials;
        let long =
            source.recipe.epochs.unwrap_or((LONG_STEPS * trial::batch(prepared) / prepared.train.rows()).clamp(8, 200));
        let plain = |shape, epochs| Candidate { shape, dropout: 0.0, weight_decay: 0.05, epochs };
        let shapes = shapes::within(budget, source, prepared)?.into_iter().map(|shape| plain(shape, long.div_ceil(8)));
        self.round("every shape, briefly", &shapes.collect::<Vec<_>>(), 0.4)?;

        let mut ranked: Vec<&Trial> = self.done.iter().filter(|trial| trial.precision != Precision::F32).collect();
        ranked.sort_by(|a, b| a.loss().total_cmp(&b.loss()));
        let finalists = ranked.iter().take(FINALISTS).flat_map(|trial| {
            REGULARIZERS.map(|(dropout, weight_decay)| Candidate {
                dropout,
                weight_decay,
                ..plain(trial.candidate.shape.clone(), long)
            })
        });
        self.round("the best shapes, at length", &finalists.collect::<Vec<_>>(), 0.95)
    }

    /// Trains `candidates` side by side, until `share` of the time is gone.
    fn round(&mut self, name: &'static str, candidates: &[Candidate], share: f64) -> Result<()> {
        self.observer.round(name, candidates.len());
        let try_one = |(index, candidate): (usize, &Candidate)| {
            // However little time there is, the very first candidate gets an epoch.
            let is_due = !self.is_past(share) || (index == 0 && self.done.is_empty());
            let trained = if is_due { self.trials.train(candidate, &|| self.is_past(share))? } else { None };
            let trials =
                trained.map(|trained| self.trials.measure(candidate, trained)).transpose()?.unwrap_or_default();
            self.observer.trained(trials.first());
            Ok((index, trials))
        };
        let mut found = candidates.iter().enumerate().par_bridge().map(try_one).collect::<Result<Vec<_>>>()?;
        found.sort_by_key(|(index, _)| *index);
        self.done.extend(found.into_iter().flat_map(|(_, trials)| trials));
        self.was_cut_short |= self.is_past(share);
        Ok(())
    }

    fn is_past(&self, share: f64) -> bool {
        self.observer.is_interrupted() || self.began.elapsed() >= self.time.mul_f64(share)
    }
}
