//! From a checkpoint to an image.

use emberling::image::Description;
use emberling::{Layout, Names, Precision};

use crate::calibration::sample;
use crate::error::ensure;
use crate::pack::Packer;
use crate::quantize::quantize;
use crate::{Checkpoint, ImageBytes, Network, Result};

/// How to export. The default is int8 in the portable layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Export {
    /// The type of the weights.
    pub precision: Precision,
    /// The kind of core that will run the image.
    pub layout: Layout,
    /// Keeps BatchNorm as a step of its own. Only f32 can.
    pub unfolded: bool,
}

impl Checkpoint {
    /// Makes an image. It does not ask [`Checkpoint::check_quality`], so that a harmful precision can be measured.
    pub fn export(&self, export: &Export) -> Result<ImageBytes> {
        self.check()?;
        let &Export { precision, layout, unfolded } = export;
        ensure!(!unfolded || precision == Precision::F32, "only f32 can keep BatchNorm unfolded");
        let (columns, labels) = (join([&self.target].into_iter().chain(&self.id_column))?, join(&self.labels)?);
        let (columns, labels, plan) = (Names::new(&columns), Names::new(&labels), self.plan()?);
        let description = Description { head: self.head, expected: self.expected, columns, labels, plan };
        let mut packer = Packer::new(&description, precision, layout);
        let network = if unfolded { self.network.clone() } else { self.network.folded() };
        network.check()?;
        if precision == Precision::F32 {
            // Moving an input's zero costs a little accuracy, so it is done only where it saves work.
            let mut origins = vec![0.0; plan.width()];
            let spreads = self.calibration.inputs.iter().flatten();
            for ((origin, coding), spread) in origins.iter_mut().zip(plan.codings()).zip(spreads) {
                *origin = if spread.zero_share > 0.02 { coding.offset } else { 0.0 };
            }
            for (index, layer) in network.layers.iter().enumerate() {
                packer.push_float(layer, if index == 0 { &origins } else { &[] }, index + 1 < network.layers.len());
            }
        } else {
            for layer in quantize(&network, &plan, &self.calibration, precision)? {
                packer.push_integer(&layer)?;
            }
        }
        packer.finish()
    }

    /// For each layer, how far its outputs at `precision` lie from the exact ones on rows of standardized features: the
    /// root mean square of the difference over that of the exact outputs. Errors of earlier layers carry forward.
    pub fn layer_errors(&self, precision: Precision, features: &[f32]) -> Result<Vec<f64>> {
        let image = self.export(&Export { precision, ..Export::default() })?;
        let (image, plan, network) = (image.image(), self.plan()?, self.network.folded());
        let mut exact = sample(features, plan.width());
        let mut rounded = exact.clone();
        let round =
            |value: f32, step: f32| if step == 0.0 { 0.0 } else { (value / step).round().clamp(0.0, 255.0) * step };
        if precision != Precision::F32 {
            let codings: Vec<_> = plan.codings().collect();
            for (value, coding) in rounded.iter_mut().zip(codings.iter().cycle()) {
                *value = coding.offset + round(*value - coding.offset, coding.step);
            }
        }
        let mut errors = Vec::new();
        for (index, (layer, stored)) in network.layers.iter().zip(Network::from_image(&image)?.layers).enumerate() {
            (exact, rounded) = (layer.apply(&exact), stored.apply(&rounded));
            let mut order: Vec<usize> = (0..layer.outputs()).collect();
            if index + 1 < network.layers.len() {
                exact.iter_mut().chain(&mut rounded).for_each(|value| *value = value.max(0.0));
                if let Ok(steps) = image.steps(index) {
                    rounded
                        .iter_mut()
                        .zip(steps.iter().cycle())
                        .for_each(|(value, &step)| *value = round(*value, step));
                    order = self.calibration.orders[index].iter().map(|&unit| usize::from(unit)).collect();
                }
            }
            let reordered = exact.chunks(order.len()).flat_map(|row| order.iter().map(|&unit| row[unit]));
            let error: f64 = reordered.zip(&rounded).map(|(exact, rounded)| f64::from(exact - rounded).powi(2)).sum();
            let size: f64 = exact.iter().map(|&value| f64::from(value).powi(2)).sum();
            errors.push(if size > 0.0 { (error / size).sqrt() } else { 0.0 });
        }
        Ok(errors)
    }
}

/// The bytes of a [`Names`].
fn join<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for name in names {
        ensure!(!name.contains('\0'), "the name {name:?} holds a zero byte, which an image cannot store");
        bytes.extend(name.bytes().chain([0]));
    }
    Ok(bytes)
}
