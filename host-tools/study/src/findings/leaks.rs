//! Findings about answers that reach a model by a way that new rows will not have.

use std::collections::HashSet;

use emberling_data::{Doubt, Log, Targets};

use super::{Finding, Kind, percent};
use crate::baselines::as_numbers;

/// Fewer related rows than this move no metric by much.
const TOLERATED_RELATIVES: f64 = 0.05;
/// The share of the target's variation that a column must leave unexplained to pass as an ordinary input.
const UNEXPLAINED_CLASSES: f64 = 0.06;
const UNEXPLAINED_NUMBERS: f64 = 0.01;
/// A measurement of something else leaves more than this share of a number's variation unexplained.
const UNEXPLAINED_BY_A_COPY: f64 = 0.001;
/// A column with more values than this is a reading, not a code.
const MOST_CODES: usize = 32;

/// Raised when many `held_out` rows share a group with a `seen` row. `groups` has one entry for each row of the
/// table, and `relation` says what the rows of a group share.
pub fn leaky_split(groups: &[u32], relation: &str, seen: &[u32], held_out: &[u32]) -> Option<Finding> {
    let known: HashSet<u32> = seen.iter().map(|&row| groups[row as usize]).collect();
    let related = held_out.iter().filter(|&&row| known.contains(&groups[row as usize])).count();
    let share = related as f64 / held_out.len() as f64;
    let message = format!(
        "{} of the held-out rows have a relative among the training rows ({relation}). The scores reward memory, and \
         new rows will do worse.",
        percent(share)
    );
    let remedy = "Keep related rows on one side: pass `--split auto`, or name the columns that they share with \
                  `--group`.";
    (share > TOLERATED_RELATIVES).then_some(Finding { kind: Kind::LeakySplit, message, remedy })
}

/// Raised when most `held_out` rows of a `log` lie next to a `seen` row.
pub fn leaky_neighbours(log: &Log, seen: &[u32], held_out: &[u32]) -> Option<Finding> {
    let [seen, held_out]: [HashSet<&u32>; 2] = [seen, held_out].map(HashSet::from_iter);
    let is_beside_seen =
        |place: usize| log.neighbours[place.saturating_sub(1)..].iter().take(3).any(|row| seen.contains(row));
    let beside =
        log.neighbours.iter().enumerate().filter(|&(place, row)| held_out.contains(row) && is_beside_seen(place));
    let share = beside.count() as f64 / held_out.len() as f64;
    let message = format!(
        "{}, and {} of the held-out rows lie next to a training row. The scores may reward filling in gaps, and later \
         rows may do far worse.",
        log.describe(),
        percent(share)
    );
    let remedy = "Keep neighbours on one side: pass `--split auto`, or name the clock with `--time`, or hold out whole \
                  recordings with `--group`.";
    (share > 0.5).then_some(Finding { kind: Kind::LeakySplit, message, remedy })
}

/// The finding for a column that could be read in another way.
pub fn doubtful_column(doubt: &Doubt) -> Finding {
    match doubt {
        Doubt::Groups { column, known, new } => Finding {
            kind: Kind::MemorizedGroups,
            message: format!(
                "The scores hold only for values of {column:?} that training has seen. A quick model's {} is {:.3} on \
                 known ones, and {:.3} on new ones.",
                known.metric, known.value, new.value
            ),
            remedy: "If the model will meet new ones, name the column with `--group` to measure on those.",
        },
        Doubt::Id { column, with, without } => Finding {
            kind: Kind::ColumnRole,
            message: format!(
                "{column:?} is left out as an ID. For values of it that training has seen, a quick model's {} is {:.3} \
                 with it, and {:.3} without.",
                with.metric, with.value, without.value
            ),
            remedy: "If the model will meet only these values, name the column with `--category`.",
        },
        Doubt::Classes(values) => Finding {
            kind: Kind::ColumnRole,
            message: format!(
                "The target's {values} values look like codes: they are as easy to predict in any other order."
            ),
            remedy: "If they name classes, pass `--task classes`.",
        },
    }
}

/// A column of the table, before any filling or encoding. A category is its level's number, and a gap is NaN.
#[derive(Clone, Debug)]
pub struct RawColumn {
    /// Its header.
    pub name: String,
    /// Its values in training rows. The rows must be in random order, as that breaks ties.
    pub train: Vec<f32>,
    /// Its values in validation rows.
    pub validation: Vec<f32>,
}

/// Raised when one of several columns all but decides the target. It is called a leak only if it looks like a copy.
///
/// No model is fitted: if a column decides the target, rows that are neighbours in that column have the same target,
/// whatever the shape of the relation.
pub fn target_leak(columns: &[RawColumn], train: &Targets, validation: &Targets) -> Option<Finding> {
    if columns.len() < 2 {
        return None;
    }
    let target = Comparable::new(train, validation);
    let limit = if target.ranked { UNEXPLAINED_NUMBERS } else { UNEXPLAINED_CLASSES };
    let deciding = columns.iter().filter(|column| target.is_decided_by(column, limit));
    let (copies, readings): (Vec<_>, Vec<_>) = deciding.partition(|column| target.is_restated_by(column));
    let named = if copies.is_empty() { &readings } else { &copies };
    let names: Vec<String> = named.iter().map(|column| format!("{:?}", column.name)).collect();
    let subject = match &names[..] {
        [] => return None,
        [name] => format!("The column {name}"),
        _ => format!("Each of the columns {}", names.join(", ")),
    };
    if copies.is_empty() {
        let message = format!("{subject} all but decides the target, as a good sensor can.");
        let remedy = "Nothing, if it is measured before the answer is known, though a simple rule may then do in place \
                      of a network. If it is known only afterwards, leave it out with `--ignore`.";
        return Some(Finding { kind: Kind::DominantInput, message, remedy });
    }
    let message = format!(
        "{subject} gives the target almost exactly, all alone. It may be a copy of the target, or a result of it."
    );
    let remedy = "If its value is not known at the time of scoring, leave it out with `--ignore`. \
                  If it is known, a simple rule may do in place of a network.";
    Some(Finding { kind: Kind::TargetLeak, message, remedy })
}

