//! The integer kernel that runs any layout on any core, and defines the result.

use crate::kernel::layer::IntegerLayer;
use crate::view::{view, view_mut};

/// See [`super::integer`].
#[cfg_attr(target_os = "none", inline(always))]
pub(crate) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let sums: &mut [i32] = view_mut(work).get_mut(..layer.outputs)?;
    if layer.tiling.block == 1 && !layer.tiling.nibbles {
        // Plain rows, in a form that compilers vectorize.
        let weights: &[i8] = view(layer.weights);
        for (output, (sum, &bias)) in sums.iter_mut().zip(layer.biases).enumerate() {
            let row = weights.get(output * layer.tiling.padded_inputs(layer.inputs)..)?;
            let products = row.iter().zip(codes).map(|(&weight, &code)| i32::from(weight) * i32::from(code));
            *sum = products.fold(bias, i32::wrapping_add);
        }
    } else {
        for (output, (sum, &bias)) in sums.iter_mut().zip(layer.biases).enumerate() {
            let nonzero = codes.iter().enumerate().filter(|&(_, &code)| code != 0);
            let products = nonzero.map(|(input, &code)| i32::from(layer.weight(output, input)) * i32::from(code));
            *sum = products.fold(bias, i32::wrapping_add);
        }
    }
    finish(layer, sums, outputs, requantize)
}

/// A hidden unit's code. Holding it at 0 is the ReLU.
#[inline(always)]
pub(super) fn requantize(sum: i32, multiplier: i32) -> u8 {
    (((i64::from(sum) * i64::from(multiplier)) >> 32) as i32).clamp(0, 255) as u8
}

/// Turns a layer's sums into its outputs, with a function that equals [`requantize`].
#[inline(always)]
pub(super) fn finish(
    layer: &IntegerLayer,
    sums: &[i32],
    outputs: &mut [u32],
    requantize: impl Fn(i32, i32) -> u8,
) -> Option<()> {
    if !layer.gives_codes {
        return finish_last(layer, sums, outputs);
    }
    let codes: &mut [u8] = view_mut(outputs).get_mut(..layer.outputs)?;
    for (code, (&sum, &multiplier)) in codes.iter_mut().zip(sums.iter().zip(layer.multipliers)) {
        *code = requantize(sum, multiplier);
    }
    Some(())
}

/// Turns the last layer's sums into f32.
#[inline(always)]
pub(super) fn finish_last(layer: &IntegerLayer, sums: &[i32], outputs: &mut [u32]) -> Option<()> {
    scale(outputs.get_mut(..layer.outputs)?, sums, layer.multipliers);
    Some(())
}

/// Multiplies each sum by the f32 whose bits its scale holds. The DSP kernel would leave this loop too few registers.
#[cfg_attr(kernel = "dsp", inline(never))]
#[cfg_attr(not(kernel = "dsp"), inline(always))]
pub(super) fn scale(logits: &mut [u32], sums: &[i32], scales: &[i32]) {
    for (logit, (sum, &scale)) in logits.iter_mut().zip(sums.iter().zip(scales)) {
        // SAFETY: a reference is valid for reads. This keeps the loop off Helium's vector unit, which flushes subnormals.
        let sum = if cfg!(kernel = "helium") { unsafe { core::ptr::read_volatile(sum) } } else { *sum };
        *logit = cfg_select! {
            kernel = "armv6m" => super::logit::logit(sum, scale as u32),
            _ => (sum as f32 * f32::from_bits(scale as u32)).to_bits(),
        };
    }
}
