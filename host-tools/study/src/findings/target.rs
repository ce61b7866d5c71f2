//! Findings about the target column itself.

use emberling_statistics::{Bulk, moments};

use super::{Finding, Kind};

/// The share of rows at each end that may be wild.
const TAIL: f64 = 0.05;
/// A wild value lies this many spans of the other rows beyond them.
const FENCE: f32 = 10.0;
/// They matter once they multiply the standard deviation by this.
const INFLATION: f32 = 3.0;

/// Raised when a few of a regression's `values` are so far out that they decide the squared error. `place` says
/// where the value with an index stands in the table.
pub fn wild_target(values: &[f32], place: impl Fn(usize) -> String) -> Option<Finding> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    let bulk @ Bulk { low, high } = Bulk::of_sorted(&sorted, (TAIL * values.len() as f64) as usize)?;
    sorted.retain(|value| bulk.fences(FENCE).contains(value));
    // Where nearly all rows have one value, the others are what there is to predict.
    if low == high || moments(values).1 < INFLATION * moments(&sorted).1 {
        return None;
    }
    let (wildest, value) = values.iter().enumerate().max_by(|a, b| (a.1 - low).abs().total_cmp(&(b.1 - low).abs()))?;
    let message = format!(
        "The target is far out in {} of {} rows, such as {value} in {}; the others are from {} to {}. Those few \
         decide the RMSE, and what the network learns.",
        values.len() - sorted.len(),
        values.len(),
        place(wildest),
        sorted.first()?,
        sorted.last()?
    );
    let remedy = "Correct such values, or name one that means no value with `--missing`. If they are real, put the \
                  target's logarithm in the table and predict that.";
    Some(Finding { kind: Kind::WildTarget, message, remedy })
}
