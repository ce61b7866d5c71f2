//! The features that a column gets when the recipe lists none.

use super::expression::quote;
use super::profile::{Content, Profile, quantile};

/// From this share of missing training rows, being missing is a feature of its own.
const TELLING_MISSING_SHARE: f64 = 0.02;
/// Fewer rows than this cannot show a weekly, yearly or daily pattern.
const MIN_CALENDAR_ROWS: usize = 300;
const YEAR: f32 = 365.2425;

pub(super) fn default_features(profile: &Profile) -> Vec<String> {
    let name = quote(&profile.name);
    let mut features = match &profile.content {
        Content::Bytes { .. } => Vec::new(),
        Content::Category { levels, others, .. } if levels.len() == 2 && others.is_empty() => vec![name.clone()],
        Content::Category { .. } => vec![format!("one_hot({name})")],
        Content::Numbers { is_date: true, sorted } => calendar(&name, sorted),
        Content::Numbers { sorted, .. } => match long_tail_unit(sorted) {
            Some(unit) => vec![format!("compress({name}, {unit})")],
            None => vec![name.clone()],
        },
    };
    if profile.missing >= TELLING_MISSING_SHARE {
        features.push(format!("missing({name})"));
    }
    features
}

/// The typical magnitude of a column whose tail is so long that most of its rows would share a few 8-bit codes.
fn long_tail_unit(sorted: &[f32]) -> Option<f32> {
    let spread = |share: f64| quantile(sorted, 1.0 - share) - quantile(sorted, share);
    let unit = quantile(sorted, 0.25).abs().midpoint(quantile(sorted, 0.75).abs());
    (spread(0.25) > 0.0 && spread(0.02) > 12.0 * spread(0.25)).then_some(unit)
}

fn calendar(name: &str, sorted: &[f32]) -> Vec<String> {
    let mut features = vec![name.to_owned()];
    if sorted.len() < MIN_CALENDAR_ROWS {
        return features;
    }
    // Two triangle waves a quarter period apart place a moment on a circle, so that December is next to January.
    let cycle = |period: f32| {
        [0.0, 0.25].map(|shift| format!("abs(({name} + {}) % {period} - {})", period * shift, period / 2.0))
    };
    let span = quantile(sorted, 1.0) - quantile(sorted, 0.0);
    if span > 2.0 && sorted.iter().any(|day| day.fract() != 0.0) {
        features.extend(cycle(1.0));
    }
    if span > 21.0 {
        features.push(format!("one_hot(weekday({name}), 1, 2, 3, 4, 5, 6, 7)"));
    }
    if span > 1.5 * YEAR {
        features.extend(cycle(YEAR));
    }
    features
}
