//! The order of `--top`.

use std::cmp::Ordering;

use emberling::Head;

/// A row's place in the order: by the number that its line shows, and among equals by the outputs behind it.
///
/// In f32 every probability above 0.99999997 is 1, and a regression with a large mean loses digits likewise.
#[derive(Clone, Copy)]
pub struct Rank([f64; 2]);

impl Rank {
    /// `shown` is the probability or the prediction that `head` makes of `logits`.
    pub fn new(shown: f32, head: Head, logits: &[f32]) -> Self {
        let unrounded = match head {
            Head::Binary { slope: factor, .. } | Head::Regression { deviation: factor, .. } => {
                f64::from(logits[0] * factor.signum())
            }
            Head::Classes { slope } => log_odds(logits, head.class(logits).unwrap_or(0), slope),
            Head::Raw => 0.0,
        };
        // A NaN comes last, and adding zero makes -0 into 0.
        Self([shown.into(), unrounded].map(|key| if key.is_nan() { f64::NEG_INFINITY } else { key + 0.0 }))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        self.0[0].total_cmp(&other.0[0]).then(self.0[1].total_cmp(&other.0[1]))
    }
}

/// The log-odds of `class` against all others, which keep rising where its probability has reached 1.
fn log_odds(logits: &[f32], class: usize, slope: f32) -> f64 {
    let scaled = |logit: f32| f64::from(slope) * f64::from(logit);
    let others = || logits.iter().enumerate().filter(|&(other, _)| other != class).map(|(_, &logit)| scaled(logit));
    let runner_up = others().fold(f64::NEG_INFINITY, f64::max);
    scaled(logits[class]) - runner_up - others().map(|logit| (logit - runner_up).exp()).sum::<f64>().ln()
}
