//! The finding about a table that is split by time, and whose later rows are not like its earlier ones.

use emberling_data::metrics::{Metrics, figure};

use super::{Finding, Kind, percent};

/// Among rows that are alike, only two in as many as training had would lie outside its range.
const NOTABLE_SHARE: f64 = 0.1;
/// With this many rows outside, the model is out of its depth, whatever it happened to score.
const DECISIVE_SHARE: f64 = 0.5;
const MOST_NAMED: usize = 3;

/// How a column's later values relate to those that training saw.
#[derive(Clone, Debug)]
pub struct Shift {
    name: String,
    /// The share of later rows with a value beyond training's range, or with a new level.
    outside: f64,
    seen: String,
}

impl Shift {
    /// For a column of numbers, where NaN is a gap.
    pub fn of_numbers(name: &str, train: &[f32], later: &[f32]) -> Self {
        let [low, high] = [f32::min, f32::max].map(|pick| train.iter().copied().fold(f32::NAN, pick));
        let outside = later.iter().filter(|value| !value.is_nan() && !(low..=high).contains(value)).count();
        let seen = match low {
            _ if low.is_nan() => "has a value, which it never had in training".to_owned(),
            _ if low == high => format!("is not {low}, as it always was in training"),
            _ => format!("is outside its training range of {low} to {high}"),
        };
        Self { name: name.to_owned(), outside: outside as f64 / later.len() as f64, seen }
    }

    /// For a category, given the number of each row's level.
    pub fn of_levels(name: &str, train: &[u32], later: &[u32]) -> Self {
        let known = std::collections::HashSet::<_>::from_iter(train);
        let outside = later.iter().filter(|level| !known.contains(level)).count() as f64 / later.len() as f64;
        Self { name: name.to_owned(), outside, seen: "has a level that training never saw".to_owned() }
    }
}

/// How wrong a model is on some rows: its RMSE, or its share of wrong classes.
#[derive(Clone, Copy, Debug)]
pub struct Miss {
    size: f64,
    /// The standard error of that.
    noise: f64,
    is_share: bool,
}

impl Miss {
    /// From the `metrics` of this many `rows`. An RMSE is multiplied by `unit`.
    pub fn new(metrics: &Metrics, rows: usize, unit: f64) -> Self {
        let (size, is_share) = metrics.get("accuracy").map_or((metrics.main().1 * unit, false), |it| (1.0 - it, true));
        let variance = if is_share { size * (1.0 - size) } else { size * size / 2.0 };
        Self { size, noise: (variance / rows as f64).sqrt(), is_share }
    }

    /// Whether it is over `factor` times `other` by more than chance, and for a share by 5 points too.
    fn exceeds(self, other: Self, factor: f64) -> bool {
        let least = if self.is_share { 0.05 } else { 0.0 };
        self.size - 2.0 * self.noise.hypot(other.noise) > f64::max(factor * other.size, other.size + least)
    }

    fn shown(self) -> String {
        if self.is_share { percent(self.size) } else { figure(self.size) }
    }
}

/// Raised when many test rows hold values that training never saw and the model does worse on them, or when it does
/// far worse on the test rows than on the validation rows just before them. Neither is overfitting.
pub fn drift(mut shifts: Vec<Shift>, [train, validation, test]: [Miss; 3]) -> Option<Finding> {
    let least = if test.exceeds(train, 1.5) { NOTABLE_SHARE } else { DECISIVE_SHARE };
    shifts.retain(|shift| shift.outside >= least);
    shifts.sort_by(|a, b| b.outside.total_cmp(&a.outside));
    let describe = |shift: &Shift| format!("in {} of them {:?} {}", percent(shift.outside), shift.name, shift.seen);
    let cause = match Vec::from_iter(shifts.iter().take(MOST_NAMED).map(describe)).join("; ") {
        named if !named.is_empty() => named,
        _ if test.exceeds(validation, 2.0) => "the same inputs no longer go with the same target".to_owned(),
        _ => return None,
    };
    let message = format!(
        "The test rows, which are the newest, are not like the older ones: {cause}. {} is {} on training rows, {} on \
         validation rows and {} on test rows.",
        if test.is_share { "The share of wrong answers" } else { "RMSE" },
        train.shown(),
        validation.shown(),
        test.shown()
    );
    let remedy = "The test figure shows what such a change costs. A model that was trained again on all rows has seen \
                  the newest too; for any other, pass `--split blocks`. Watch the board with `emberling drift`, and \
                  train again as rows come in.";
    Some(Finding { kind: Kind::Drift, message, remedy })
}
