//! Failures that raise no error, found by looking. `docs/findings.md` states each rule.

mod drift;
mod leaks;
mod quality;
mod quantization;
mod target;
mod training;

use std::fmt;

use serde::{Serialize, Serializer};

pub use drift::{Miss, Shift, drift};
pub use leaks::{RawColumn, doubtful_column, leaky_neighbours, leaky_split, target_leak};
pub use quality::{collapsed, independent_rows, no_better_than_baseline, overfit};
pub use quantization::quantization;
pub use target::wild_target;
pub use training::{unscaled_inputs, unstable};

/// What can be wrong with a run, causes before their symptoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A few targets dwarf all the others.
    WildTarget,
    /// One input gives the target away.
    TargetLeak,
    /// One measurement all but decides the target.
    DominantInput,
    /// Held-out rows have relatives among the training rows.
    LeakySplit,
    /// The newest rows are not like those that trained.
    Drift,
    /// The scores hold only for the machines, sites or people that training has seen.
    MemorizedGroups,
    /// A column that is taken for an ID or an amount may be a category.
    ColumnRole,
    /// The network's inputs are far from unit size.
    UnscaledInputs,
    /// Training does not settle.
    Unstable,
    /// Every row gets about the same answer.
    Collapsed,
    /// The majority class or the mean does as well.
    NoBetterThanBaseline,
    /// Training rows score much better than held-out ones.
    Overfit,
    /// Integer weights and inputs give clearly worse answers than f32.
    Quantization,
}

impl Kind {
    /// Its name in messages and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::WildTarget => "wild-target",
            Self::TargetLeak => "target-leak",
            Self::DominantInput => "dominant-input",
            Self::LeakySplit => "leaky-split",
            Self::Drift => "drift",
            Self::MemorizedGroups => "memorized-groups",
            Self::ColumnRole => "column-role",
            Self::UnscaledInputs => "unscaled-inputs",
            Self::Unstable => "unstable",
            Self::Collapsed => "collapsed",
            Self::NoBetterThanBaseline => "no-better-than-baseline",
            Self::Overfit => "overfit",
            Self::Quantization => "quantization",
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Something that looks wrong with a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Which failure it is.
    pub kind: Kind,
    /// What was seen, with the figures.
    pub message: String,
    /// What to do about it.
    pub remedy: &'static str,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}\n  What to do: {}", self.kind.name(), self.message, self.remedy)
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
