//! An image's dense layers as plain f32 weights, in the units of training.

use super::access::Image;
use crate::error::Error;
use crate::plan::Quantization;

impl<'a> Image<'a> {
    /// What each code of a tensor of an integer model stands for. Tensor 0 is the network's input, and tensor `n` the
    /// output of the `n`th node. It is empty for a node that gives f32.
    pub fn quantizations(&self, tensor: usize) -> impl Iterator<Item = Quantization> + Clone + use<'a> {
        let node = tensor.checked_sub(1).and_then(|index| self.nodes().nth(index));
        let (scales, offsets) = node.and_then(|node| node.quantization()).unwrap_or_default();
        let channels = scales
            .iter()
            .enumerate()
            .map(|(channel, &scale)| Quantization { scale, offset: offsets.get(channel).copied().unwrap_or(0.0) });
        let features = if tensor == 0 { self.plan() } else { Default::default() }.quantizations();
        features.chain(channels.cycle().take(node.map_or(0, |node| node.outputs())))
    }

    /// Reads the dense node `index`, counted from zero, as a plain linear map: it fills `biases`, and calls
    /// `store(output, input, weight)` once for each weight.
    ///
    /// The map takes standardized features, or the activations of an earlier node, and any BatchNorm is folded into it.
    /// Hidden units of an integer model stand in the image's order, which is not the checkpoint's.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchLayer`] if that is no dense node, or [`Error::BufferTooSmall`] if `biases` is shorter than it.
    pub fn dequantize(
        &self,
        index: usize,
        biases: &mut [f32],
        mut store: impl FnMut(usize, usize, f32),
    ) -> Result<(), Error> {
        let node = self.nodes().nth(index).ok_or(Error::NoSuchLayer)?;
        let too_small = Error::BufferTooSmall { needed: 4 * node.outputs() as u32, given: 4 * biases.len() as u32 };
        let biases = biases.get_mut(..node.outputs()).ok_or(too_small)?;
        if let Some(layer) = node.float_layer() {
            for (output, (bias, stored)) in biases.iter_mut().zip(layer.biases).enumerate() {
                let [mean, factor, shift] = layer.norms.get(output).copied().unwrap_or([0.0, 1.0, 0.0]);
                *bias = (stored - mean) * factor + shift;
                for input in 0..layer.inputs {
                    let weight = layer.weights.get(input * layer.outputs + output).unwrap_or(&0.0) * factor;
                    *bias -= weight * layer.origins.get(input).unwrap_or(&0.0);
                    store(output, input, weight);
                }
            }
            return Ok(());
        }
        let layer = node.integer_layer().ok_or(Error::NoSuchLayer)?;
        let inputs = self.quantizations(self.source(index).ok_or(Error::MalformedImage)?);
        for (output, ((bias, &stored), &multiplier)) in
            biases.iter_mut().zip(layer.biases).zip(layer.multipliers).enumerate()
        {
            // The bias of a code carries half a unit, which turns the kernel's truncation into rounding.
            let (unit, rounding) = match layer.scales.get(output) {
                Some(scale) => (multiplier as f32 / 4_294_967_296.0 * scale, scale / 2.0),
                None => (f32::from_bits(multiplier as u32), 0.0),
            };
            *bias = stored as f32 * unit - rounding;
            for (input, Quantization { scale, offset }) in inputs.clone().enumerate() {
                let weight = if scale == 0.0 { 0.0 } else { f32::from(layer.weight(output, input)) * unit / scale };
                *bias -= weight * offset;
                store(output, input, weight);
            }
        }
        Ok(())
    }
}
