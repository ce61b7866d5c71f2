//! Each row's place in time.

use std::ops::Range;

use emberling_table::{ColumnType, NameHint, Table};

use crate::rounding::{may_be_merged, sorted};
use crate::{Error, Result};

/// Logs that were joined end to end step back once at each joint.
const STEPS_PER_STEP_BACK: usize = 10;
/// A column with a gap in more than one row of so many dates an event, not the rows.
const ROWS_PER_GAP: usize = 20;
/// Smaller numbers count from the start of a recording, and larger ones are Unix times.
const LEAST_UNIX_TIME: f64 = 1e9;
/// From 2001 to 2039. Without a clock's name, later ones are more likely something else, such as 2.4 GHz.
const UNIX_SECONDS: Range<f64> = LEAST_UNIX_TIME..2.2e9;
const UNIX_UNITS: [f64; 4] = [1.0, 1e3, 1e6, 1e9];
/// With fewer moments than this, or than so many for each row of a moment, a column is a factor of a grid.
const MIN_MOMENTS: usize = 20;
const MOMENTS_PER_ROW_OF_ONE: usize = 5;
/// Steps are measured over so many moments, which evens out rounding and jitter but not the gaps of a sorted sample.
const STRIDE: usize = 4;
/// The share of strides that must be of the usual length. The others are pauses.
const EVEN_SHARE: f64 = 0.8;

/// A column that tells when each row was taken.
#[derive(Debug)]
pub(crate) struct Clock {
    pub name: String,
    pub column: usize,
    /// Whether it holds dates or Unix times.
    pub is_calendar: bool,
    /// For each row of the table, a number that sorts as its moment does.
    pub times: Vec<f64>,
    /// How often time steps back, if it otherwise runs one way down the rows.
    pub restarts: Option<usize>,
    /// Whether equal times are one moment. They are not if the count starts anew with each recording, nor if it may be a
    /// duration that the table is sorted by.
    pub is_absolute: bool,
    /// Whether only its values speak for it, so that it may as well be an input that was swept.
    pub is_guess: bool,
}

impl Clock {
    /// The column `name`, which must have a value in nearly all of `rows`.
    pub fn stated(table: &Table, rows: &[u32], name: &str) -> Result<Self> {
        let column = table.find(name)?;
        let mut times = table.moments(column)?;
        let gap = rows.iter().copied().find(|&row| times[row as usize].is_nan());
        if let (false, Some(row)) = (fill_gaps(&mut times), gap) {
            let place = table.place(row as usize);
            return Err(Error::Split(format!("{place} has no {name:?}, so its place in time is not known")));
        }
        Ok(Self::new(table, rows, column, times))
    }

    /// The columns other than `target` that look like a clock, those with a clock's type or name first. Even steps
    /// alone make a clock only of `suspects`.
    pub fn all(table: &Table, rows: &[u32], target: usize, suspects: &[usize]) -> impl Iterator<Item = Self> {
        let others = (0..table.names().len()).filter(|&column| column != target);
        let (named, mut unnamed): (Vec<_>, Vec<_>) = others.partition(|&column| is_named_clock(table, column));
        unnamed.retain(|&column| {
            matches!(table.column_type(column), ColumnType::Number | ColumnType::Id)
                && NameHint::of(&table.names()[column]).is_none()
        });
        named.into_iter().chain(unnamed).filter_map(move |column| {
            let mut times = table.moments(column).ok()?;
            let has_few_gaps = fill_gaps(&mut times);
            let in_order = || rows.iter().map(|&row| times[row as usize]);
            let is_unix = |unit: &f64| in_order().all(|time| UNIX_SECONDS.contains(&(time / unit)));
            let looks_like_one =
                UNIX_UNITS.iter().any(is_unix) || (ticks_evenly(in_order()) && suspects.contains(&column));
            let is_named = is_named_clock(table, column);
            let is_clock = has_few_gaps && (is_named || looks_like_one);
            let mut clock = is_clock.then(|| Self::new(table, rows, column, times))?;
            if looks_like_one && !(is_named && clock.is_absolute) {
                (clock.is_absolute, clock.is_guess) = (true, true);
            }
            (clock.is_absolute || clock.restarts.is_some()).then_some(clock)
        })
    }

