//! Fitting one feature's clipping bounds, scaling and 8-bit code to its training values.

use emberling::plan::Feature;
use emberling_statistics::{Bulk, moments};

/// A value this many central spans beyond the central 98% is an outlier, and sets no bound.
const FENCE: f32 = 3.0;
/// New rows may pass the training extremes by this share of the range before they are clipped.
const MARGIN: f32 = 0.1;
/// A feature with no more values than this is a code or a count, whose extremes are real limits.
const FEW_VALUES: usize = 12;

/// The feature for a slot with these training values, or `None` if they are all the same.
pub fn fit_feature(slot: u16, mut values: Vec<f32>, scale: bool) -> Option<Feature> {
    values.retain(|value| value.is_finite());
    values.sort_unstable_by(f32::total_cmp);
    let (least, most) = inliers(&values)?;
    values.iter_mut().for_each(|value| *value = value.clamp(least, most));
    let range = most - least;
    let distinct = values.chunk_by(|a, b| a == b).count();
    let (at_least, at_most) =
        (values.partition_point(|&v| v <= least), values.len() - values.partition_point(|&v| v < most));

    // A bound that many rows sit on, such as zero, is a real limit, and it gets an exact code.
    let whole = values.iter().all(|value| value.fract() == 0.0);
    let margin = |rows_on_bound: usize| match distinct <= FEW_VALUES || rows_on_bound > 1 + values.len() / 50 {
        true => 0.0,
        false if whole => (range * MARGIN).ceil(),
        false => range * MARGIN,
    };
    let low = if least >= 0.0 { (least - margin(at_least)).max(0.0) } else { least - margin(at_least) };
    let high = most + margin(at_most);
    let gain = if whole && high - low <= 127.0 { (255.0 / (high - low)).floor() } else { 255.0 / (high - low) };
    // Kernels skip code 0, so the commoner end gets it.
    let (origin, gain) = if at_most > at_least && high == most { (high, -gain) } else { (low, gain) };

    let (mean, deviation) = moments(&values);
    // Standardizing a rare flag would turn each of its few rows into a spike that the network memorizes.
    let deviation = if distinct == 2 { deviation.max(range / 4.0) } else { deviation };
    let (mean, scale) = if scale { (mean, deviation.recip()) } else { (0.0, 1.0) };
    let feature = Feature { slot, low, high, mean, scale, origin, gain };
    [low, high, scale, gain, gain.recip()].iter().all(|number| number.is_finite()).then_some(feature)
}

/// The extremes of the values that are no outliers, unless all values are equal.
pub(super) fn inliers(sorted: &[f32]) -> Option<(f32, f32)> {
    let (&first, &last) = sorted.first().zip(sorted.last()).filter(|(first, last)| first != last)?;
    let bulk @ Bulk { low, high } = Bulk::of_sorted(sorted, (sorted.len() / 100).max(1))?;
    if low >= high {
        // Nearly all rows share one value. The few others are the signal, so they are judged among themselves.
        let others: Vec<f32> = sorted.iter().copied().filter(|&value| value != low).collect();
        let (least, most) = if others.len() >= 5 { inliers(&others).unwrap_or((first, last)) } else { (first, last) };
        return Some((least.min(low), most.max(low)));
    }
    let fences = bulk.fences(FENCE);
    let mut inside = sorted.iter().copied().filter(|value| fences.contains(value));
    inside.next().zip(inside.next_back())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(values: impl IntoIterator<Item = f32>) -> Option<Feature> {
        fit_feature(0, values.into_iter().collect(), true)
    }

    #[test]
    fn a_constant_or_empty_feature_is_dropped() {
        assert_eq!(fit([3.0; 50]), None);
        assert_eq!(fit([f32::NAN; 50]), None);
    }

    #[test]
    fn one_wild_value_sets_no_bound() {
        let feature = fit((0..200).map(|age| age as f32).chain([9_999.0])).unwrap();
        assert_eq!((feature.low, feature.high), (0.0, 219.0));
        assert!((feature.mean - 100.0).abs() < 0.1);
    }

    #[test]
    fn a_rare_flag_survives_and_the_common_end_is_code_zero() {
        let feature = fit([1.0; 999].into_iter().chain([0.0])).unwrap();
        assert_eq!(
            (feature.low, feature.high, feature.origin, feature.gain, feature.scale),
            (0.0, 1.0, 1.0, -255.0, 4.0)
        );
    }
}
