//! Comparing a device's drift counters with the validation rows.

use emberling::Expected;
use emberling_device::Drift;
use serde::Serialize;

/// The fewest rows from which drift is judged.
pub const DRIFT_ROWS: u64 = 100;

/// One figure, in the field and on the validation rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The name of its field in [`Expected`].
    #[serde(skip)]
    pub name: &'static str,
    /// On the device.
    pub observed: f64,
    /// On the validation rows, if the model recorded them.
    pub expected: Option<f64>,
    /// Whether the two differ by more than chance and by enough to matter.
    pub drifted: bool,
}

/// Compares every figure that the device has a value for.
///
/// A figure has drifted if it is off by a margin plus three standard errors. The margin is there because with enough
/// rows any difference is significant, and because the validation rows are a sample themselves.
pub fn compare_drift(drift: &Drift, expected: Option<Expected>) -> Vec<Comparison> {
    let compare = |name, observed: f64, pick: fn(Expected) -> f32, off: &dyn Fn(f64) -> bool| {
        let expected = expected.map(|expected| f64::from(pick(expected)));
        Comparison { name, observed, expected, drifted: drift.rows >= DRIFT_ROWS && expected.is_some_and(off) }
    };
    let rows = drift.rows as f64;
    let share = |name, count: u64, pick| {
        let observed = count as f64 / rows;
        // Fewer odd rows than in training do no harm.
        compare(name, observed, pick, &|share| observed - share > 0.02 + 3.0 * (share * (1.0 - share) / rows).sqrt())
    };
    let mut figures = Vec::new();
    if drift.rows > 0 {
        figures.push(share("missing", drift.missing, |expected| expected.missing));
        figures.push(share("unknown", drift.unknown, |expected| expected.unknown));
        figures.push(share("clipped", drift.clipped, |expected| expected.clipped));
    }
    if let Some((mean, variance)) = drift.mean_and_variance() {
        let (deviation, spread) = (variance.sqrt(), f64::from(expected.unwrap_or_default().answer_deviation));
        let allowed = spread * (0.2 + 3.0 / (drift.answers as f64).sqrt());
        figures.push(compare("answer_mean", mean, |e| e.answer_mean, &|expected| (mean - expected).abs() > allowed));
        figures.push(compare("answer_deviation", deviation, |e| e.answer_deviation, &|_| {
            (deviation - spread).abs() > allowed
        }));
    }
    figures
}
