//! Deciding how the rows of a source are divided.

use emberling_table::Table;

use super::time::Clock;
use super::{Groups, Log, deal, part_sizes};
use crate::recipe::{Recipe, SplitBy};
use crate::{Labelled, Result};

/// A split by time must have each class in every part, unless the class has less than one row in so many.
const ROWS_PER_RARE_CLASS_ROW: usize = 100;
/// This bounds the work for a table of any width.
const MAX_CLOCKS: usize = 4;

/// How the rows of a source are divided, and what would leak if they were divided otherwise.
#[derive(Debug)]
pub struct SplitRule {
    /// What the recipe states or, for `auto`, a rule that gives the same split without looking for a log.
    pub chosen: SplitBy,
    /// The rows that splits keep together.
    pub groups: Groups,
    /// The rows that seem to belong together, whatever the recipe says. A split that parts them leaks.
    pub relatives: Groups,
    /// Set if neighbouring rows give each other away, whatever the recipe says.
    pub log: Option<Log>,
    /// Whether `groups` are blocks of consecutive rows.
    pub is_in_blocks: bool,
    /// Each row's moment, for a split by time.
    pub(super) times: Option<Vec<f64>>,
    /// The columns whose value would tell a network where in time a row lies.
    pub(crate) clocks: Vec<String>,
}

impl SplitRule {
    /// Follows the recipe, or for `auto` the table, and adds to `notes` what came of it.
    pub(crate) fn decide(
        recipe: &Recipe,
        table: &Table,
        labelled: &Labelled,
        inputs: &[usize],
        ids: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let rows = &labelled.rows;
        let relatives = Groups::find(table, rows, ids, inputs)?;
        let target = table.find(&recipe.target.column)?;
        // Nobody trains on a clock alone, so a sole input in even steps was swept. A random split says the same.
        let may_guess = inputs.len() > 1 && recipe.split.by != SplitBy::Random;
        let kept = Vec::from_iter(recipe.inputs.keep.iter().filter_map(|name| table.find(name).ok()));
        let mut clocks =
            Vec::from_iter(Clock::all(table, rows, target, if may_guess { inputs } else { &[] }).take(MAX_CLOCKS));
        // A calendar's moments never come again, even if they are an input.
        clocks.retain(|clock| !kept.contains(&clock.column) || clock.is_calendar);
        let log = Log::find(table, labelled, inputs, ids, &relatives, clocks)?;
        let found = log.as_ref().and_then(|log| log.clock.as_ref()).filter(|clock| clock.is_absolute);

        let stated;
        let (mut times, mut clock, mut is_in_blocks) = (None, None, false);
        let groups = match (&recipe.split.by, &log) {
            (SplitBy::Random, _) => Groups::none(table, rows),
            (SplitBy::Group(columns), _) => Groups::by_columns(table, rows, columns, recipe.split.tolerance)?,
            (SplitBy::Time(column), _) => {
                stated = Clock::stated(table, rows, column)?;
                notes.push(format!("Split by {column:?}: the oldest rows train, and the newest test."));
                (times, clock) = (Some(stated.times.clone()), Some(&stated));
                Groups::none(table, rows)
            }
            (SplitBy::Auto, None) | (SplitBy::Related, _) => {
                notes.extend(ids.iter().filter_map(|&id| relatives.describe_parted(table, rows, id)));
                notes.extend(describe_sweep(table, rows, target, inputs));
                relatives.clone()
            }
            (SplitBy::Auto, Some(log)) if found.is_some_and(|clock| can_cut(recipe, labelled, &clock.times)) => {
                let seen = log.describe();
                notes.push(format!("{seen}, so the split is by time: the oldest rows train, and the newest test."));
                notes.extend((!relatives.columns.is_empty()).then(|| {
                    let relation = relatives.reasons.join("; ");
                    format!("That puts relatives on both sides ({relation}); --group measures on new ones instead.")
                }));
                (times, clock) = (found.map(|clock| clock.times.clone()), found);
                Groups::none(table, rows)
            }
            (by @ (SplitBy::Auto | SplitBy::Blocks), _) => {
                if let (SplitBy::Auto, Some(log)) = (by, &log) {
                    let why = found.map_or("", |_| " A split by time would leave a part short of a class or of rows.");
                    notes.push(format!("{}, so the split is in blocks.{why}", log.describe()));
                }
                (clock, is_in_blocks) = (found, true);
                relatives.in_blocks(labelled, log.as_ref())
            }
        };
        match clock {
            Some(Clock { name, is_guess: true, .. }) => notes.push(format!(
                "{name:?} is taken for a clock by its values. If it is an input whose values will come again, as in a \
                 calibration sweep, pass --keep {name:?}. If the rows are no log, pass --split random."
            )),
            _ if log.is_some() && recipe.split.by == SplitBy::Auto => {
                notes.push("If the rows are no log, pass --split random.".to_owned());
            }
            _ => {}
        }
        notes.extend(groups.describe().map(|kept| match recipe.split.by {
            SplitBy::Auto if log.is_none() => kept + " To part them, pass --split random.",
            _ => kept,
        }));
        let chosen = match (&recipe.split.by, clock) {
            (SplitBy::Auto, _) if is_in_blocks => SplitBy::Blocks,
            (SplitBy::Auto, Some(clock)) => SplitBy::Time(clock.name.clone()),
            (SplitBy::Auto, None) => SplitBy::Related,
            (stated, _) => stated.clone(),
        };
        let clocks = clock.map_or_else(Vec::new, |clock| {
            let by_time = clock.sort(rows);
            let in_step =
                Clock::all(table, &by_time, target, inputs).filter(|it| it.is_absolute && it.restarts == Some(0));
            in_step.map(|other| other.name).chain([clock.name.clone()]).collect()
        });
        Ok(Self { chosen, groups, relatives, log, is_in_blocks, times, clocks })
    }

    /// Whether the oldest rows train and the newest test.
    pub fn is_by_time(&self) -> bool {
        self.times.is_some()
    }
}

/// What the scores do not cover, if the only input looks like a clock.
fn describe_sweep(table: &Table, rows: &[u32], target: usize, inputs: &[usize]) -> Option<String> {
    let &[only] = inputs else { return None };
    let name = &table.names()[only];
    Clock::all(table, rows, target, inputs).any(|clock| clock.name == *name && clock.restarts == Some(0)).then(|| {
        format!(
            "{name:?}, the only input, is taken for a sweep, and the scores hold within its range only. If it tells \
             the time, name it with --time."
        )
    })
}

/// Whether a split by time gives each part half of its share or more, and all classes but the rare ones.
fn can_cut(recipe: &Recipe, labelled: &Labelled, times: &[f64]) -> bool {
    let (rows, sizes) = (&labelled.rows, part_sizes(&recipe.split, labelled.rows.len()));
    let classes = labelled.targets.outputs().max(2);
    let count = |rows: &[u32]| {
        let mut counts = vec![0; classes];
        labelled.targets.select(rows).labels().into_iter().flatten().for_each(|&label| counts[label as usize] += 1);
        counts
    };
    let all = count(rows);
    let is_needed = |total: usize| total > 0 && (classes == 2 || total * ROWS_PER_RARE_CLASS_ROW >= rows.len());
    deal::cut(rows, times, &sizes).iter().zip(sizes).all(|(part, size)| {
        2 * part.len() >= size && count(part).iter().zip(&all).all(|(&own, &total)| own > 0 || !is_needed(total))
    })
}
