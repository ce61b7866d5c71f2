//! Dividing new rows for a trained model into those that it learns from and those that judge the result.

use std::ops::RangeInclusive;

use emberling_table::Table;

use super::{SplitRule, deal};
use crate::recipe::{Recipe, SplitBy};
use crate::{Error, Labelled, Result};

impl SplitRule {
    /// The rule of the `recipe` that a model was trained by, for new rows. Where they lack its columns or are all of one
    /// group, the next best rule stands in. `notes` gets what came of it.
    pub fn for_feedback(
        mut recipe: Recipe,
        table: &Table,
        labelled: &Labelled,
        inputs: &[usize],
        ids: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        // That the training rows were no log says nothing about these.
        if recipe.split.by == SplitBy::Related {
            recipe.split.by = SplitBy::Auto;
        }
        let (columns, instead) = match &recipe.split.by {
            SplitBy::Group(columns) => (columns.as_slice(), SplitBy::Auto),
            SplitBy::Time(column) => (std::slice::from_ref(column), SplitBy::Blocks),
            _ => (&[][..], SplitBy::Auto),
        };
        if let Some(absent) = columns.iter().find(|column| table.find(column).is_err()) {
            notes.push(format!("The model's recipe splits by {absent:?}, but {} has no such column.", table.file()));
            recipe.split.by = instead;
        }
        // What `decide` has to say is advice on the flags of `train`.
        let decide = |recipe: &Recipe| Self::decide(recipe, table, labelled, inputs, ids, &mut Vec::new());
        let mut rule = decide(&recipe)?;
        let fifth = labelled.rows.len() / 5;
        let cut = |times: &Vec<f64>| deal::cut(&labelled.rows, times, &[labelled.rows.len() - fifth, fifth]);
        if rule.times.as_ref().is_some_and(|times| cut(times).iter().any(Vec::is_empty)) {
            notes.push("The rows have too few moments to hold back the newest.".to_owned());
            recipe.split.by = SplitBy::Blocks;
            rule = decide(&recipe)?;
        }
        if rule.groups.count == 1 && matches!(recipe.split.by, SplitBy::Group(_)) {
            notes.push("All rows are of one of the recipe's groups, so the result is judged within it.".to_owned());
            recipe.split.by = SplitBy::Auto;
            rule = decide(&recipe)?;
        }
        if let (true, Some(clock)) = (rule.is_by_time(), rule.clocks.last()) {
            notes.push(format!("Split by {clock:?}: the oldest rows train, and the newest are held back."));
        }
        notes.extend(rule.groups.describe());
        Ok(rule)
    }

    /// The rows that train, and those that are held back: a fifth, but within `sizes` as far as whole groups allow, and
    /// never fewer. Those of a group come together and in order.
    pub fn hold_back(&self, labelled: &Labelled, sizes: RangeInclusive<usize>, seed: u64) -> Result<[Vec<u32>; 2]> {
        let (rows, (least, most)) = (labelled.rows.len(), sizes.into_inner());
        // Relatives tell little more than one row does, so up to two fifths go to make up `least` groups.
        let mut wanted = (least * rows / self.groups.count).clamp(rows / 5, 2 * rows / 5).clamp(least, most);
        while wanted < rows {
            let [training, mut held_back] = self.divide(labelled, &labelled.rows, [rows - wanted, wanted], seed);
            if held_back.len() >= least && !training.is_empty() {
                if !self.is_by_time() {
                    held_back.sort_by_key(|&row| self.groups.of_row[row as usize]);
                }
                return Ok([training, held_back]);
            }
            wanted += wanted.div_ceil(10);
        }
        let unit = if self.is_by_time() { "these moments".to_owned() } else { format!("{} groups", self.groups.count) };
        Err(Error::Split(format!(
            "{rows} labelled rows in {unit} are too few: at least {least} are held back to judge what the others teach"
        )))
    }
}
