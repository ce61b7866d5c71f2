//! Finding numbers such as -999 that stand for no value, where nobody has said so.

use emberling_statistics::Bulk;
use emberling_table::{ColumnType, Table, match_level};

use crate::recipe::{Recipe, Task};
use crate::rounding::EXACT_UP_TO;
use crate::{Error, Result};

/// Beside runs of nines: the ends of 16- and 32-bit integers, and the usual codes of a failed reading. The ends of a
/// byte are not here, as pixels reach them.
const CODES: [i64; 9] = [-1, -127, -32_767, -32_768, 32_767, 65_535, -(1 << 31), (1 << 31) - 1, (1 << 32) - 1];
/// A sentinel lies more than so many spans of the other values beyond them.
const FAR: f64 = 3.0;
/// Within so many spans of them, the same number may be a measurement.
const NEAR: f64 = 0.5;
/// At each end, one of so many other values may be wild itself, and does not count toward their span.
const ROWS_PER_WILD_VALUE: usize = 1_000;

/// A number that seems to stand for no value.
pub(crate) struct Sentinel {
    value: f64,
    /// The first column in which it repeats far from the other values, and how it stands there.
    column: usize,
    seen: Sighting,
    /// A column in which the same number looks real.
    real_in: Option<usize>,
}

/// How one of the usual sentinels stands in a column.
#[derive(Clone, Copy)]
struct Sighting {
    rows: usize,
    is_repeated: bool,
    /// Where the other values lie.
    others: Bulk<f64>,
    /// Whether it is a plausible value however far out it lies.
    is_ordinary: bool,
}

impl Sentinel {
    /// The sentinels among the numbers that `recipe` would learn from or predict.
    pub fn find(table: &Table, recipe: &Recipe) -> Result<Vec<Self>> {
        let ignored: Vec<usize> = recipe.inputs.ignore.iter().filter_map(|name| table.find(name).ok()).collect();
        let has_classes = recipe.target.task.map_or(recipe.target.classes.is_some(), |task| task != Task::Regression);
        let classes = Some(table.find(&recipe.target.column)?).filter(|_| has_classes);
        let used = || (0..table.names().len()).filter(|column| !ignored.contains(column));

        let usual = usual();
        let (mut far, mut near) = (vec![None; usual.len()], vec![None; usual.len()]);
        for column in used().filter(|&it| matches!(table.column_type(it), ColumnType::Number | ColumnType::Id)) {
            // A fault in the column is reported by whatever uses it.
            let Ok(values) = table.moments(column) else { continue };
            let is_measure = table.column_type(column) == ColumnType::Number && Some(column) != classes;
            for (index, seen) in sightings(values, &usual) {
                let is_within = |spans| seen.is_ordinary || seen.others.fences(spans).contains(&usual[index]);
                if !is_measure || is_within(NEAR) {
                    near[index].get_or_insert(column);
                } else if seen.is_repeated && !is_within(FAR) {
                    far[index].get_or_insert((column, seen));
                }
            }
        }
        let sentinel = |(index, &value): (usize, &f64)| {
            let (column, seen) = far[index]?;
            let mut categories = used().filter(|&column| table.column_type(column) == ColumnType::Category);
            let real_in = near[index].or_else(|| categories.find(|&column| is_a_code_in(table, column, value)));
            Some(Self { value, column, seen, real_in })
        };
        Ok(usual.iter().enumerate().filter_map(sentinel).collect())
    }

    /// As a spelling of a missing value. That holds in every column, so it is refused if it would hide real values.
    pub fn spelling(&self, table: &Table) -> Result<String> {
        let Some(column) = self.real_in else { return Ok(self.value.to_string()) };
        Err(Error::Inputs(format!(
            "{}, so it seems to mean no value; but in {:?} it looks real. If it means no value in every column, pass \
             --missing {}; otherwise blank those cells. If it is real, train from a recipe, which is read as it stands",
            self.evidence(table),
            table.names()[column],
            self.value
        )))
    }

    /// What was seen, and what came of it.
    pub fn describe(&self, table: &Table, is_missing: bool) -> String {
        let outcome = if is_missing {
            "so it is read as missing. If it is real, take it out of data.dialect.missing in the run's recipe.toml, \
             and train from that"
        } else {
            "and it is read as a number. If it means no value, name it with --missing"
        };
        format!("{}, {outcome}.", self.evidence(table))
    }

    fn evidence(&self, table: &Table) -> String {
        let (Sighting { rows, others: Bulk { low, high }, .. }, name) = (self.seen, &table.names()[self.column]);
        format!(
            "{name:?} is {} in {rows} rows, far from its other values ({} to {})",
            self.value, low as f32, high as f32
        )
    }
}

/// The numbers that loggers and surveys write for no value, in rising order.
fn usual() -> Vec<f64> {
    let nines = (2..=10).map(|digits| (10_i64.pow(digits) - 1) as f64).chain([99.9, 99.99, 999.9, 999.99, 9_999.9]);
    let codes = CODES.map(|code| code as f64);
    let mut all: Vec<f64> = nines.flat_map(|nines| [-nines, nines]).chain(codes).collect();
    all.sort_by(f64::total_cmp);
    all
}

/// Each of the `usual` sentinels that is among `values`, by its index.
fn sightings(mut values: Vec<f64>, usual: &[f64]) -> Vec<(usize, Sighting)> {
    // A table holds small numbers as f32.
    let held = |value: f64| if value.abs() < EXACT_UP_TO.into() { f64::from(value as f32) } else { value };
    let mut counts = vec![0; usual.len()];
    values.retain(|&value| {
        let may_be_usual = value == -1.0 || value.abs() >= 99.0;
        let index = may_be_usual.then(|| usual.binary_search_by(|&it| held(it).total_cmp(&held(value))).ok()).flatten();
        index.inspect(|&index| counts[index] += 1).is_none() && !value.is_nan()
    });
    if counts.iter().all(|&count| count == 0) {
        return Vec::new();
    }
    let wild = values.len() / ROWS_PER_WILD_VALUE + usize::from(values.len() > 20);
    let others = Bulk::of(&mut values, wild).unwrap_or_default();
    let seen = |(index, rows): (usize, usize)| {
        // Beside one other value it is the second of a flag, and among signed values -1 is the end of a scale.
        let is_ordinary = others.span() == 0.0 || (usual[index] == -1.0 && others.low < 0.0);
        (index, Sighting { rows, is_repeated: rows > wild.max(1), others, is_ordinary })
    };
    counts.into_iter().enumerate().filter(|&(_, rows)| rows > 0).map(seen).collect()
}

/// Whether `value` is one of several numbers among a category's levels.
fn is_a_code_in(table: &Table, column: usize, value: f64) -> bool {
    let mut numbers = table.categories(column).levels;
    numbers.retain(|level| level.parse::<f64>().is_ok());
    numbers.len() > 1 && match_level(&numbers, &value.to_string()).is_some()
}
