//! The three losses, with PyTorch's definitions.

use serde::{Deserialize, Serialize};

use super::Error;

/// The right answer for one row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Label {
    /// The index of a class.
    Class(u16),
    /// A number.
    Number(f32),
}

/// How far a network's outputs lie from a label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Loss {
    /// Binary cross-entropy on one logit.
    Binary {
        /// How much a row of class 1 counts. At 1 the logit learns the true odds.
        positive_weight: f32,
    },
    /// Cross-entropy on one logit for each class.
    CrossEntropy,
    /// The squared error of one number.
    Squared,
}

impl Loss {
    /// The loss of one row.
    ///
    /// # Errors
    ///
    /// [`Error::Label`] if the label does not suit the loss and the outputs.
    pub fn measure(self, outputs: &[f32], label: Label) -> Result<f32, Error> {
        self.differentiate(outputs, label, &mut |_, _| {})
    }

    /// Fills `outputs` with the one answer that has the least unweighted loss on `labels`: their odds, or their mean.
    pub fn fit_constant(self, labels: impl Iterator<Item = Label>, outputs: &mut [f32]) {
        outputs.fill(0.0);
        let mut rows = 0.0;
        for label in labels {
            let (output, amount) = match (self, label) {
                (Self::CrossEntropy, Label::Class(class)) => (class.into(), 1.0),
                (_, Label::Class(class)) => (0, class.into()),
                (_, Label::Number(number)) => (0, number),
            };
            outputs.iter_mut().skip(output).take(1).for_each(|sum| *sum += amount);
            rows += 1.0;
        }
        for sum in outputs {
            *sum = match self {
                Self::Binary { .. } => libm::logf(*sum / (rows - *sum)),
                Self::CrossEntropy => libm::logf(*sum),
                Self::Squared => *sum / rows,
            };
        }
    }

    /// Turns logits into probabilities, by the sigmoid or the softmax. A regression's output stays.
    pub fn to_probabilities(self, outputs: &mut [f32]) {
        match self {
            Self::Binary { .. } => outputs.iter_mut().for_each(|logit| *logit = 1.0 / (1.0 + libm::expf(-*logit))),
            Self::CrossEntropy => {
                let top = outputs.iter().copied().fold(f32::MIN, f32::max);
                outputs.iter_mut().for_each(|logit| *logit = libm::expf(*logit - top));
                let total: f32 = outputs.iter().sum();
                outputs.iter_mut().for_each(|part| *part /= total);
            }
            Self::Squared => {}
        }
    }

    /// The loss of one row, after telling `slope` its derivative by each output.
    pub(super) fn differentiate(
        self,
        outputs: &[f32],
        label: Label,
        slope: &mut dyn FnMut(usize, f32),
    ) -> Result<f32, Error> {
        match (self, outputs, label) {
            (Self::Binary { positive_weight }, &[logit], Label::Class(class @ 0..=1)) => {
                // `against` is the log-odds of the wrong class.
                let (against, weight, sign) =
                    if class == 1 { (-logit, positive_weight, -1.0) } else { (logit, 1.0, 1.0) };
                let small = libm::expf(-against.abs());
                let (large, chance) = if against > 0.0 { (against, 1.0) } else { (0.0, small) };
                slope(0, sign * weight * chance / (1.0 + small));
                Ok(weight * (large + libm::log1pf(small)))
            }
            (Self::CrossEntropy, _, Label::Class(class)) => {
                let own = outputs.get(usize::from(class)).ok_or(Error::Label)?;
                let top = outputs.iter().fold(*own, |top, &logit| if logit > top { logit } else { top });
                let spread = libm::logf(outputs.iter().map(|logit| libm::expf(logit - top)).sum());
                for (output, logit) in outputs.iter().enumerate() {
                    let truth = if output == usize::from(class) { 1.0 } else { 0.0 };
                    slope(output, libm::expf(logit - top - spread) - truth);
                }
                Ok(top - own + spread)
            }
            (Self::Squared, &[output], Label::Number(number)) if number.is_finite() => {
                let miss = output - number;
                slope(0, 2.0 * miss);
                Ok(miss * miss)
            }
            _ => Err(Error::Label),
        }
    }
}
