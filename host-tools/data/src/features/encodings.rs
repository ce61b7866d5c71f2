//! The features that a column gets when the recipe lists none.

use super::Style;
use super::expression::{quote, without_columns};
use super::profile::{Content, MIN_LEVEL_ROWS, Profile, quantile};
use crate::recipe::Inputs;

/// From this share of missing training rows, being missing is a feature of its own. A student needs only a few rows, as
/// its teacher finds out whether they matter.
const TELLING_MISSING_SHARE: f64 = 0.02;
/// Fewer rows than this cannot show a weekly, yearly or daily pattern.
const MIN_CALENDAR_ROWS: usize = 300;
const YEAR: f32 = 365.2425;
/// With this many training rows and at most this many finely divided columns, each of those is cut into pieces.
/// A network is slow to learn a sharp bend in one column, which trees find at once; the pieces hand it the bends.
const MIN_PIECE_ROWS: usize = 2_000;
const MAX_PIECE_COLUMNS: usize = 12;
const MIN_PIECE_VALUES: usize = 32;
const PIECE_EDGES: [f64; 3] = [0.15, 0.5, 0.85];

/// The recipe's features, or else those of each column. Of the clocks, only the cycles are features.
pub(super) fn features(profiles: &[Profile], inputs: &Inputs, style: Style) -> Vec<String> {
    let in_pieces =
        style == Style::Standardized && profiles.iter().filter(|profile| is_fine(profile)).count() <= MAX_PIECE_COLUMNS;
    let mut all = inputs.features.clone().unwrap_or_default();
    for (column, profile) in profiles.iter().enumerate() {
        let name = quote(&profile.name);
        let is_unread = || without_columns(&all, |read| read.eq_ignore_ascii_case(&profile.name)).len() == all.len();
        if inputs.features.is_none() || (inputs.keep.contains(&profile.name) && is_unread()) {
            all.extend(match &profile.content {
                Content::Numbers { is_date: true, sorted } if inputs.clocks.contains(&column) => cycles(&name, sorted),
                _ if inputs.clocks.contains(&column) => Vec::new(),
                _ => features_of(profile, in_pieces && is_fine(profile), style),
            });
        }
        let flag = format!("missing({name})");
        if inputs.with_sentinel.contains(&profile.name) && !all.contains(&flag) {
            all.push(flag);
        }
    }
    all
}

fn is_fine(profile: &Profile) -> bool {
    matches!(&profile.content, Content::Numbers { is_date: false, sorted }
        if sorted.len() >= MIN_PIECE_ROWS && sorted.chunk_by(|a, b| a == b).nth(MIN_PIECE_VALUES).is_some())
}

fn features_of(profile: &Profile, in_pieces: bool, style: Style) -> Vec<String> {
    let name = quote(&profile.name);
    let mut features = match &profile.content {
        Content::Bytes { .. } => Vec::new(),
        Content::Category { levels, others, .. } if levels.len() == 2 && others.is_empty() => vec![name.clone()],
        Content::Category { .. } => vec![format!("one_hot({name})")],
        Content::Numbers { is_date: true, sorted } => [vec![name.clone()], cycles(&name, sorted)].concat(),
        Content::Numbers { sorted, .. } => {
            let mut edges = PIECE_EDGES.map(|share| quantile(sorted, share)).to_vec();
            edges.dedup();
            edges.retain(|edge| sorted.first() < Some(edge) && Some(edge) < sorted.last());
            vec![match long_tail_unit(sorted) {
                Some(unit) => format!("compress({name}, {unit})"),
                None if in_pieces && !edges.is_empty() => {
                    format!("pieces({name}{})", edges.iter().map(|edge| format!(", {edge}")).collect::<String>())
                }
                None => name.clone(),
            }]
        }
    };
    let has_a_few = style == Style::Pieces && profile.missing >= MIN_LEVEL_ROWS;
    if has_a_few || profile.missing_share >= TELLING_MISSING_SHARE {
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

/// The time of day, the weekday and the season, if the dates span enough of each.
fn cycles(name: &str, sorted: &[f32]) -> Vec<String> {
    let mut features = Vec::new();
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
