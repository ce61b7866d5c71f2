//! Cross-validation: the network and the simpler models on the same folds.

mod comparison;
mod fold;
mod statistics;

use std::sync::Mutex;

use emberling_data::features::FeaturePlan;
use emberling_data::{Source, Split};
use emberling_train::Backend;

pub use comparison::{Comparison, Contender, Verdict};
use fold::Fold;
pub use statistics::Estimate;

use crate::Result;

/// The folds that run at once hold no more feature values than this, at 12 bytes each with the trees' copy.
const MOST_VALUES: usize = 250_000_000;
/// With more rows, one round of folds is precise enough.
const FEW_ROWS: usize = 20_000;
/// The same where each fold takes seconds, to train a teacher and its student.
const FEW_TAUGHT_ROWS: usize = 2_000;

/// How often to hold rows out.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// The parts that the rows are dealt into, each of which is held out once.
    pub folds: usize,
    /// How often they are dealt anew, with the seeds that follow the recipe's.
    pub seeds: usize,
}

impl Rounds {
    /// Five folds, three times over unless there are many rows.
    pub fn suiting(source: &Source) -> Self {
        let few = if source.recipe.has_teacher() { FEW_TAUGHT_ROWS } else { FEW_ROWS };
        Self { folds: 5, seeds: if source.labelled.rows.len() <= few { 3 } else { 1 } }
    }
}

/// The feature plan of the first fold. Those of the others differ little, so its notes and its width stand for all.
pub fn first_plan(source: &Source, rounds: Rounds) -> Result<FeaturePlan> {
    let splits = source.folds(rounds.folds, source.recipe.seed)?;
    Ok(FeaturePlan::fit(&source.table, &source.recipe.inputs, &splits[0].train)?)
}

/// Scores all models on every fold, and calls `on_fold` after each. `plan` is the [`first_plan`].
///
/// Folds run side by side on as many threads as rayon has, which changes no result.
pub fn compare(
    source: &Source,
    backend: &Backend,
    rounds: Rounds,
    plan: &FeaturePlan,
    on_fold: &(dyn Fn() + Sync),
) -> Result<Comparison> {
    let cores = rayon::current_num_threads();
    let in_memory = MOST_VALUES / (source.labelled.rows.len() * plan.plan()?.width());
    let workers = cores.min(rounds.folds * rounds.seeds).min(in_memory.max(1));
    let seeds = (0..rounds.seeds as u64).map(|round| source.recipe.seed.wrapping_add(round));
    let splits = seeds.flat_map(|seed| match source.folds(rounds.folds, seed) {
        Ok(splits) => splits.into_iter().map(|split| Ok((split, seed))).collect(),
        Err(error) => vec![Err(error.into())],
    });
    let run = |next: Result<(Split, u64)>| {
        let fold = next.and_then(|(split, seed)| Fold::run(source, backend, split, seed, cores.div_ceil(workers)));
        fold.inspect(|_| on_fold())
    };
    Comparison::new(source, rounds, map_in_order(splits, workers, run)?.into_iter().flatten().collect())
}

/// Maps `items` on `workers` threads, and takes no new item after an error.
///
/// These are not rayon's threads: one that waited inside a fold would start another, until all were in memory.
fn map_in_order<T, U: Send>(
    items: impl Iterator<Item = T> + Send,
    workers: usize,
    map: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let queue = Mutex::new(Some(items.enumerate()));
    let (sender, results) = std::sync::mpsc::channel();
    let take = || queue.lock().ok()?.as_mut()?.next();
    std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((place, item)) = take() {
                    let result = map(item);
                    if result.is_err() {
                        _ = queue.lock().map(|mut queue| queue.take());
                    }
                    _ = sender.send((place, result));
                }
            });
        }
    });
    let mut results: Vec<_> = results.try_iter().collect();
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
