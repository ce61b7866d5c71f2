//! What training records about each epoch.

use serde::Serialize;

/// One epoch of updates, and the pass over the validation rows after it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Epoch {
    /// Counts from 1.
    pub number: usize,
    /// The mean loss of the training rows, each read before its update and with dropout on.
    pub train_loss: f64,
    /// The mean loss of the validation rows in eval mode.
    pub validation_loss: f64,
    /// The share of validation rows that were right, for classes.
    pub validation_accuracy: Option<f64>,
    /// The learning rate during this epoch.
    pub rate: f64,
    /// The L2 norm of the whole gradient in the epoch's last step.
    pub gradient_norm: f64,
}
