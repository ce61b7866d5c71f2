//! The teacher's boosted trees, and the knots that they suggest.

use emberling_data::features::{Knots, Variables};
use emberling_data::settings::{BoosterSize, TeacherTrees};
use emberling_data::{Examples, Train, Validation};
use rayon::prelude::*;

use super::losses::{Losses, least_loss};
use crate::baselines::as_numbers;
use crate::boosting::{Boosted, Boosting};
use crate::{Result, sample};

const MOST_TREES: usize = 450;
/// With fewer rows, trees are shallower and learn more slowly.
const FEW_ROWS: usize = 2_000;
/// A threshold this many places from a knot has half of its worth left.
const NEAR_RANKS: f64 = 4.0;
/// Trees learn from a sample of this many values: rows times variables times outputs.
const MOST_VALUES: usize = 2_000_000;
const MOST_ROWS: usize = 60_000;
/// If that would leave fewer rows than this of a larger table, the teacher does without trees.
const FEWEST_ROWS: usize = 8_000;
/// Where levels have fewer rows than this, their mean target would give a row's own away. There a training row's level
/// stands for its mean in the other folds.
const ROWS_FOR_A_LEVEL: usize = 40;
const FOLDS: usize = 5;
/// A level's mean is drawn towards that of all rows, as if it had so many more of those.
const PRIOR_ROWS: f64 = 5.0;

/// Trees on the values of [`Variables`].
pub(super) struct Trees {
    boosted: Boosted,
    readings: Vec<Reading>,
    pub rate: f64,
}

/// What the trees see of one variable.
enum Reading {
    /// How many of these thresholds a number reaches.
    Rank(Vec<f32>),
    /// The mean target of each level, after that of no level. It puts the levels in an order that thresholds can divide.
    Mean(Vec<f32>),
}

impl Reading {
    fn of(&self, value: f32) -> f32 {
        match self {
            Self::Rank(thresholds) => thresholds.partition_point(|&threshold| threshold <= value) as f32,
            Self::Mean(means) => means[(value + 1.0) as usize],
        }
    }
}

impl Trees {
    /// Lets the validation rows choose their size. There are none for a table on which they would take too long.
    pub fn search(
        variables: &Variables,
        train: &Train<Examples>,
        validation: &Validation<Examples>,
        seed: u64,
    ) -> Result<Option<Self>> {
        if affordable_rows(train) < train.rows().min(FEWEST_ROWS) {
            return Ok(None);
        }
        // The first depth is kept unless another is clearly better.
        let (rate, depths) = if train.rows() < FEW_ROWS { (0.03, [4, 2, 6]) } else { (0.07, [6, 4, 8]) };
        let grow = |boosting: Boosting, train: &Train<Examples>, readings: &[Reading]| {
            let validation = Examples { features: read(readings, &validation.features), ..(**validation).clone() };
            let least_loss = if train.targets.outputs() == 1 { least_loss(&validation.targets) } else { 0.0 };
            let (validation, most) = (Validation::new(validation), MOST_TREES);
            let tried = depths.par_iter().map(|&depth| boosting.search(train, &validation, &[depth], most, least_loss));
            let judged =
                |trees: Boosted| (Losses::new(&trees.outputs(&validation.features), &validation.targets), trees);
            let tried = tried.map(|trees| trees.map(judged)).collect::<std::result::Result<Vec<_>, _>>()?;
            let is_better = |next: &Losses, best: &Losses| next.excess(best, 1.0) < 0.0;
            let best = tried.into_iter().reduce(|best, next| if is_better(&next.0, &best.0) { next } else { best });
            Ok(best.expect("there are depths to try").1)
        };
        Self::grow(variables, train, rate, seed, grow).map(Some)
    }

    pub fn fit(variables: &Variables, train: &Train<Examples>, settings: &TeacherTrees, seed: u64) -> Result<Self> {
        Self::grow(variables, train, settings.rate, seed, |boosting, train, _| boosting.fit(train, &settings.sizes))
    }

    fn grow(
        variables: &Variables,
        train: &Train<Examples>,
        rate: f64,
        seed: u64,
        grow: impl FnOnce(Boosting, &Train<Examples>, &[Reading]) -> std::result::Result<Boosted, crate::boosting::Error>,
    ) -> Result<Self> {
        let mut train = sample::examples(train, affordable_rows(train).max(FEWEST_ROWS));
        let (width, answers) = (train.width, as_numbers(&train.targets));
        let thresholds = (train.rows() / 4).clamp(32, if width > 64 { 64 } else { 208 });
        let mut readings = Vec::new();
        for (variable, distribution) in variables.distributions.iter().enumerate() {
            let column = Vec::from_iter(train.features.iter().copied().skip(variable).step_by(width));
            let (reading, by_fold) = match distribution.levels {
                // Many outputs have no one mean, so there the trees must do with the levels' own order.
                Some(levels) if train.targets.outputs() > 1 => {
                    (Reading::Mean((0..=levels).map(|level| level as f32).collect()), Vec::new())
                }
                Some(levels) => {
                    let without = |fold| Reading::Mean(level_means(&column, &answers, levels, fold));
                    let folds = if train.rows() < ROWS_FOR_A_LEVEL * levels { FOLDS } else { 0 };
                    (without(FOLDS), Vec::from_iter((0..folds).map(without)))
                }
                None => (Reading::Rank(distribution.thresholds(thresholds)), Vec::new()),
            };
            for (row, value) in train.features.iter_mut().skip(variable).step_by(width).enumerate() {
                *value = by_fold.get(row % FOLDS).unwrap_or(&reading).of(*value);
            }
            readings.push(reading);
        }
        let feature_share = (3.0 / (width as f64).sqrt()).min(1.0);
        // A leaf of a few rows would follow one outlying number.
        let leaf_weight = train.targets.labels().map_or((train.rows() as f32 / 100.0).clamp(1.0, 15.0), |_| 0.3);
        let boosting = Boosting { rate: rate as f32, bins: 256, feature_share, leaf_weight, seed };
        Ok(Self { boosted: grow(boosting, &Train::new(train), &readings)?, readings, rate })
    }

