//! Telling a log, whose neighbouring rows give each other away, from a table that is merely sorted.
//!
//! Each row is compared with the next one and with one about a tenth of the way further on. In a log, the next one is
//! more often the closer. Only the order of the two distances counts, so units and outliers do not.

use std::collections::HashSet;

use emberling_table::{ColumnType, Table};

use super::Groups;
use super::keys::Keys;
use super::time::{Clock, Steps};
use crate::probe::Forest;
use crate::{Labelled, Result, Targets};

/// The odds that the next row is the closer, at a correlation of about 0.25 between normally distributed neighbours.
const WEAK_ODDS: f64 = 1.25;
/// The same at a correlation of about 0.7.
const STRONG_ODDS: f64 = 2.0;
/// The standard errors by which the odds must differ from even. Many columns and orders are tried.
const CERTAINTY: f64 = 4.0;
/// A column with so many steps one way for each step back is sorted, or follows one that is.
const STEPS_PER_STEP_BACK: usize = 3;
/// A column with fewer values may be a factor of a grid, which also changes slowly.
const MIN_DRIFTING_VALUES: usize = 8;
/// One of this many numeric inputs must drift. Fewer do not tell the network where in the log a row lies.
const INPUTS_PER_DRIFTING: usize = 5;
/// A column may name the machines that take turns in a log if it has no more values than this.
const MAX_SERIES: usize = 32;
/// A column whose values each fill one stretch of so many rows, on average, is what the file is sorted by.
const MIN_STRETCH: usize = 5;
/// The share of the target's variance that a random split must explain beyond one in so many blocks, to be said to leak.
const MIN_LEAK: f64 = 0.05;
const PROBED_BLOCKS: usize = 20;

// These bound the work for a table of any size.
const MAX_TRIPLES: usize = 50_000;
const MAX_INPUTS: usize = 32;
const MAX_SERIES_COLUMNS: usize = 4;

/// Rows whose neighbours in time have much the same target.
#[derive(Debug)]
pub struct Log {
    /// The rows that have a target, in an order that puts such neighbours side by side.
    pub neighbours: Vec<u32>,
    pub(crate) clock: Option<Clock>,
}

impl Log {
    /// Looks for a log in the order of the file, and in that of each clock. Rows of one group give nothing away.
    pub(crate) fn find(
        table: &Table,
        labelled: &Labelled,
        inputs: &[usize],
        ids: &[usize],
        groups: &Groups,
        mut clocks: Vec<Clock>,
    ) -> Result<Option<Self>> {
        let rows = &labelled.rows;
        let is_clock = |column: usize| clocks.iter().any(|clock| clock.column == column);
        let inputs: Vec<usize> = inputs.iter().copied().filter(|&column| !is_clock(column)).collect();
        let inputs: Vec<usize> = inputs.iter().copied().step_by(inputs.len().div_ceil(MAX_INPUTS).max(1)).collect();
        let numbers = inputs.iter().copied().filter(|&column| table.column_type(column) == ColumnType::Number);
        let search = Search { table, targets: &labelled.targets, groups, numbers: numbers.collect() };

        let (mut series, mut sorted_by) = (Vec::new(), vec![0; table.rows()]);
        let (every_row, mut stretches) = (Vec::from_iter(0..table.rows() as u32), 1);
        for &column in ids.iter().take(MAX_SERIES_COLUMNS).chain(&inputs) {
            let keys = Keys::read(table, column, &every_row)?.keys;
            let runs = keys.chunk_by(|a, b| a == b).count();
            let is_sorted = runs * MIN_STRETCH <= keys.len() && has_values(keys.iter().copied(), runs);
            if is_sorted && runs > stretches {
                (sorted_by, stretches) = (keys, runs);
            } else if !is_sorted
                && series.len() < MAX_SERIES_COLUMNS
                && !has_values(keys.iter().copied(), MAX_SERIES + 1)
            {
                series.push(keys);
            }
        }

        // Where a clock runs down the file, a slow target is proof enough, since the clock itself gives it away.
        // Not so if the file is sorted by class, and by date within each: its target changes only as time starts anew.
        let running = clocks.iter().position(|clock| clock.restarts.is_some());
        let changes = rows.windows(2).filter(|pair| search.target_distance(pair[0], pair[1]) > 0.0).count();
        let is_dated = running.is_some_and(|at| clocks[at].restarts < Some(changes));
        if let Some(neighbours) = search.neighbours(rows, &sorted_by, &series, is_dated, false)?
            && (is_dated || !is_sorted_by_target(table, labelled, &inputs))
        {
            return Ok(Some(Self { neighbours, clock: running.map(|at| clocks.swap_remove(at)) }));
        }
        sorted_by.fill(0);
        for clock in clocks.into_iter().filter(|clock| clock.is_absolute && clock.restarts != Some(0)) {
            if let Some(neighbours) = search.neighbours(&clock.sort(rows), &sorted_by, &series, false, true)? {
                return Ok(Some(Self { neighbours, clock: Some(clock) }));
            }
        }
        Ok(None)
    }

