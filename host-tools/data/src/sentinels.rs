//! Finding numbers such as -999 that stand for no value, where nobody has said so.

use emberling_table::{ColumnType, Table, match_level};

use crate::recipe::{Recipe, Task};
use crate::rounding::EXACT_UP_TO;
use crate::{Error, Result};

/// Beside runs of nines: the ends of 16- and 32-bit integers, and the usual codes of a failed reading. The ends of a
/// byte are not here, as pixels reach them.
const CODES: [f64; 9] =
    [-1.0, -127.0, -32_767.0, -32_768.0, 32_767.0, 65_535.0, -2_147_483_648.0, 2_147_483_647.0, 4_294_967_295.0];
/// A sentinel lies more than so many spans of the other values beyond them.
const FAR: f64 = 3.0;
/// Within so many spans of them, the same number may be a measurement.
const NEAR: f64 = 0.5;
/// At each end, one of so many other values may be wild itself, and does not count toward their span.
const ROWS_PER_WILD_VALUE: usize = 1_000;
/// An unusual number stands out only by repeating where a measurement would not: so often, beside so many other values.
const MIN_REPEATS: usize = 5;
const MIN_OTHER_VALUES: usize = 20;
/// It must be one of so many values at an end of its column.
const ENDS: usize = 3;

/// A number that seems to stand for no value.
pub(crate) struct Sentinel {
    /// Whether it is to be read as missing, or only pointed out.
    pub is_missing: bool,
    /// How it stands in the first column in which it repeats far from the other values.
    seen: Sighting,
    /// All such columns.
    columns: Vec<usize>,
    /// A column in which the same number looks real.
    real_in: Option<usize>,
}

/// How a number stands in a column.
#[derive(Clone, Copy)]
struct Sighting {
    value: f64,
    column: usize,
    rows: usize,
    /// Where the other values lie.
    others: (f64, f64),
    /// How many of their spans it lies beyond them.
    distance: f64,
    /// Whether that is far, and it repeats.
    is_suspect: bool,
}

impl Sentinel {
    /// The sentinels among the numbers that `recipe` would learn from or predict.
    pub fn find(table: &Table, recipe: &Recipe) -> Result<Vec<Self>> {
        let find_all = |names: &[String]| Vec::from_iter(names.iter().filter_map(|name| table.find(name).ok()));
        let inputs = &recipe.inputs;
        let (ignored, mut real) =
            (find_all(&inputs.ignore), [find_all(&inputs.keep), find_all(&inputs.category)].concat());
        let has_classes = recipe.target.task.map_or(recipe.target.classes.is_some(), |task| task != Task::Regression);
        let target = table.find(&recipe.target.column)?;
        let targets = find_all(&recipe.target.names());
        real.extend(has_classes.then_some(target));
        let used = || (0..table.names().len()).filter(|column| !ignored.contains(column));

        let measures = used().filter(|it| table.column_type(*it) == ColumnType::Number && !real.contains(it));
        let mut seen = Vec::from_iter(measures.flat_map(|column| sightings(table, column, targets.contains(&column))));
        seen.sort_by(|a, b| a.value.total_cmp(&b.value));
        let sentinel = |same: &[Sighting]| {
            let (suspects, value) = (|| same.iter().filter(|it| it.is_suspect), same[0].value);
            let seen = *suspects().next()?;
            let is_apart =
                |column: usize| same.iter().any(|it| it.column == column && (it.is_suspect || it.distance > NEAR));
            let real_in = used().find(|&column| !is_apart(column) && has_number(table, column, value));
            let is_new = recipe.data.judged.as_ref().is_some_and(|judged| !judged.contains(&value.to_string()));
            // Only a usual sentinel is sure enough to stop the run over.
            let is_missing = is_new && (real_in.is_none() || is_usual(value));
            Some(Self { is_missing, seen, columns: suspects().map(|it| it.column).collect(), real_in })
        };
        Ok(seen.chunk_by(|a, b| a.value == b.value).filter_map(sentinel).collect())
    }

    /// As a spelling of a missing value. That holds in every column, so it is refused if it would hide real values.
    pub fn spelling(&self, table: &Table) -> Result<String> {
        let Some(column) = self.real_in else { return Ok(self.seen.value.to_string()) };
        Err(Error::Inputs(format!(
            "{}, so it seems to mean no value; but in {:?} it looks real. If it means no value in every column, pass \
             --missing {}; otherwise blank those cells. {}",
            self.evidence(table),
            table.names()[column],
            self.seen.value,
            self.undoing(table),
        )))
    }

    /// Enters the decision in `recipe`.
    pub fn record(&self, table: &Table, recipe: &mut Recipe) {
        if self.is_missing {
            recipe.data.judged.get_or_insert_default().push(self.seen.value.to_string());
            recipe.inputs.with_sentinel.extend(self.columns.iter().map(|&column| table.names()[column].clone()));
        }
    }

