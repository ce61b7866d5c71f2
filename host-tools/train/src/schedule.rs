//! The learning rate of each epoch.

use std::f64::consts::PI;

use emberling::stopping::Plateau;
use emberling_data::Epoch;
use emberling_data::settings::{Schedule, TrainingSettings};

/// The rate for the epoch after those in `history`, one call an epoch.
pub(crate) fn rates(settings: &TrainingSettings) -> impl FnMut(&[Epoch]) -> f64 {
    let mut plateau = None;
    move |history| {
        let factor = match settings.schedule {
            Schedule::Constant => 1.0,
            Schedule::Cosine => (1.0 + (PI * history.len() as f64 / settings.epochs as f64).cos()) / 2.0,
            Schedule::Plateau { patience } => {
                let plateau = plateau.get_or_insert(Plateau::new(settings.rate as f32, patience));
                if let Some(last) = history.last() {
                    plateau.observe(last.validation_loss as f32);
                }
                f64::from(plateau.factor())
            }
        };
        settings.rate * factor
    }
}
