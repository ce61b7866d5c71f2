//! Measuring what a column's levels are: whether its numbers are codes, its spellings differ, or its rare levels matter.

use std::cmp::Reverse;

use emberling_statistics::sample;
use emberling_table::{Categories, ColumnType, Table};

use super::{InputColumn, InputKind, MAX_LEVELS, Target};
use crate::features::{MAX_FITTED_LEVELS, MIN_LEVEL_ROWS};
use crate::probe::{Forest, Means};
use crate::{Result, Rows, Targets, Train};

const MAX_ROWS: usize = 20_000;
/// A network learns fewer values one by one even as numbers, and more are unlikely to be codes.
pub(crate) const CODES: std::ops::RangeInclusive<usize> = 8..=256;
/// The share of the target's variance that finer levels must explain to be worth their inputs.
const MIN_GAIN: f64 = 0.02;
/// The same for codes, which give up all order between the values.
const MIN_CODE_GAIN: f64 = 0.1;
/// Joining each value with the next loses half of what codes explain, and next to nothing of an amount.
const MIN_CODE_LOSS: f64 = 0.3;
/// One column's one-hot features take four bytes for each level of each row, and at most 256 MB.
const MAX_ONE_HOT_CELLS: usize = 1 << 26;
/// Letter case can carry meaning in a symbol up to this length, such as `Aa` or `mW`. In a longer word it is typing.
const MAX_SYMBOL: usize = 3;

/// Judges inputs by the training rows alone.
pub(crate) struct LevelSearch<'a> {
    table: &'a Table,
    train: &'a Train<Rows>,
    rows: Vec<u32>,
    means: Means,
}

impl<'a> LevelSearch<'a> {
    pub fn new(table: &'a Table, targets: &Targets, train: &'a Train<Rows>) -> Self {
        let rows = sample::rows(train, 1, MAX_ROWS);
        Self { table, train, means: Means::new(&targets.select(&rows)), rows }
    }

    /// Changes `input` where the rows call for it, and says so. One that `is_kept` has its type, and all its levels.
    pub fn refine(&self, input: &mut InputColumn, is_kept: bool, notes: &mut Vec<String>) -> Result<()> {
        let (column, name) = (self.table.find(&input.name)?, &input.name);
        if input.kind == InputKind::Number && !is_kept && self.are_codes(&self.table.numbers(column)?) {
            input.kind = InputKind::Category;
            notes.push(format!(
                "{name:?} is read as a category, since values that are close have unrelated targets. If it is an \
                 amount, pass --keep {name:?}."
            ));
        }
        if input.kind != InputKind::Category {
            return Ok(());
        }
        let mut found = self.table.categories(column);
        let mut is_exact = false;
        if self.table.joined_spellings(column).is_some() && self.table.column_type(column) == ColumnType::Category {
            let exact = self.table.exact_categories(column);
            is_exact = self.means.gain(&self.sampled(&found.codes), &self.sampled(&exact.codes)) > MIN_GAIN;
            if is_exact {
                found = exact;
                notes.push(format!(
                    "Each spelling in {name:?} is a level of its own, since those that differ only in letter case or \
                     zeros have different targets. To join them, take them out of its levels in the recipe."
                ));
            }
        }
        let mut common = by_count(&found, self.train, MIN_LEVEL_ROWS);
        let needs_more = common.len() > MAX_FITTED_LEVELS && {
            let all = self.sampled(&found.codes);
            let usual =
                |&code: &u32| if common[..MAX_FITTED_LEVELS].contains(&code) { code } else { Categories::MISSING };
            is_kept || self.means.gain(&Vec::from_iter(all.iter().map(usual)), &all) > MIN_GAIN
        };
        if is_exact || needs_more {
            let room = if needs_more { MAX_ONE_HOT_CELLS / self.train.len() } else { 0 };
            common.truncate(room.clamp(MAX_FITTED_LEVELS, MAX_LEVELS));
            let mut levels = spell(&found, &common);
            levels.sort();
            input.levels = Some(levels);
        }
        Ok(())
    }

