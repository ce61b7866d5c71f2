//! What a model predicts.

use emberling::operator::dense::MAX_OUTPUTS;
use emberling::{Expected, Head};
use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{Result, limits};

/// One of the things that a model predicts. The heads share out the network's outputs, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedHead {
    /// The name of the column that it predicts.
    pub target: String,
    /// What its outputs mean.
    pub head: Head,
    /// How many outputs it takes.
    pub outputs: usize,
    /// The names of its classes.
    #[serde(deserialize_with = "limits::at_most::<MAX_OUTPUTS, _, _>")]
    pub labels: Vec<String>,
    /// What the validation rows looked like.
    pub expected: Option<Expected>,
}

impl NamedHead {
    /// Outputs with no stated meaning.
    pub fn raw(outputs: usize) -> Self {
        Self { target: "y".into(), head: Head::Raw, outputs, labels: Vec::new(), expected: None }
    }

    /// Scoring does not need the labels, so there may be none, but `eval` numbers the true answers by them.
    pub(crate) fn check(&self) -> Result<()> {
        let &Self { head, outputs, .. } = self;
        let (classes, numbers) = match head {
            Head::Raw => (outputs.max(2), vec![]),
            // An infinite threshold is one that no row passes, or that all do.
            Head::Binary { threshold, slope, offset } => (2, vec![threshold.signum(), slope, offset]),
            Head::Classes { slope } => (outputs, vec![slope]),
            Head::Regression { mean, deviation } => (0, vec![mean, deviation]),
        };
        ensure!(numbers.iter().all(|number| number.is_finite()), "the model's calibration is not finite: {head:?}");
        ensure!(
            outputs == 1 || (outputs > 1 && matches!(head, Head::Raw | Head::Classes { .. })),
            "the task takes one output, but the network has {outputs}"
        );
        let count = self.labels.len();
        ensure!(count == 0 || count == classes, "the model has {count} labels for {classes} classes");
        limits::check_text(self.labels.iter().map(|label| label.len() + 1).sum())
    }
}

impl From<emberling::image::NamedHead<'_>> for NamedHead {
    fn from(named: emberling::image::NamedHead) -> Self {
        // One label too many is enough to fail the check.
        let (target, labels) =
            (named.target().to_owned(), named.labels.iter().take(MAX_OUTPUTS + 1).map(str::to_owned));
        Self {
            target,
            head: named.head,
            outputs: named.outputs.len(),
            labels: labels.collect(),
            expected: named.expected,
        }
    }
}