    /// What was seen, and what came of it.
    pub fn describe(&self, table: &Table) -> String {
        let evidence = self.evidence(table);
        if self.is_missing {
            format!("{evidence}, so it is read as missing. {}.", self.undoing(table))
        } else {
            format!("{evidence}, and it is read as a number. If it means no value, name it with --missing.")
        }
    }

    fn undoing(&self, table: &Table) -> String {
        let names = Vec::from_iter(self.columns.iter().map(|&column| table.names()[column].as_str()));
        format!("If it is real, pass --keep {:?}", names.join(","))
    }

    fn evidence(&self, table: &Table) -> String {
        let Sighting { value, column, rows, others: (low, high), .. } = self.seen;
        let name = &table.names()[column];
        format!("{name:?} is {value} in {rows} rows, far from its other values ({} to {})", low as f32, high as f32)
    }
}

/// Whether loggers and surveys often write this for no value.
fn is_usual(value: f64) -> bool {
    let is_nines = || value.abs().to_string().bytes().all(|digit| matches!(digit, b'9' | b'.'));
    CODES.contains(&value) || (value.abs() >= 99.0 && is_nines())
}

/// How the values at the ends of a column stand to the rest, if they are usual sentinels or repeat beyond a gap.
fn sightings(table: &Table, column: usize, is_target: bool) -> Vec<Sighting> {
    // A fault in the column is reported by whatever uses it.
    let mut values = table.moments(column).unwrap_or_default();
    values.retain(|value| !value.is_nan());
    values.sort_unstable_by(f64::total_cmp);
    let wild = values.len() / ROWS_PER_WILD_VALUE + usize::from(values.len() > 20);
    let mut runs = Vec::from_iter(values.chunk_by(|a, b| a == b));
    let is_varied = runs.len() > MIN_OTHER_VALUES;
    let (middle, mut odd) = (values.get(values.len() / 2).copied().unwrap_or_default(), Vec::new());
    for end in 0..2 * ENDS.min(runs.len() / 2) {
        // Lone values beyond a sentinel stay among the others.
        let passed = end / 2 - odd.iter().filter(|(own, _)| *own == end % 2).count();
        let at = if end % 2 == 0 { passed } else { runs.len() - 1 - passed };
        let (run, inner) =
            (runs[at], runs[if end % 2 == 0 { (at + 1).min(runs.len() - 1) } else { at.saturating_sub(1) }][0]);
        let stands_out =
            is_varied && run.len() >= MIN_REPEATS && (run[0] - inner).abs() > NEAR * (middle - inner).abs();
        if is_usual(spelled(run[0])) || (stands_out && run[0] != 0.0) {
            odd.push((end % 2, runs.remove(at)));
        }
    }
    if odd.is_empty() {
        return Vec::new();
    }
    let others = runs.concat();
    let (low, high) =
        if others.len() > 2 * wild { (others[wild], others[others.len() - 1 - wild]) } else { (0.0, 0.0) };
    let sighting = |(_, run): (usize, &[f64])| {
        let (value, rows) = (spelled(run[0]), run.len());
        // Beside one other value it is the second of a flag, and among signed values -1 is the end of a scale.
        let is_ordinary = low == high || (value == -1.0 && low < 0.0);
        let distance = if is_ordinary { 0.0 } else { (low - value).max(value - high) / (high - low) };
        // A negative number among positive ones need not be as far. A target's rows would be lost, so it takes one of
        // these two signs.
        let has_wrong_sign = value < -1.0 && low >= 0.0 && is_varied && distance > NEAR / 2.0;
        let is_far = distance > FAR && (is_usual(value) || !is_target);
        Sighting {
            value,
            column,
            rows,
            others: (low, high),
            distance,
            is_suspect: rows > wild.max(1) && (is_far || has_wrong_sign),
        }
    };
    odd.into_iter().map(sighting).collect()
}

/// The number as it was written. A table holds small ones as f32, in which -999.9 is -999.9000244.
fn spelled(value: f64) -> f64 {
    if value.abs() < EXACT_UP_TO.into() { (value as f32).to_string().parse().unwrap_or(value) } else { value }
}

/// Whether `value` is among a column's numbers, or is one of several numbers among a category's levels.
fn has_number(table: &Table, column: usize, value: f64) -> bool {
    match table.column_type(column) {
        ColumnType::Number | ColumnType::Id => {
            table.moments(column).is_ok_and(|all| all.into_iter().any(|own| own as f32 == value as f32))
        }
        ColumnType::Category => {
            let mut numbers = table.categories(column).levels;
            numbers.retain(|level| level.parse::<f64>().is_ok());
            numbers.len() > 1 && match_level(&numbers, &value.to_string()).is_some()
        }
        _ => false,
    }
}
