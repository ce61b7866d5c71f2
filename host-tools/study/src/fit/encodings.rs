//! The feature plans that a search tries: all knots and columns, and then fewer and fewer.

use emberling_data::Source;
use emberling_data::settings::Distillation;

use crate::{Result, Setup};

/// The share of the features that stays, the pieces of each number, and the share of the trees' knots.
const STEPS: [(f64, usize, f64); 4] = [(1.0, 2, 0.4), (1.0, 1, 0.125), (0.5, 2, 0.2), (0.5, 1, 0.05)];

/// Plans with fewer inputs than that of `full`, from the largest, down to one feature. Only a student has any.
pub(super) fn smaller(source: &Source, full: &Setup) -> Result<Vec<Setup>> {
    let (Some(student), Some(whole)) = (&full.student, &full.prepared.distillation) else { return Ok(Vec::new()) };
    let mut ranked = student.lesson.ranked_features();
    ranked.retain(|name| full.prepared.plan.names.contains(name));
    let halvings = (2..).map(|halvings| 0.5_f64.powi(halvings)).take_while(|share| share * ranked.len() as f64 > 0.5);
    let fewer = halvings.flat_map(|share| [(share, 2, share / 2.0), (share, 1, 0.0)]);
    let mut setups: Vec<Setup> = Vec::new();
    for (share, pieces, knots) in STEPS.into_iter().chain(fewer) {
        let kept = (share * ranked.len() as f64).ceil() as usize;
        let features = if kept < ranked.len() { Some(ranked[..kept].to_vec()) } else { whole.features.clone() };
        let (pieces, knots) = (pieces.min(whole.pieces), (knots * whole.knots as f64) as usize);
        let setup =
            Setup::for_student(source, &student.lesson, Distillation { pieces, knots, features, ..whole.clone() })?;
        if setups.iter().chain([full]).all(|other| other.prepared.plan != setup.prepared.plan) {
            setups.push(setup);
        }
    }
    Ok(setups)
}

/// Keeps a refit, whose trees have more thresholds, from taking more knots than were budgeted.
pub(super) fn limit_knots(setup: &mut Setup) {
    if let (Some(student), Some(settings)) = (&setup.student, &mut setup.prepared.distillation) {
        // With one to spare, the recipe chooses the same knots again.
        settings.knots = settings.knots.min(student.tree_knots + 1);
    }
}
