//! Dividing rows into those that train, those that choose, and those that measure.

mod blocks;
mod deal;
mod feedback;
mod groups;
mod keys;
mod log;
mod rule;
mod siblings;
mod time;

use std::ops::Deref;

pub use groups::Groups;
pub use log::Log;
pub use rule::SplitRule;

use crate::recipe::SplitSettings;
use crate::{Error, Labelled, Result, Source, Test, Train, Validation};

/// Rows of a source, by their index in its table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    indices: Vec<u32>,
    own_table: bool,
}

impl Rows {
    /// Rows of the source's main table.
    pub fn new(indices: Vec<u32>) -> Self {
        Self { indices, own_table: false }
    }

    /// Whether these are the rows of a separate test table, such as an IDX folder's `t10k` files.
    pub fn in_own_table(&self) -> bool {
        self.own_table
    }
}

impl Deref for Rows {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.indices
    }
}

/// The three parts of one run.
#[derive(Debug)]
pub struct Split {
    /// Everything is fitted on these.
    pub train: Train<Rows>,
    /// These choose.
    pub validation: Validation<Rows>,
    /// These are measured, once.
    pub test: Test<Rows>,
}

impl Split {
    fn new(train: Vec<u32>, validation: Vec<u32>, test: Rows, groups: &Groups) -> Result<Self> {
        if train.len() < 2 || validation.is_empty() || test.is_empty() {
            let cause =
                groups.describe().unwrap_or_else(|| "There are too few rows, or too few moments in time.".to_owned());
            let (train, validation, test) = (train.len(), validation.len(), test.len());
            return Err(Error::Split(format!("{train} would train, {validation} validate and {test} test. {cause}")));
        }
        Ok(Self {
            train: Train::new(Rows::new(train)),
            validation: Validation::new(Rows::new(validation)),
            test: Test::new(test),
        })
    }
}

/// Keeps a share such as 0.1, which no float holds exactly, from gaining or losing a row.
const SLACK: f64 = 1e-9;

/// How many of so many `rows` train, validate and test.
fn part_sizes(shares: &SplitSettings, rows: usize) -> [usize; 3] {
    let validation = ((shares.validation * rows as f64 + SLACK) as usize).max(1);
    let test = (shares.test * rows as f64 - SLACK).ceil() as usize;
    [rows.saturating_sub(validation + test), validation, test]
}

impl Source {
    /// The recipe's split: stratified by class, with groups whole, or else by time.
    pub fn split(&self, seed: u64) -> Result<Split> {
        let rows = &self.labelled.rows;
        let sizes @ [_, validation, _] = part_sizes(&self.recipe.split, rows.len());
        let (train, validation, test) = if let Some((_, labelled)) = &self.test_table {
            let [train, validation] = self.divide(rows, [rows.len() - validation, validation], seed);
            (train, validation, Rows { indices: labelled.rows.clone(), own_table: true })
        } else {
            let [train, validation, test] = self.divide(rows, sizes, seed);
            (train, validation, Rows::new(test))
        };
        Split::new(train, validation, test, &self.rule.groups)
    }

    /// One split for each of `count` folds, whose validation rows come out of the training side.
    ///
    /// Split by time, each fold tests on one of `count + 1` periods and learns from the periods before it.
    pub fn folds(&self, count: usize, seed: u64) -> Result<Vec<Split>> {
        let rows = &self.labelled.rows;
        if count < 2 || count > self.rule.groups.count {
            return Err(Error::Split(format!(
                "the number of folds must be from 2 to {}, not {count}",
                self.rule.groups.count
            )));
        }
        let parts = match &self.rule.times {
            Some(times) => deal::cut(rows, times, &vec![rows.len().div_ceil(count + 1); count + 1]),
            None => {
                let tie_break = (seed > 0 || self.rule.groups.count == rows.len()).then_some(seed);
                deal::deal(
                    rows,
                    &self.rule.groups,
                    self.labelled.targets.labels(),
                    &vec![rows.len().div_ceil(count); count],
                    tie_break,
                )
            }
        };
        let fold = |held_out: usize| {
            let known = |part: usize| part < held_out || (part > held_out && self.rule.times.is_none());
            let known: Vec<u32> =
                (0..parts.len()).filter(|&part| known(part)).flat_map(|part| parts[part].iter().copied()).collect();
            let validation = (known.len() / 8).max(1);
            let [train, validation] = self.divide(&known, [known.len().saturating_sub(validation), validation], seed);
            Split::new(train, validation, Rows::new(parts[held_out].clone()), &self.rule.groups)
        };
        (parts.len() - count..parts.len()).map(fold).collect()
    }

    /// For a split by time, its training and validation rows divided anew, so that every fifth stretch of time validates.
    pub fn interleave(
        &self,
        train: &Train<Rows>,
        validation: &Validation<Rows>,
    ) -> Option<(Train<Rows>, Validation<Rows>)> {
        const STRETCHES: usize = 20;
        let (times, rows) = (self.rule.times.as_ref()?, [&train[..], validation].concat());
        let stretches = deal::cut(&rows, times, &[rows.len().div_ceil(STRETCHES); STRETCHES]);
        let [known, judged] = [false, true].map(|is_judged| {
            let own = stretches.iter().enumerate().filter(|(stretch, _)| (stretch % 5 == 4) == is_judged);
            Rows::new(own.flat_map(|(_, rows)| rows).copied().collect())
        });
        // Rows of one moment stay together, which can leave stretches empty.
        (2 * known.len() > rows.len() && 10 * judged.len() > rows.len())
            .then(|| (Train::new(known), Validation::new(judged)))
    }

    fn divide<const N: usize>(&self, rows: &[u32], sizes: [usize; N], seed: u64) -> [Vec<u32>; N] {
        self.rule.divide(&self.labelled, rows, sizes, seed)
    }
}

impl SplitRule {
    fn divide<const N: usize>(&self, labelled: &Labelled, rows: &[u32], sizes: [usize; N], seed: u64) -> [Vec<u32>; N] {
        let mut parts = match &self.times {
            Some(times) => deal::cut(rows, times, &sizes),
            None => deal::deal(rows, &self.groups, labelled.targets.labels(), &sizes, Some(seed)),
        };
        std::array::from_fn(|part| std::mem::take(&mut parts[part]))
    }
}