    pub fn sizes(&self) -> Vec<BoosterSize> {
        self.boosted.sizes()
    }

    pub fn outputs(&self, values: &[f32]) -> Vec<f32> {
        self.boosted.outputs(&read(&self.readings, values))
    }

    /// Each threshold of a number that the trees use: its variable, its rank, its value, and all that they gain by it.
    pub fn thresholds(&self) -> Vec<Threshold> {
        let mut gains = std::collections::BTreeMap::<_, f64>::new();
        for split in self.boosted.splits() {
            *gains.entry((split.feature, split.threshold as usize)).or_default() += f64::from(split.gain);
        }
        let threshold = |((variable, rank), gain): ((usize, usize), f64)| {
            let Reading::Rank(values) = &self.readings[variable] else { return None };
            Some(Threshold { variable, rank, value: *values.get(rank.checked_sub(1)?)?, gain })
        };
        gains.into_iter().filter_map(threshold).collect()
    }
}

/// A value at which the trees divide a number.
#[derive(Clone, Copy)]
pub(super) struct Threshold {
    variable: usize,
    /// Its place among those that the trees could choose.
    rank: usize,
    value: f32,
    gain: f64,
}

/// The knots of the `chosen` variables: `pieces` of equal counts in each, and up to `more` at the best `thresholds`.
/// It says too how many more there are.
pub(super) fn choose_knots(
    variables: &Variables,
    chosen: &[usize],
    thresholds: &[Threshold],
    pieces: usize,
    more: usize,
) -> (Vec<Knots>, usize) {
    let knots_of = |variable: usize, extra: &[f32]| variables.distributions[variable].knots(variable, pieces, extra);
    let mut left =
        Vec::from_iter(thresholds.iter().filter(|it| chosen.contains(&it.variable)).map(|&it| (it, it.gain)));
    let (mut extra, mut count) = (vec![Vec::new(); variables.count()], 0);
    while let Some(best) = (0..left.len()).max_by(|&a, &b| left[a].1.total_cmp(&left[b].1)).filter(|_| count < more) {
        let (Threshold { variable, rank, value, .. }, _) = left.swap_remove(best);
        let before = knots_of(variable, &extra[variable]).values.len();
        // A step needs a knot on each side.
        extra[variable].push(value);
        extra[variable]
            .extend(variables.distributions[variable].common_value_below(value).filter(|_| count + 1 < more));
        count += knots_of(variable, &extra[variable]).values.len() - before;
        // A knot does part of the work of the thresholds beside it.
        for (other, worth) in left.iter_mut().filter(|(other, _)| other.variable == variable) {
            let distance = other.rank.abs_diff(rank) as f64;
            *worth = worth.min(other.gain * distance / (distance + NEAR_RANKS));
        }
    }
    (chosen.iter().map(|&variable| knots_of(variable, &extra[variable])).collect(), count)
}

fn affordable_rows(train: &Examples) -> usize {
    (MOST_VALUES / (train.width * train.targets.outputs())).min(MOST_ROWS)
}

fn read(readings: &[Reading], values: &[f32]) -> Vec<f32> {
    values.iter().zip(readings.iter().cycle()).map(|(&value, reading)| reading.of(value)).collect()
}

/// The mean answer for no level and for each level, in the rows outside `fold`.
///
/// All folds draw a level equally far towards the mean of all rows, so that its values lie around the one that scoring uses.
fn level_means(column: &[f32], answers: &[f64], levels: usize, fold: usize) -> Vec<f32> {
    let prior = answers.iter().sum::<f64>() / answers.len() as f64;
    // For each level: all its rows, those outside the fold, and by how much those exceed the prior.
    let mut totals = vec![[0.0; 3]; levels + 1];
    for (row, (level, answer)) in column.iter().zip(answers).enumerate() {
        let ([all, outside, excess], counts) = (&mut totals[(level + 1.0) as usize], f64::from(row % FOLDS != fold));
        (*all, *outside, *excess) = (*all + 1.0, *outside + counts, *excess + counts * (answer - prior));
    }
    let mean = |[all, outside, excess]: [f64; 3]| prior + excess / outside.max(1.0) * all / (all + PRIOR_ROWS);
    totals.into_iter().map(|total| mean(total) as f32).collect()
}