/// Targets as classes, or as ranks so that outliers do not decide.
struct Comparable {
    train: Vec<f64>,
    validation: Vec<f64>,
    ranked: bool,
    /// The mean distance of two training rows that are drawn at random.
    by_chance: f64,
    /// The distance that sorting by the target itself still leaves between neighbours, in all.
    unavoidable: f64,
}

impl Comparable {
    fn new(train: &Targets, validation: &Targets) -> Self {
        let ranked = train.labels().is_none();
        let (train, validation) = (as_numbers(train), as_numbers(validation));
        let mut sorted = train.clone();
        sorted.sort_by(f64::total_cmp);
        let rows = sorted.len() as f64;
        // A tied run's middle rank, from 0 to 1. A class keeps its number, as it may be absent from training.
        let comparable = |values: &[f64]| -> Vec<f64> {
            let rank = |value| sorted.partition_point(|&at| at < value) + sorted.partition_point(|&at| at <= value);
            values.iter().map(|&value| if ranked { rank(value) as f64 / (2.0 * rows) } else { value }).collect()
        };
        let in_order = comparable(&sorted);
        let by_chance = if ranked {
            2.0 * in_order.iter().map(|rank| (rank - 0.5).powi(2)).sum::<f64>() / rows
        } else {
            1.0 - in_order.chunk_by(|a, b| a == b).map(|class| (class.len() as f64 / rows).powi(2)).sum::<f64>()
        };
        let unavoidable = in_order.windows(2).map(|pair| distance(ranked, pair[0], pair[1])).sum();
        Self { train: comparable(&train), validation: comparable(&validation), ranked, by_chance, unavoidable }
    }

    /// Whether a column that decides the target looks like the target in other units or codes, and not like a reading,
    /// which has noise and runs on from one class into the next.
    fn is_restated_by(&self, column: &RawColumn) -> bool {
        if self.ranked {
            return self.is_decided_by(column, UNEXPLAINED_BY_A_COPY);
        }
        let mut rows: Vec<(f64, f32)> = self.train.iter().copied().zip(column.train.iter().copied()).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let classes = || rows.chunk_by(|a, b| a.0 == b.0);
        let has_one_value = |class: &[(f64, f32)]| {
            class.chunk_by(|a, b| a.1.to_bits() == b.1.to_bits()).any(|run| 20 * run.len() >= 19 * class.len())
        };
        let scatter = |rows: &[(f64, f32)]| {
            let values = Vec::from_iter(rows.iter().map(|row| row.1).filter(|value| !value.is_nan()));
            f64::from(emberling_statistics::moments(&values).1).powi(2) * values.len() as f64
        };
        HashSet::<_>::from_iter(column.train.iter().map(|value| value.to_bits())).len() <= MOST_CODES
            || classes().any(|class| class.len() > MOST_CODES && has_one_value(class))
            || classes().map(scatter).sum::<f64>() < 0.02 * scatter(&rows)
    }

    /// Whether it leaves less than the share `limit` of the target's variation unexplained.
    fn is_decided_by(&self, column: &RawColumn, limit: f64) -> bool {
        let mut rows: Vec<(f32, f64)> = column.train.iter().copied().zip(self.train.iter().copied()).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let between_neighbours: f64 = rows.windows(2).map(|pair| distance(self.ranked, pair[0].1, pair[1].1)).sum();
        let excess = (between_neighbours - self.unavoidable).max(0.0);
        if upper_bound(self.ranked, excess) >= limit * self.by_chance * rows.len() as f64 {
            return false;
        }

        // Repeated training rows are each other's neighbours in any column. Validation rows have no such twins.
        let mut to_training_rows = 0.0;
        for (row, (&value, &target)) in column.validation.iter().zip(&self.validation).enumerate() {
            let equal = nearest(&rows, value);
            to_training_rows += distance(self.ranked, equal[row % equal.len()].1, target);
        }
        to_training_rows < 2.0 * limit * self.by_chance * self.validation.len() as f64
    }
}

/// The sorted `rows` that have `value`, or else the one that is nearest to it. There must be a row.
fn nearest(rows: &[(f32, f64)], value: f32) -> &[(f32, f64)] {
    let (below, rest) = rows.split_at(rows.partition_point(|row| row.0.total_cmp(&value).is_lt()));
    let ties = rest.partition_point(|row| row.0.total_cmp(&value).is_eq());
    match (below.last(), rest.first()) {
        _ if ties > 0 => &rest[..ties],
        (Some(lower), Some(upper)) if upper.0 - value < value - lower.0 => &rest[..1],
        (Some(lower), _) => std::slice::from_ref(lower),
        (None, _) => &rest[..1],
    }
}

fn distance(ranked: bool, left: f64, right: f64) -> f64 {
    if ranked { (left - right).powi(2) } else { f64::from(left != right) }
}

/// Mismatches among classes are few and come by chance, so their count is taken at its upper bound.
fn upper_bound(ranked: bool, distances: f64) -> f64 {
    if ranked { distances } else { distances + 2.0 * distances.sqrt() + 1.0 }
}
