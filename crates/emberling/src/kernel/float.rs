//! The f32 kernel.

use crate::Error;
use crate::image::FloatLayer;

pub(crate) fn run(layer: &FloatLayer, inputs: &[f32], outputs: &mut [f32], _: &mut [u32]) -> Result<(), Error> {
    let sums = outputs.get_mut(..layer.outputs).ok_or(Error::MalformedImage)?;
    sums.iter_mut().zip(layer.biases).for_each(|(sum, bias)| *sum = *bias);
    for (index, input) in inputs.iter().enumerate() {
        let input = input - layer.origins.get(index).unwrap_or(&0.0);
        if !layer.origins.is_empty() && !input.is_finite() {
            return Err(Error::FeatureNotFinite { feature: index as u16 });
        }
        if input != 0.0 {
            let weights = layer.weights.get(index * layer.outputs..).unwrap_or_default();
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += input * weight);
        }
    }
    for (sum, [mean, factor, shift]) in sums.iter_mut().zip(layer.norms) {
        *sum = (*sum - mean) * factor + shift;
    }
    if layer.hidden {
        sums.iter_mut().for_each(|sum| *sum = if *sum > 0.0 { *sum } else { 0.0 });
    }
    Ok(())
}