    /// What was seen, as the start of a sentence.
    pub fn describe(&self) -> String {
        match &self.clock {
            Some(clock) => format!("Rows that are close in {:?} have much the same target", clock.name),
            None => "The rows look like a log: the inputs and the target change slowly down the file".to_owned(),
        }
    }
}

struct Search<'a> {
    table: &'a Table,
    targets: &'a Targets,
    groups: &'a Groups,
    numbers: Vec<usize>,
}

/// A row, the next one, and a distant one.
type Triple = [u32; 3];

impl Search<'_> {
    /// `order` if its neighbours leak, or else taken apart by the first of `series` within which they do.
    ///
    /// With `is_dated`, the target alone decides. Otherwise the inputs must drift too, within `stretches`.
    /// `is_sorted` says that the order is that of a clock.
    fn neighbours(
        &self,
        order: &[u32],
        stretches: &[u32],
        series: &[Vec<u32>],
        is_dated: bool,
        is_sorted: bool,
    ) -> Result<Option<Vec<u32>>> {
        // Experiments that are listed series by series are mildly alike too, so without a clock it takes more. So it
        // does for groups that share an ID to give way: the likeness in time must explain more than they can.
        let has_clock = is_dated || is_sorted;
        let odds = if has_clock && self.groups.columns.is_empty() { WEAK_ODDS } else { STRONG_ODDS };
        for series in std::iter::once(None).chain(series.iter().map(Some)) {
            let key = |row: u32| series.map_or(0, |series| series[row as usize]);
            let mut order = order.to_vec();
            order.sort_by_key(|&row| key(row));
            let triples = self.triples(&order, key);
            let is_slow = is_next_closer(&triples, odds, |a, b| self.target_distance(a, b));
            if is_slow
                && (is_dated || self.inputs_drift(&order, |row| (key(row), stretches[row as usize]), is_sorted)?)
            {
                return Ok(Some(order));
            }
        }
        Ok(None)
    }

    /// Whether the inputs wander up and down slowly. Rows are compared within their class, since in a file that is
    /// sorted by class, neighbours are alike for that reason alone.
    fn inputs_drift(&self, order: &[u32], series: impl Fn(u32) -> (u32, u32), is_sorted: bool) -> Result<bool> {
        let key = |row: u32| (series(row), self.targets.labels().map(|labels| labels[row as usize]));
        let mut order = order.to_vec();
        order.sort_by_key(|&row| key(row));
        let triples = self.triples(&order, key);
        let runs_one_way = |values: &[f32], other: usize| {
            let steps =
                Steps::count(triples.iter().map(|rows| (values[rows[0] as usize], values[rows[other] as usize])));
            steps.onward() > STEPS_PER_STEP_BACK * steps.back()
        };
        let mut is_sorted = is_sorted || self.targets.columns().iter().any(|values| runs_one_way(values, 1));
        let (mut wandering, mut trending, mut restless) = (0, 0, 0);
        for &column in &self.numbers {
            let values = self.table.numbers(column)?;
            if runs_one_way(&values, 1) {
                is_sorted = true;
            } else if has_values(triples.iter().map(|rows| values[rows[0] as usize].to_bits()), MIN_DRIFTING_VALUES)
                && is_next_closer(&triples, STRONG_ODDS, |a, b| (values[a as usize] - values[b as usize]).abs())
            {
                *(if runs_one_way(&values, 2) { &mut trending } else { &mut wandering }) += 1;
            } else {
                restless += 1;
            }
        }
        // In a sorted table, a trend comes from the sorting.
        let drifting = if is_sorted { wandering } else { wandering + trending };
        Ok(drifting > 0 && drifting * INPUTS_PER_DRIFTING >= drifting + restless)
    }

    /// Rows of `order` with the same `key` and of different groups.
    fn triples<K: PartialEq>(&self, order: &[u32], key: impl Fn(u32) -> K) -> Vec<Triple> {
        let step = order.len().div_ceil(MAX_TRIPLES);
        let triples = order.chunk_by(|&a, &b| key(a) == key(b)).flat_map(|rows| {
            // The distance varies, or it could be a multiple of a period.
            let triple = move |at: usize| {
                let far = at + 3 + rows.len() / 20 + at * 7 % (rows.len() / 10 + 1);
                Some([rows[at], *rows.get(at + 1)?, *rows.get(far)?])
            };
            (0..rows.len()).step_by(step).filter_map(triple)
        });
        let group = |row: u32| self.groups.of_row[row as usize];
        triples.filter(|&[row, next, far]| group(row) != group(next) && group(row) != group(far)).collect()
    }

    fn target_distance(&self, a: u32, b: u32) -> f32 {
        let (a, b) = (a as usize, b as usize);
        match self.targets {
            Targets::Binary(labels) | Targets::Classes { labels, .. } => f32::from(labels[a] != labels[b]),
            numbers => (numbers.numbers()[a] - numbers.numbers()[b]).abs(),
        }
    }
}

