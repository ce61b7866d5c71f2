//! Why a step, a setting or an overlay was refused.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::Shape;

/// Why a step, a setting or an overlay was refused. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The runtime refused the image, the record or the buffer.
    Runtime(crate::Error),
    /// A setting is out of its range.
    Settings,
    /// The network has fewer layers than are to be learned, or they are more than [`Shape::MAX_LAYERS`].
    Layers,
    /// The model's outputs are raw numbers, so no loss is known for them.
    NoTask,
    /// The label is not one of the classes, not finite, or of the wrong kind for the loss.
    Label,
    /// An input is NaN or infinite, or the step is so large that it could make a weight so.
    NotFinite,
    /// The overlay was learned on another image.
    OtherImage,
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self::Runtime(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runtime(error) => error.fmt(f),
            Self::Settings => f.write_str(
                "a setting is out of range: the rate and the batch must be above 0, the momentum from 0 to 0.999, \
                 and the weight decay from 0 to 1 and at most 1 / rate",
            ),
            Self::Layers => {
                write!(f, "learn at least one layer, and no more than the network has or than {}", Shape::MAX_LAYERS)
            }
            Self::NoTask => f.write_str("the model has no task, so it has no loss to learn by; import it with labels"),
            Self::Label => f.write_str("the label is not one of the model's classes, or not a finite number"),
            Self::NotFinite => {
                f.write_str("the step was not finite, so it changed nothing; check the inputs and the rate")
            }
            Self::OtherImage => f.write_str("the learned weights belong to another image"),
        }
    }
}

impl core::error::Error for Error {}