    fn new(table: &Table, rows: &[u32], column: usize, mut times: Vec<f64>) -> Self {
        let steps = Steps::count(rows.windows(2).map(|pair| (times[pair[0] as usize], times[pair[1] as usize])));
        let restarts = (steps.onward() >= STEPS_PER_STEP_BACK * (steps.back() + 1)).then_some(steps.back());
        let is_calendar = table.column_type(column) == ColumnType::Date
            || rows.iter().all(|&row| times[row as usize] >= LEAST_UNIX_TIME);
        let is_absolute =
            is_calendar || (restarts == Some(0) && NameHint::of(&table.names()[column]) == Some(NameHint::Clock));

        // A table holds small numbers as f32. Where that has merged moments, a file that is in order tells them apart.
        let is_f32 = times.iter().all(|&time| time.is_nan() || f64::from(time as f32) == time);
        if steps.back() == 0 && is_f32 && may_be_merged(&sorted(times.iter().map(|&time| time as f32))) {
            times = (0..table.rows()).map(|row| if steps.falls > 0 { -(row as f64) } else { row as f64 }).collect();
        }
        Self { name: table.names()[column].clone(), column, is_calendar, times, restarts, is_absolute, is_guess: false }
    }

    /// `rows` from the oldest to the newest.
    pub fn sort(&self, rows: &[u32]) -> Vec<u32> {
        let mut sorted = rows.to_vec();
        sorted.sort_by(|&a, &b| self.times[a as usize].total_cmp(&self.times[b as usize]));
        sorted
    }
}

/// Gives each row without a time that of the row before it, and says whether there were few enough for a clock.
fn fill_gaps(times: &mut [f64]) -> bool {
    let (mut latest, mut gaps) = (times.iter().copied().find(|time| !time.is_nan()).unwrap_or(f64::NAN), 0);
    for time in &mut *times {
        if time.is_nan() {
            (*time, gaps) = (latest, gaps + 1);
        }
        latest = *time;
    }
    gaps * ROWS_PER_GAP <= times.len()
}

fn is_named_clock(table: &Table, column: usize) -> bool {
    table.column_type(column) == ColumnType::Date
        || matches!(NameHint::of(&table.names()[column]), Some(NameHint::Clock | NameHint::Time))
}

/// Whether `times` run one way in near-even steps, with about as many rows at each moment. The values of a measured
/// input that the table is sorted by have gaps and ties of every size.
fn ticks_evenly(times: impl Iterator<Item = f64> + Clone) -> bool {
    if !times.clone().is_sorted() && !times.clone().is_sorted_by(|a, b| a >= b) {
        return false;
    }
    let (mut moments, mut rows): (Vec<(f64, f64)>, _) = (Vec::new(), 0);
    for time in times {
        if moments.last().is_none_or(|last| last.0 != time) {
            moments.push((time, rows as f64));
        }
        rows += 1;
    }
    if moments.len() < MIN_MOMENTS || moments.len().pow(2) < MOMENTS_PER_ROW_OF_ONE * rows {
        return false;
    }
    let is_even = |of: fn(&(f64, f64)) -> f64, tolerance: fn(f64) -> f64| {
        let strides = moments.windows(STRIDE + 1).map(|stride| (of(&stride[STRIDE]) - of(&stride[0])).abs());
        let mut strides: Vec<f64> = strides.collect();
        let middle = strides.len() / 2;
        let usual = *strides.select_nth_unstable_by(middle, f64::total_cmp).1;
        let even = strides.iter().filter(|&&stride| (stride - usual).abs() <= tolerance(usual)).count();
        even as f64 >= EVEN_SHARE * strides.len() as f64
    };
    is_even(|moment| moment.0, |time| time / 4.0) && is_even(|moment| moment.1, |rows| 1.0 + rows / 20.0)
}

/// How often the second of a pair is above the first, and how often below.
#[derive(Clone, Copy, Default)]
pub(super) struct Steps {
    pub rises: usize,
    pub falls: usize,
}

impl Steps {
    pub fn count<T: PartialOrd>(pairs: impl Iterator<Item = (T, T)>) -> Self {
        pairs.fold(Self::default(), |Self { rises, falls }, (first, second)| Self {
            rises: rises + usize::from(second > first),
            falls: falls + usize::from(second < first),
        })
    }

    /// Steps in the commoner direction.
    pub fn onward(self) -> usize {
        self.rises.max(self.falls)
    }

    /// Steps against it.
    pub fn back(self) -> usize {
        self.rises.min(self.falls)
    }
}
