//! BatchNorm with its activation: two passes forward, and two backward.

use super::activation;
use super::negligible::flush;
use super::rows::{Bands, written};
use crate::model::Activation;

/// Each column's mean and biased variance.
pub(crate) fn moments(values: &[f32], width: usize) -> [Vec<f32>; 2] {
    // Measured from the first row, so that a large mean does not cancel the variance away.
    let origin = &values[..width];
    let bands = Bands::new(values.len(), width);
    let [sums, squares] = bands.sum(
        values.chunks(bands.size),
        #[inline(always)]
        |_, band, sums, squares| {
            for row in band.chunks_exact(width) {
                for (((sum, square), value), origin) in sums.iter_mut().zip(&mut *squares).zip(row).zip(origin) {
                    *sum += value - origin;
                    *square += (value - origin) * (value - origin);
                }
            }
        },
    );
    let rows = (values.len() / width) as f64;
    let mean = sums.iter().zip(origin).map(|(sum, &origin)| (f64::from(origin) + sum / rows) as f32);
    let variance = sums.iter().zip(squares).map(|(sum, square)| (square / rows - (sum / rows).powi(2)).abs() as f32);
    [mean.collect(), variance.collect()]
}

/// What one BatchNorm does to each column.
#[derive(Clone, Debug)]
pub(crate) struct Normalization {
    mean: Vec<f32>,
    /// One over the deviation.
    sharpness: Vec<f32>,
    /// The learned scale over the deviation.
    factor: Vec<f32>,
    activation: Activation,
}

impl Normalization {
    pub(crate) fn new(mean: &[f32], variance: &[f32], epsilon: f32, scale: &[f32], activation: Activation) -> Self {
        let sharpness: Vec<f32> = variance.iter().map(|variance| (variance + epsilon).sqrt().recip()).collect();
        let factor = sharpness.iter().zip(scale).map(|(sharpness, scale)| sharpness * scale).collect();
        Self { mean: mean.to_vec(), sharpness, factor, activation }
    }

    pub(crate) fn forward(&self, inputs: &[f32], shift: &[f32]) -> Vec<f32> {
        let width = self.mean.len();
        assert!(self.factor.len() == width && shift.len() == width && inputs.len().is_multiple_of(width));
        let bands = Bands::new(inputs.len(), width);
        // SAFETY: by the assertion, the loops reach every place of each band, before the activation reads it.
        unsafe {
            written(inputs.len(), |outputs| {
                bands.each(
                    outputs.chunks_mut(bands.size),
                    #[inline(always)]
                    |first, band| {
                        for (outputs, inputs) in band.chunks_exact_mut(width).zip(inputs[first..].chunks_exact(width)) {
                            let columns = self.mean.iter().zip(&self.factor).zip(shift);
                            for ((output, input), ((mean, factor), shift)) in
                                outputs.iter_mut().zip(inputs).zip(columns)
                            {
                                output.write((input - mean) * factor + shift);
                            }
                        }
                        activation::apply(self.activation, first, band.assume_init_mut());
                    },
                );
            })
        }
    }

    /// Turns the outputs' gradient into the inputs', given that the moments were those of `inputs`. Returns the
    /// gradients of the scale and the shift.
    pub(crate) fn backward(&self, gradient: &mut [f32], inputs: &[f32], outputs: &[f32]) -> [Vec<f32>; 2] {
        let width = self.mean.len();
        let bands = Bands::new(inputs.len(), width);
        let [sums, products] = bands.sum(
            gradient.chunks_mut(bands.size),
            #[inline(always)]
            |first, band, sums, products| {
                activation::reverse(self.activation, band, &outputs[first..]);
                for (gradient, inputs) in band.chunks_exact(width).zip(inputs[first..].chunks_exact(width)) {
                    let columns = sums.iter_mut().zip(&mut *products).zip(&self.mean);
                    for ((gradient, input), ((sum, product), mean)) in gradient.iter().zip(inputs).zip(columns) {
                        *sum += gradient;
                        *product += gradient * (input - mean);
                    }
                }
            },
        );
        let shift: Vec<f32> = sums.iter().map(|&sum| sum as f32).collect();
        let scale: Vec<f32> = products.iter().zip(&self.sharpness).map(|(&sum, by)| sum as f32 * by).collect();

        // What the batch's mean and variance pass on to every row.
        let rows = (inputs.len() / width) as f32;
        let level: Vec<f32> = shift.iter().map(|sum| sum / rows).collect();
        let slope: Vec<f32> = scale.iter().zip(&self.sharpness).map(|(sum, by)| sum * by / rows).collect();
        bands.each(
            gradient.chunks_mut(bands.size),
            #[inline(always)]
            |first, band| {
                for (gradient, inputs) in band.chunks_exact_mut(width).zip(inputs[first..].chunks_exact(width)) {
                    let columns = self.mean.iter().zip(&self.factor).zip(level.iter().zip(&slope));
                    for ((gradient, input), ((mean, factor), (level, slope))) in
                        gradient.iter_mut().zip(inputs).zip(columns)
                    {
                        *gradient = flush((*gradient - level - (input - mean) * slope) * factor);
                    }
                }
            },
        );
        [scale, shift]
    }
}
