//! The f32 kernel. Every core rounds each product and then each sum, in the order of the inputs, and so gives the same
//! bits. A fused multiply-add would not, and on the Cortex-M4 it is slower too.

use super::list;
#[cfg(any(kernel = "neon", kernel = "avx2"))]
use super::vector::accumulate;
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
use super::vfp::{accumulate, gather};
use crate::error::Error;
use crate::kernel::layer::FloatLayer;
use crate::view::view_mut;

impl FloatLayer<'_> {
    /// The most words of scratch memory that any layer needs.
    pub const SCRATCH_WORDS: usize = super::scratch::list_words(usize::MAX);

    /// Computes its outputs for one row of inputs.
    ///
    /// # Errors
    ///
    /// [`Error::MalformedImage`] if a slice is too short, and [`Error::FeatureNotFinite`] if it has origins and an input
    /// is not finite.
    #[inline(always)]
    pub fn run(&self, inputs: &[f32], outputs: &mut [f32], scratch: &mut [u32]) -> Result<(), Error> {
        run(self, inputs, outputs, scratch)
    }
}

#[inline(always)]
fn run(layer: &FloatLayer, inputs: &[f32], outputs: &mut [f32], work: &mut [u32]) -> Result<(), Error> {
    let sums = outputs.get_mut(..layer.outputs).ok_or(Error::MalformedImage)?;
    let inputs = inputs.get(..layer.inputs).ok_or(Error::MalformedImage)?;
    let biases = layer.biases.get(..sums.len()).ok_or(Error::MalformedImage)?;
    cfg_select! {
        all(target_arch = "arm", target_abi = "eabihf") => { super::vfp::copy(sums, biases) }
        _ => { sums.copy_from_slice(biases) }
    }
    layer.weights.get(..inputs.len() * sums.len()).ok_or(Error::MalformedImage)?;
    let mut largest = 0;
    let gather = |first: usize, inputs: &[f32], room: &mut [[u32; 2]]| {
        gather(first, 4 * layer.outputs, (inputs, layer.origins.get(first..).unwrap_or_default()), &mut largest, room)
    };
    // SAFETY: the offsets of a list are those of rows of the layer's weights, and a row is as long as the sums.
    let accumulate = |list: &[[u32; 2]]| unsafe { accumulate(list.split_last()?.1, layer.weights, sums) };
    list::for_each_pass(inputs, 1, work, gather, accumulate).ok_or(Error::MalformedImage)?;
    if largest >= f32::INFINITY.to_bits() << 1 {
        let feature = inputs.iter().zip(layer.origins).take_while(|&(input, origin)| (input - origin).is_finite());
        return Err(Error::FeatureNotFinite { feature: feature.count() as u16 });
    }
    for (sum, [mean, factor, shift]) in sums.iter_mut().zip(layer.norms) {
        *sum = (*sum - mean) * factor + shift;
    }
    if layer.relu {
        relu(view_mut(sums));
    }
    Ok(())
}

/// The ReLU, on the bits: a core without an FPU would call a function to compare.
#[inline(never)]
fn relu(sums: &mut [i32]) {
    let (fours, rest) = sums.as_chunks_mut();
    for [a, b, c, d] in fours {
        (*a, *b, *c, *d) = (0.max(*a), 0.max(*b), 0.max(*c), 0.max(*d));
    }
    rest.iter_mut().for_each(|sum| *sum = 0.max(*sum));
}

/// Lists the inputs that are not zero, less their origins if there are any. `largest` keeps the largest of those
/// differences' bits, shifted left past the sign.
#[cfg(not(all(target_arch = "arm", target_abi = "eabihf")))]
#[inline(always)]
fn gather(
    first: usize,
    stride: usize,
    (inputs, origins): (&[f32], &[f32]),
    largest: &mut u32,
    room: &mut [[u32; 2]],
) -> usize {
    if origins.is_empty() {
        return list::gather(first, stride, inputs.iter().map(|input| input.to_bits()), room);
    }
    let shifted = inputs.iter().zip(origins).map(|(input, origin)| (input - origin).to_bits());
    list::gather(first, stride, shifted.inspect(|bits| *largest = (bits << 1).max(*largest)), room)
}

/// Adds each entry's value times its row of `weights` to `sums`.
///
/// # Safety
/// At each entry's offset lie as many weights as there are sums.
#[cfg(not(any(all(target_arch = "arm", target_abi = "eabihf"), kernel = "neon", kernel = "avx2")))]
#[inline(always)]
unsafe fn accumulate(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) -> Option<()> {
    for &[offset, value] in entries {
        let row = weights.get(offset as usize / 4..)?;
        sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += f32::from_bits(value) * weight);
    }
    Some(())
}
