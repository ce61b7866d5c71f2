//! Counters that show when the records in the field stop looking like the training rows.

use emberling::Flags;
use serde::{Deserialize, Serialize};

use crate::link::Answer;

/// What a device has scored since it started, changed its model, or was told to count anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// Records scored.
    pub rows: u64,
    /// Records that could not be scored, such as those with a NaN.
    pub refused: u64,
    /// Records with a missing value.
    pub missing: u64,
    /// Records with an unknown category.
    pub unknown: u64,
    /// Records with a feature outside its training bounds.
    pub clipped: u64,
    /// Where each of those three was last seen.
    pub last: Flags,
    /// Records whose answer, a probability or a regression's value, is in the sums below.
    pub answers: u64,
    /// The first answer. Sums are taken from it, as squares of large values would swallow a small spread.
    pub origin: f32,
    /// The sum of the answers' distances from `origin`. An f32 would stop growing after some millions of rows.
    pub sum: f64,
    /// The sum of their squares.
    pub squares: f64,
}

impl Drift {
    /// The mean and the variance of the answers.
    pub fn mean_and_variance(&self) -> Option<(f64, f64)> {
        (self.answers > 0).then(|| {
            let mean = self.sum / self.answers as f64;
            (f64::from(self.origin) + mean, (self.squares / self.answers as f64 - mean * mean).max(0.0))
        })
    }

    pub(crate) fn count(&mut self, answer: &Answer) {
        self.rows += 1;
        for (count, last, seen) in [
            (&mut self.missing, &mut self.last.missing, answer.flags.missing),
            (&mut self.unknown, &mut self.last.unknown, answer.flags.unknown),
            (&mut self.clipped, &mut self.last.clipped, answer.flags.clipped),
        ] {
            *count += u64::from(seen.is_some());
            *last = seen.or(*last);
        }
        let Some(number) = answer.probability.or(answer.value).filter(|number| number.is_finite()) else { return };
        if self.answers == 0 {
            self.origin = number;
        }
        let distance = f64::from(number - self.origin);
        self.answers += 1;
        self.sum += distance;
        self.squares += distance * distance;
    }
}