/// Whether the target mostly runs one way, and a quick model does about as well on whole blocks of rows as on scattered
/// ones. Then the inputs change slowly only because they follow the target.
fn is_sorted_by_target(table: &Table, labelled: &Labelled, inputs: &[usize]) -> bool {
    let Labelled { targets, rows } = labelled;
    let [values, ..] = targets.columns() else { return false };
    let steps = Steps::count(rows.windows(2).map(|pair| (values[pair[0] as usize], values[pair[1] as usize])));
    steps.onward() > STEPS_PER_STEP_BACK * steps.back() && {
        let forest = Forest::new(table, inputs, rows);
        let in_blocks = forest.score(targets, |row| (row as usize * PROBED_BLOCKS / table.rows()) as u32);
        forest.score(targets, |row| row).explained - in_blocks.explained < MIN_LEAK
    }
}

/// A sign test of whether the next row is closer than the distant one, at `odds` or better.
fn is_next_closer(triples: &[Triple], odds: f64, distance: impl Fn(u32, u32) -> f32) -> bool {
    let steps = Steps::count(triples.iter().map(|&[row, next, far]| (distance(row, next), distance(row, far))));
    let (closer, farther) = (steps.rises as f64, steps.falls as f64);
    closer > odds * farther && closer - farther > CERTAINTY * (closer + farther).sqrt()
}

/// Whether at least `count` of the `keys` differ.
fn has_values(mut keys: impl Iterator<Item = u32>, count: usize) -> bool {
    let mut seen = HashSet::new();
    keys.any(|key| seen.insert(key) && seen.len() >= count)
}
