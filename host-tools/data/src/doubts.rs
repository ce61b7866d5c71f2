//! Columns that can fairly be read in two ways, with a quick model's figure for each.

use emberling_table::{ColumnType, NameHint};
use xxhash_rust::xxh3::xxh3_64;

use crate::probe::{Forest, Score};
use crate::recipe::{CODES, InputKind, SplitBy};
use crate::{Rows, Source, Targets, Train, rounding};

/// The share of the target's variance by which two readings must differ.
const WIDE_GAP: f64 = 0.2;
/// Fewer levels are kinds of a thing, such as a grade or a mode, unless the name says otherwise.
const MIN_GROUPS: usize = 10;
const MIN_NAMED_GROUPS: usize = 4;
/// A sample is taken from about so many groups, which leaves several rows of each.
const SAMPLED_GROUPS: usize = 100;
/// An ID with so many rows for each value could be learned as a category.
const ROWS_PER_LEVEL: usize = 20;
const MAX_CANDIDATES: usize = 3;

/// A reading of the table that the run did not take, and that would give very different figures.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    /// An input's levels, such as engines, are on both sides of the split, and new ones do much worse.
    Groups {
        /// The input.
        column: String,
        /// On levels that training saw.
        known: Score,
        /// On others.
        new: Score,
    },
    /// An ID that is left out would help much as a category.
    Id {
        /// The ID.
        column: String,
        /// With it as an input.
        with: Score,
        /// Without it.
        without: Score,
    },
    /// The target of a regression has this many values, which are as easy to predict in any other order.
    Classes(usize),
}

impl Source {
    /// What the `train` rows cast doubt on.
    pub fn doubts(&self, train: &Train<Rows>) -> Vec<Doubt> {
        let listed = || self.recipe.inputs.columns.iter().flatten();
        let inputs = Vec::from_iter(listed().filter_map(|input| self.table.find(&input.name).ok()));
        let categories = listed().zip(&inputs).filter(|(input, _)| input.kind == InputKind::Category).map(|it| *it.1);
        [self.groups(categories, &inputs, train), self.id(&inputs, train), self.classes_in(&inputs, train)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn levels(&self, column: usize, rows: &[u32]) -> usize {
        self.table.categories(column).counts(rows).into_iter().filter(|&count| count > 0).count()
    }

    fn groups(&self, categories: impl Iterator<Item = usize>, inputs: &[usize], train: &[u32]) -> Option<Doubt> {
        let Self { table, labelled, rule, .. } = self;
        // A split by time asks about the future of the same machines, and one by group has said what is new.
        if rule.is_by_time() || matches!(self.recipe.split.by, SplitBy::Group(_)) {
            return None;
        }
        let least = |column: usize| NameHint::of(&table.names()[column]).map_or(MIN_GROUPS, |_| MIN_NAMED_GROUPS);
        let mut candidates = Vec::from_iter(categories.map(|column| (self.levels(column, train), column)));
        candidates.retain(|&(levels, column)| levels >= least(column));
        candidates.sort_unstable();
        candidates.into_iter().rev().take(MAX_CANDIDATES).find_map(|(levels, column)| {
            let (codes, stride) = (table.level_codes(column), levels.div_ceil(SAMPLED_GROUPS) as u32);
            let rows = Vec::from_iter(train.iter().copied().filter(|&row| codes[row as usize].is_multiple_of(stride)));
            let forest = Forest::new(table, inputs, &rows);
            let known = forest.score(&labelled.targets, |row| scatter(rule.groups.of_row[row as usize]));
            let new = forest.score(&labelled.targets, |row| codes[row as usize] / stride);
            let column = table.names()[column].clone();
            // Any useful category is missed when its level is new. A group takes most of the model's merit with it.
            let (before, after) = (known.explained, new.explained);
            let is_most = 1.0 - after > 2.0 * (1.0 - before) || 3.0 * after < before;
            (before - after > WIDE_GAP && is_most).then_some(Doubt::Groups { column, known, new })
        })
    }

    fn id(&self, inputs: &[usize], train: &[u32]) -> Option<Doubt> {
        let Self { table, labelled, rule, .. } = self;
        let ids = rule.relatives.columns.iter().filter(|name| !self.recipe.inputs.ignore.contains(name));
        let mut ids = ids.filter_map(|name| table.find(name).ok()).filter(|&id| {
            table.column_type(id) == ColumnType::Id
                && !inputs.contains(&id)
                && self.levels(id, train) * ROWS_PER_LEVEL <= train.len()
        });
        let id = ids.next().filter(|_| !matches!(self.recipe.split.by, SplitBy::Group(_)))?;
        let [with, without] = [&[inputs, &[id]].concat(), inputs]
            .map(|inputs| Forest::new(table, inputs, train).score(&labelled.targets, scatter));
        (with.explained - without.explained > WIDE_GAP).then(|| Doubt::Id {
            column: table.names()[id].clone(),
            with,
            without,
        })
    }

    fn classes_in(&self, inputs: &[usize], train: &[u32]) -> Option<Doubt> {
        let Targets::Numbers(values) = &self.labelled.targets else { return None };
        let mut distinct = rounding::sorted(train.iter().map(|&row| values[row as usize]));
        distinct.dedup();
        let may_be_codes = distinct.len() <= (*CODES.end()).min(train.len() / ROWS_PER_LEVEL);
        if !may_be_codes || distinct.len() < *CODES.start() || distinct.iter().any(|value| value.fract() != 0.0) {
            return None;
        }
        let shuffled = Targets::Numbers(values.iter().map(|value| scatter(value.to_bits()) as f32).collect());
        let forest = Forest::new(&self.table, inputs, train);
        let [own, other] = [&self.labelled.targets, &shuffled].map(|targets| forest.score(targets, scatter).explained);
        // An amount's errors go to the next value, so shuffling the values makes them several times as large.
        (other > 2.0 * WIDE_GAP && 1.0 - other < 1.5 * (1.0 - own)).then_some(Doubt::Classes(distinct.len()))
    }
}

/// A number that has nothing to do with the size of `key`.
fn scatter(key: u32) -> u32 {
    xxh3_64(&key.to_le_bytes()) as u32
}
