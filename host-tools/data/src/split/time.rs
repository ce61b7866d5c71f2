//! Each row's place in time, and whether a table is a log.

use emberling_table::{ColumnType, Table};

use crate::rounding::{EXACT_UP_TO, may_be_merged, sorted};
use crate::{Error, Result};

/// A word in the name of a number column that makes it a clock.
const CLOCK_WORDS: [&str; 9] = ["time", "timestamp", "ts", "t", "date", "datetime", "uptime", "seconds", "millis"];
/// Logs that were joined end to end step back once at each joint.
const STEPS_PER_STEP_BACK: usize = 10;

/// A table whose rows stand in order of time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeOrder {
    /// The column that says so.
    pub column: String,
    /// How often time goes the other way from one row to the next.
    pub restarts: usize,
}

impl TimeOrder {
    /// The first date or clock column, other than the target, that rises or falls down `rows`.
    pub(crate) fn find(table: &Table, rows: &[u32], target: usize) -> Option<Self> {
        let is_clock = |&(column, name): &(usize, &String)| {
            let is_named =
                || name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|it| CLOCK_WORDS.contains(&it));
            column != target && (table.column_type(column) == ColumnType::Date || is_named())
        };
        table.names().iter().enumerate().filter(is_clock).find_map(|(_, name)| {
            let (rises, falls) = steps(&times(table, rows, name).ok()?, rows);
            let (onward, restarts) = (rises.max(falls), rises.min(falls));
            (onward >= STEPS_PER_STEP_BACK * (restarts + 1)).then(|| Self { column: name.clone(), restarts })
        })
    }
}

/// For each row of the table, a number that sorts as its moment does. Each of `rows` must have one.
pub(crate) fn times(table: &Table, rows: &[u32], name: &str) -> Result<Vec<f64>> {
    let column = table.find(name)?;
    let is_number = matches!(table.column_type(column), ColumnType::Number | ColumnType::Id);
    let rounded = if is_number { table.numbers(column)? } else { table.dates(column)? };
    if let Some(&row) = rows.iter().find(|&&row| rounded[row as usize].is_nan()) {
        let place = table.place(row as usize);
        return Err(Error::Split(format!("{place} has no {name:?}, so its place in time is not known")));
    }
    let mut times: Vec<f64> = rounded.iter().copied().map(f64::from).collect();

    // The table keeps the spelling of whole numbers that are too long for f32, such as Unix times.
    if is_number && rounded.iter().any(|time| time.abs() > EXACT_UP_TO) {
        let spelled = table.categories(column);
        let exact: Option<Vec<f64>> = spelled.levels.iter().map(|level| level.parse().ok()).collect();
        if let Some(exact) = exact.filter(|exact| exact.len() > sorted(rounded.to_vec()).chunk_by(f32::eq).count()) {
            rows.iter().for_each(|&row| times[row as usize] = exact[spelled.codes[row as usize] as usize]);
            return Ok(times);
        }
    }
    // Where f32 has merged moments, a file that is in order still tells them apart.
    if may_be_merged(&sorted(rounded.iter().copied()))
        && let (rises @ 0, _) | (rises, 0) = steps(&times, rows)
    {
        return Ok((0..table.rows()).map(|row| if rises > 0 { row as f64 } else { -(row as f64) }).collect());
    }
    Ok(times)
}

/// How often time rises, and how often it falls, from one of `rows` to the next.
fn steps(times: &[f64], rows: &[u32]) -> (usize, usize) {
    let changes = rows.windows(2).map(|pair| times[pair[1] as usize] - times[pair[0] as usize]);
    (changes.clone().filter(|&change| change > 0.0).count(), changes.filter(|&change| change < 0.0).count())
}