    fn sampled<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.rows.iter().map(|&row| values[row as usize]).collect()
    }

    /// Whether these are whole numbers that keep coming, and that say much about the target while their order does not.
    fn are_codes(&self, values: &[f32]) -> bool {
        let values = self.sampled(values);
        if values.iter().any(|value| value.fract().abs() > 0.0) {
            return false;
        }
        let sorted = crate::rounding::sorted(values.iter().copied());
        let runs = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
        // New rows must not bring new values, and a count that is mostly 0 is no code.
        let recur = 100 * runs.iter().filter(|run| run.len() == 1).count() <= sorted.len();
        if !CODES.contains(&runs.len()) || !recur || runs.iter().any(|run| 3 * run.len() > sorted.len()) {
            return false;
        }
        let place =
            |&value: &f32| if value.is_nan() { 2 * runs.len() } else { runs.partition_point(|run| run[0] < value) };
        let codes = Vec::from_iter(values.iter().map(|value| place(value) as u32));
        let gain = |coarser: &dyn Fn(&u32) -> u32| self.means.gain(&Vec::from_iter(codes.iter().map(coarser)), &codes);
        let explained = gain(&|_| 0);
        explained > MIN_CODE_GAIN
            && gain(&|code| code / 2).midpoint(gain(&|code| code.div_ceil(2))) > MIN_CODE_LOSS * explained
    }
}

impl Target {
    /// Makes each spelling a class, if some symbols differ only in letter case and the other columns tell them apart.
    pub(crate) fn part_spellings(&mut self, table: &Table, notes: &mut Vec<String>) -> Result<()> {
        let column = table.find(&self.column)?;
        if self.classes.is_some() || table.column_type(column) != ColumnType::Category {
            return Ok(());
        }
        let Some([usual, other]) = table.joined_spellings(column) else { return Ok(()) };
        let exact = table.exact_categories(column);
        let code_of = |spelling| exact.levels.iter().position(|level| level == spelling).map(|code| code as u32);
        let (pair, all) = ([usual, other].map(code_of), Vec::from_iter(0..table.rows() as u32));
        let rows = Vec::from_iter(all.iter().copied().filter(|&row| pair.contains(&Some(exact.codes[row as usize]))));
        let is_other = Targets::Binary(exact.codes.iter().map(|&code| u32::from(Some(code) == pair[1])).collect());
        // Dates and IDs would tell only when, or by whom, a cell was typed.
        let is_measure = |&it: &usize| it != column && table.column_type(it) == ColumnType::Number;
        let measures = Vec::from_iter((0..table.names().len()).filter(is_measure));
        let is_symbol = usual.chars().count() <= MAX_SYMBOL || usual.parse::<f64>().is_ok();
        if is_symbol
            && rows.len() >= 50
            && Forest::new(table, &measures, &rows).score(&is_other, |row| row).explained > 0.2
        {
            self.classes = Some(spell(&exact, &by_count(&exact, &all, 1)));
            notes.push(format!(
                "{usual:?} and {other:?} are different classes, since the inputs tell them apart. To join them, list \
                 only one in the recipe's target.classes."
            ));
        } else {
            notes.push(format!(
                "{usual:?} and {other:?} are one class. If they differ, list both in the recipe's target.classes."
            ));
        }
        Ok(())
    }
}

/// The codes that at least `least` of `rows` have, the commonest first.
fn by_count(found: &Categories, rows: &[u32], least: usize) -> Vec<u32> {
    let counts = found.counts(rows);
    let mut codes = Vec::from_iter((0..counts.len() as u32).filter(|&code| counts[code as usize] >= least));
    codes.sort_by_key(|&code| Reverse(counts[code as usize]));
    codes
}

fn spell(found: &Categories, codes: &[u32]) -> Vec<String> {
    codes.iter().map(|&code| found.levels[code as usize].clone()).collect()
}
