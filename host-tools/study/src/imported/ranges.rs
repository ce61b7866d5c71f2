//! The range of each imported input's 8-bit code. Nothing is clipped in f32, where the model must stay what it was.

use emberling::plan::Feature;
use emberling_data::features::fit_feature;
use emberling_exchange::{ImportedModel, Scaling};

/// One feature for each input, from its values in the calibration rows.
pub(super) fn features(model: &ImportedModel, values: Vec<Vec<f32>>) -> Vec<Feature> {
    let firsts: Vec<f32> = values.iter().map(|values| values[0]).collect();
    let fitted: Vec<Option<Feature>> = values.into_iter().map(|values| fit_feature(0, values, false)).collect();
    let influences = influences(model);
    let mut per_code: Vec<f32> =
        fitted.iter().zip(&influences).filter_map(|(fit, influence)| Some(influence / (*fit)?.gain.abs())).collect();
    per_code.sort_unstable_by(f32::total_cmp);
    let typical = per_code.get(per_code.len() / 2).copied().unwrap_or(0.0);

    // An input that was constant in these rows may vary later. Its scale is chosen so that its quantized weights are of a
    // typical size: larger ones would cost the other inputs' weights their precision.
    let guess = |input: usize| {
        let value = firsts[input];
        let gain = Some(influences[input] / typical).filter(|gain| gain.is_normal());
        let gain = gain.unwrap_or(127.0 / value.abs().max(1.0));
        // A value that other inputs start from is a floor, such as an image's background. Another may move either way.
        let is_floor = fitted.iter().flatten().any(|other| other.gain > 0.0 && other.origin == value);
        (if is_floor { value } else { value - 128.0 / gain }, gain)
    };
    let feature = |(input, &Scaling { mean, scale }): (usize, &Scaling)| {
        let (origin, gain) = fitted[input].map_or_else(|| guess(input), |fit| (fit.origin, fit.gain));
        Feature { slot: input as u16, low: f32::MIN, high: f32::MAX, mean, scale, origin, gain }
    };
    model.scaler.iter().enumerate().map(feature).collect()
}

/// How far one more in each raw input moves the first layer's outputs.
fn influences(model: &ImportedModel) -> Vec<f32> {
    let network = model.unscaled().folded();
    let first = network.dense().next().expect("an imported network has a layer");
    let length = |input| first.weights.iter().skip(input).step_by(first.inputs).fold(0.0, |sum: f32, &w| sum.hypot(w));
    (0..first.inputs).map(length).collect()
}
