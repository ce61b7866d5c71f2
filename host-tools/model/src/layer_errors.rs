//! What quantization does to each layer.

use emberling::Precision;
use emberling::plan::Quantization;
use emberling_statistics::sample;

use crate::calibration::SAMPLE_ROWS;
use crate::graph::activate;
use crate::{Checkpoint, Export, Graph, Result};

impl Checkpoint {
    /// For each layer, how far its outputs at `precision` lie from the exact ones on rows of standardized features: the
    /// root mean square of the difference over that of the exact outputs. Errors of earlier layers carry forward.
    pub fn layer_errors(&self, precision: Precision, features: &[f32]) -> Result<Vec<f64>> {
        let image = self.export(&Export { precision, ..Export::default() })?;
        let (image, network) = (image.image(), &self.network);
        let is_coded = |tensor| precision != Precision::F32 && tensor < network.nodes.len();
        let round = |tensor, values: &mut [f32]| {
            let codes = Vec::from_iter(image.quantizations(tensor).filter(|_| is_coded(tensor)));
            for (value, &Quantization { scale, offset }) in values.iter_mut().zip(codes.iter().cycle()) {
                *value = offset
                    + if scale == 0.0 { 0.0 } else { ((*value - offset) / scale).round().clamp(0.0, 255.0) * scale };
            }
        };

        let (mut features, mut exact) = (sample::rows(features, network.inputs(), SAMPLE_ROWS), Vec::new());
        network.observe(&features, |index, values| {
            activate(network.nodes[index].activation, values);
            exact.push(values.to_vec());
        });
        let (widths, mut errors) = (network.widths(), Vec::new());
        round(0, &mut features);
        Graph::from_image(&image)?.observe(&features, |index, rounded| {
            let (tensor, exact) = (index + 1, &exact[index]);
            activate(network.nodes[index].activation, rounded);
            round(tensor, rounded);
            let order =
                if is_coded(tensor) { self.calibration.order(network, tensor) } else { (0..widths[tensor]).collect() };
            let reordered = exact.chunks(order.len()).flat_map(|row| order.iter().map(|&unit| row[unit]));
            let error: f64 = reordered.zip(&*rounded).map(|(exact, rounded)| f64::from(exact - rounded).powi(2)).sum();
            let size: f64 = exact.iter().map(|&value| f64::from(value).powi(2)).sum();
            errors.push(if size > 0.0 { (error / size).sqrt() } else { 0.0 });
        });
        Ok(errors)
    }
}
