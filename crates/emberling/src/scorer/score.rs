//! The result of scoring one record.

use crate::head::Head;
use crate::image::NamedHead;
use crate::record::Flags;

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

    /// What it says about one of the model's [heads](crate::Image::heads).
    pub fn of(&self, named: &NamedHead) -> Self {
        Self { logits: self.logits.get(named.outputs.clone()).unwrap_or_default(), head: named.head, ..*self }
    }

    /// The network's outputs.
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
