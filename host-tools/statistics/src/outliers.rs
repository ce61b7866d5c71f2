//! Tukey's fences: an outlier lies many times the span of the central values beyond them.

use std::ops::{Add, Mul, RangeInclusive, Sub};

/// The range of some values without a tail of the most extreme ones at each end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bulk<T> {
    /// The least value that is in no tail.
    pub low: T,
    /// The greatest.
    pub high: T,
}

impl<T: Copy + Into<f64> + Add<Output = T> + Sub<Output = T> + Mul<Output = T>> Bulk<T> {
    /// Leaves out `tail` values at each end, and reorders `values`. `None` if there are no more values than `tail`.
    pub fn of(values: &mut [T], tail: usize) -> Option<Self> {
        let top = values.len().checked_sub(tail + 1)?;
        let mut nth = |rank| *values.select_nth_unstable_by(rank, |&a, &b| a.into().total_cmp(&b.into())).1;
        Some(Self { low: nth(tail), high: nth(top) })
    }

    /// As [`of`](Self::of), for values in rising order.
    pub fn of_sorted(sorted: &[T], tail: usize) -> Option<Self> {
        Some(Self { low: *sorted.get(tail)?, high: sorted[sorted.len() - 1 - tail] })
    }

    /// How wide it is.
    pub fn span(self) -> T {
        self.high - self.low
    }

    /// The values that lie at most `spans` times its span beyond it. The others are outliers.
    pub fn fences(self, spans: T) -> RangeInclusive<T> {
        self.low - spans * self.span()..=self.high + spans * self.span()
    }
}
