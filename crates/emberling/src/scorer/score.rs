//! The result of scoring one record.

use crate::{Flags, Head};

/// What the model says about a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score<'a> {
    logits: &'a [f32],
    flags: Flags,
    head: Head,
}

impl<'a> Score<'a> {
    /// Reads `logits` as `head` says.
    pub const fn new(head: Head, logits: &'a [f32], flags: Flags) -> Self {
        Self { logits, flags, head }
    }

    /// The outputs of the last layer.
    pub const fn logits(&self) -> &'a [f32] {
        self.logits
    }

    /// What was unusual about the record.
    pub const fn flags(&self) -> Flags {
        self.flags
    }

    /// The predicted class, if the model predicts classes.
    pub fn class(&self) -> Option<usize> {
        self.head.class(self.logits)
    }

    /// The calibrated probability of class 1 among two classes, and of the predicted class among more.
    pub fn probability(&self) -> Option<f32> {
        self.head.probability(self.logits)
    }

    /// A regression's answer, in the target's units.
    pub fn value(&self) -> Option<f32> {
        self.head.value(self.logits)
    }
}
