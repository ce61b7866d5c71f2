//! The search for the best model within a board's budget. `docs/fit.md` describes its rounds.

mod budget;
mod encodings;
mod shapes;
mod trial;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use emberling::Precision;
use emberling_data::Source;
use emberling_model::{Export, Footprint, ImageBytes};
use emberling_train::Backend;
use rayon::prelude::*;

pub use budget::Budget;
use shapes::Shape;
pub use trial::Trial;
use trial::{Candidate, Trials};

use crate::checkpoint::make_checkpoint;
use crate::{Error, Refit, RefitPlan, Result, Run, Setup, Start};

/// A long run takes about this many steps, and a short one an eighth of them.
const LONG_STEPS: usize = 20_000;
const LONG_RUNS: usize = 4;
/// Dropout and weight decay for the long runs.
const REGULARIZERS: [(f64, f64); 2] = [(0.05, 0.05), (0.15, 0.1)];

/// Follows a search, and can end it early.
pub trait Observer: Sync {
    /// A round with this many networks to train begins.
    fn round(&self, name: &'static str, networks: usize);
    /// One of them is done.
    fn trained(&self, trial: Option<&Trial>);
    /// Work begins whose length is not known.
    fn phase(&self, name: &'static str);
    /// Whether to settle for the best so far.
    fn is_interrupted(&self) -> bool;
}

/// The outcome of a search.
#[derive(Debug)]
pub struct Fitted<'a> {
    /// The chosen model. Its test figures are those of its image.
    pub run: Run<'a>,
    /// The image of the model that ships.
    pub image: ImageBytes,
    /// What that takes.
    pub cost: Footprint,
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
    observer.phase(if source.recipe.has_teacher() { "Training the teacher" } else { "Fitting the features" });
    let (full, sealed) = Start::new(source)?.unpack();
    let mut setups = encodings::smaller(source, &full)?;
    setups.insert(0, full);
    setups.iter_mut().for_each(encodings::limit_knots);
    let trials = Trials { source, setups: &setups, backend, budget };
    let mut search = Search { trials, observer, began, time, done: Vec::new(), was_cut_short: false };
    search.run()?;
    let Search { done, was_cut_short, .. } = search;
    let chosen = choose(&done)
        .ok_or_else(|| Error::Budget("no network that fits could be trained without diverging".to_owned()))?;
    // A loss can tie though rounding costs a rare class some rows. Then f32 is better, where it fits.
    let mut setup = setups.swap_remove(chosen.candidate.shape.setup);
    drop(setups);
    let checkpoint = make_checkpoint(source, &setup.prepared, chosen.trained.network.clone())?;
    let is_acceptable = |trial: &&Trial| checkpoint.check_quality(trial.precision).is_ok();
    let same_network = done.iter().filter(|trial| Arc::ptr_eq(&trial.trained, &chosen.trained));
    let chosen = [chosen].into_iter().chain(same_network).find(is_acceptable).unwrap_or(chosen).clone();

    (setup.prepared.network, setup.prepared.training) = chosen.candidate.settings(&setup);
    let mut run = sealed(setup).finish_at((*chosen.trained).clone(), Some(chosen.precision))?;
    let image = refit_within(budget, &mut run, backend, observer)?;
    let cost = Footprint::of(&image.image(), budget.layout);
    Ok(Fitted { run, image, cost, chosen, trials: done, was_cut_short })
}

/// Refits the run if its recipe asks for that, and gives the image that ships.
fn refit_within(budget: &Budget, run: &mut Run, backend: &Backend, observer: &dyn Observer) -> Result<ImageBytes> {
    let wish = || if observer.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    if let Some(plan) = RefitPlan::new(run.source, &run.prepared).filter(|_| wish().is_continue()) {
        observer.phase("Training again on all rows");
        run.consider(plan.train(backend, rayon::current_num_threads(), &mut |_| wish()));
    }
    let export =
        |run: &Run| run.shipped().export(&Export { precision: run.precision, layout: budget.layout, unfolded: false });
    let problem = if !budget.admits(&Footprint::of(&export(run)?.image(), budget.layout)) {
        Some("has more levels or knots than the budget allows".to_owned())
    } else {
        (run.shipped_precision() != run.precision).then(|| format!("would not ship in {}", run.precision))
    };
    if let (Some(problem), Some(settings)) = (problem, &mut run.prepared.distillation) {
        settings.refit = false;
        run.refit = Refit::Rejected(format!("the one trained on all rows {problem}"));
        run.checkpoint.provenance.recipe = crate::checkpoint::stored_recipe(run.source, &run.prepared)?;
    }
    Ok(export(run)?)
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
        let Trials { source, setups, budget, .. } = self.trials;
        let long = |shape: &Shape| {
            let Setup { prepared, student, .. } = &setups[shape.setup];
            source.recipe.epochs.unwrap_or_else(|| match student {
                Some(student) => student.training(&shape.hidden).epochs,
                None => (LONG_STEPS * trial::batch(prepared) / prepared.train_rows.len()).clamp(8, 200),
            })
        };
        let plain = |epochs, shape| Candidate { shape, dropout: 0.0, weight_decay: 0.05, epochs };
        let shapes = shapes::within(budget, source, setups)?.into_iter().map(|it| plain(long(&it).div_ceil(8), it));
        self.round("every shape, briefly", &shapes.collect::<Vec<_>>(), 0.4)?;

        let mut ranked: Vec<&Trial> = self.done.iter().filter(|trial| trial.precision != Precision::F32).collect();
        ranked.sort_by(|a, b| a.loss().total_cmp(&b.loss()));
        // A teacher's answers have no noise to guard against, which leaves time for more shapes.
        let regularizers = if setups[0].student.is_some() { &[(0.0, 0.0)][..] } else { &REGULARIZERS };
        let finalists = ranked.iter().take(LONG_RUNS / regularizers.len()).flat_map(|trial| {
            let shape = &trial.candidate.shape;
            let regularized = move |&(dropout, weight_decay)| Candidate {
                dropout,
                weight_decay,
                ..plain(long(shape), shape.clone())
            };
            regularizers.iter().map(regularized)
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
