//! Where to cut a feature into pieces.

use emberling_statistics::sample;

use super::bounds::{fit_feature, inliers};
use super::compile::NO_LEVEL;
use super::profile::MIN_LEVEL_ROWS;
use crate::rounding;

/// The outliers on one side are cut into this many pieces.
const EXTREME_PIECES: usize = 3;
/// The share of a feature's range from which its outermost hundredth of rows is a long tail.
const LONG_TAIL: f32 = 0.25;
/// So many values stand for a feature's spread.
const SAMPLED_VALUES: usize = 2_048;

/// The rising values at which one feature is cut.
#[derive(Clone, Debug, PartialEq)]
pub struct Knots {
    /// Which of the [`Variables`](super::Variables) is cut.
    pub variable: usize,
    /// At least two.
    pub values: Vec<f32>,
    /// The index of the one that needs no input of its own.
    pub origin: usize,
}

/// One feature's values in the training rows.
#[derive(Clone, Debug)]
pub struct Distribution {
    sorted: Vec<f32>,
    /// The number of its levels, if it is a category.
    pub levels: Option<usize>,
    /// The least and the greatest value that is no outlier.
    bulk: (f32, f32),
    /// How far new rows may pass the bulk before they are clipped.
    bounds: (f32, f32),
}

impl Distribution {
    /// Nothing, if all `values` are the same.
    pub(super) fn of(values: Vec<f32>, levels: Option<usize>) -> Option<Self> {
        let sorted = match levels {
            Some(_) => rounding::sorted(values.into_iter().map(|level| level.max(NO_LEVEL))),
            None => rounding::sorted(values.into_iter().filter(|value| value.is_finite())),
        };
        let (bulk, feature) = (inliers(&sorted)?, fit_feature(0, sorted.clone(), true)?);
        Some(Self { sorted, levels, bulk, bounds: (feature.low, feature.high) })
    }

    /// What stands in for NaN: the median, or for a category no level at all.
    pub fn usual(&self) -> f32 {
        if self.levels.is_some() { NO_LEVEL } else { self.sorted[self.sorted.len() / 2] }
    }

    /// Some of its values.
    pub(super) fn sample(&self) -> Vec<f32> {
        sample::rows(&self.sorted, 1, SAMPLED_VALUES)
    }

    /// Whether a training row has this value.
    pub(super) fn has(&self, value: f32) -> bool {
        self.sorted.get(self.rank(value)) == Some(&value)
    }

    /// The greatest training value below `value`, if so many rows have it that the step from there is worth a knot.
    pub fn common_value_below(&self, value: f32) -> Option<f32> {
        let end = self.rank(value);
        let below = *self.sorted[..end].last()?;
        (100 * (end - self.rank(below)) >= self.sorted.len()).then_some(below)
    }

    /// How many training values are less than `value`.
    fn rank(&self, value: f32) -> usize {
        self.sorted.partition_point(|&own| own < value)
    }

    /// Its range in this many pieces of about equal counts, cut also at each of `more`.
    ///
    /// Outliers that come back get pieces of their own, so they stay apart and cost the other rows no resolution. A
    /// category has a knot for each level, and one for none.
    pub fn knots(&self, variable: usize, pieces: usize, more: &[f32]) -> Knots {
        if let Some(levels) = self.levels {
            return Knots { variable, values: (0..=levels).map(|knot| knot as f32 + NO_LEVEL).collect(), origin: 0 };
        }
        let (least, most) = self.bulk;
        let (below, rest) = self.sorted.split_at(self.rank(least));
        let (bulk, above) = rest.split_at(rest.partition_point(|&value| value <= most));
        let extremes = [below, above].into_iter().filter(|values| values.len() >= MIN_LEVEL_ROWS);
        let mut values =
            Vec::from_iter(cuts(bulk, pieces).into_iter().chain(extremes.flat_map(|it| cuts(it, EXTREME_PIECES))));
        // A long tail is a piece of its own, or its few rows would get the slope of the others over all its length.
        let tails = [(bulk[bulk.len() / 100], least), (bulk[bulk.len() - 1 - bulk.len() / 100], most)];
        let is_long = |(start, end): &(f32, f32)| (end - start).abs() > LONG_TAIL * (most - least);
        values.extend(tails.iter().filter(|tail| is_long(tail)).map(|(start, _)| start));
        values.sort_by(f32::total_cmp);
        let range = values[0]..values[values.len() - 1];
        values.extend(more.iter().filter(|value| range.contains(value)));
        values.sort_by(f32::total_cmp);
        values.dedup_by(|next, kept| *next - *kept < f32::MIN_POSITIVE);
        // Only wild values can lie so far apart that their distance is no f32.
        if !(range.end - range.start).is_finite() {
            values.retain(|value| (least..=most).contains(value));
        }

        // A slope that was learned on a narrow piece says little about values far beyond it.
        let last = values.len() - 1;
        if let [first, second, ..] = values[..] {
            let (end, before) = (values[last], values[last - 1]);
            values[0] = self.bounds.0.clamp(first - (second - first), first);
            values[last] = self.bounds.1.clamp(end, end + (end - before));
        } else {
            values = vec![self.bounds.0, self.bounds.1];
        }
        let distance = |&knot: &usize| (values[knot] - self.usual()).abs();
        let origin = (0..values.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
        Knots { variable, values, origin }
    }

    /// Values that divide it finely, by count and by size, for trees to choose their thresholds from.
    pub fn thresholds(&self, most: usize) -> Vec<f32> {
        let (low, high, last) = (self.bulk.0, self.bulk.1, self.sorted.len() - 1);
        let even = (1..most / 8).map(|step| self.rank(low + (high - low) * (step as f32 / (most / 8) as f32)));
        // In the tails, the counts double from one to the next.
        let tails = (1..usize::BITS).map(|power| 1 << power).take_while(|&rank| rank < last / most * 2);
        let ranks = even.chain(tails.flat_map(|rank| [rank, last + 1 - rank]));
        let mut values = Vec::from_iter(ranks.map(|rank| self.sorted[rank.min(last)]));
        let mut knots = self.knots(0, 1, &[]).values;
        knots.extend(cuts(&self.sorted, most * 3 / 4));
        values.extend(knots.into_iter().map(|knot| self.sorted[self.rank(knot).min(last)]));
        // The step from the bulk's edge to the first outlier.
        values.extend(self.sorted.get(self.rank(high.next_up())));
        values.sort_by(f32::total_cmp);
        values.dedup();
        values
    }
}

/// The ends of `sorted`, and the values that cut it into about so many `pieces` of equal counts.
///
/// A value with enough rows for a piece, such as 0, takes only one. The other values share the rest.
fn cuts(sorted: &[f32], pieces: usize) -> Vec<f32> {
    let (common, rare): (Vec<_>, Vec<_>) =
        sorted.chunk_by(|a, b| a == b).partition(|run| run.len() * pieces >= sorted.len());
    let (left, rare) = (pieces.saturating_sub(common.len()).max(1), rare.concat());
    let even = (1..left).filter_map(|cut| rare.get(cut * rare.len() / left).copied());
    let ends = [sorted.first(), sorted.last()].into_iter().flatten().copied();
    ends.chain(common.iter().map(|run| run[0])).chain(even).collect()
}
