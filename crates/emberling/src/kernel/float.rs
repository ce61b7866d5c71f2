//! The f32 kernel. Every core rounds each product and then each sum, in the order of the inputs, and so gives the same
//! bits. A fused multiply-add would not, and on the Cortex-M4 it is slower too.

use super::list;
use crate::Error;
use crate::image::FloatLayer;

/// Runs an f32 layer on `inputs`, with [`super::list_words`] of `work`.
#[inline(always)]
pub(crate) fn run(layer: &FloatLayer, inputs: &[f32], outputs: &mut [f32], work: &mut [u32]) -> Result<(), Error> {
    let sums = outputs.get_mut(..layer.outputs).ok_or(Error::MalformedImage)?;
    let inputs = inputs.get(..layer.inputs).ok_or(Error::MalformedImage)?;
    sums.iter_mut().zip(layer.biases).for_each(|(sum, bias)| *sum = *bias);
    let stride = 4 * layer.outputs;
    let mut largest = 0;
    let gather = |first: usize, inputs: &[f32], room: &mut [[u32; 2]]| match layer.origins.get(first..) {
        Some(origins) if !origins.is_empty() => {
            let shifted = inputs.iter().zip(origins).map(|(input, origin)| (input - origin).to_bits());
            list::gather(first, stride, shifted.inspect(|bits| largest = largest.max(bits << 1)), room)
        }
        _ => list::gather(first, stride, inputs.iter().map(|input| input.to_bits()), room),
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
    if layer.hidden {
        // The ReLU, on the bits: a core without an FPU would call a function to compare.
        let positive = |sum: f32| (sum.to_bits() as i32).max(0) as u32;
        sums.iter_mut().for_each(|sum| *sum = f32::from_bits(positive(*sum)));
    }
    Ok(())
}

/// Adds each entry's value times its row of `weights` to `sums`.
///
/// # Safety
/// At each entry's offset lie as many weights as there are sums.
#[cfg(not(all(target_arch = "arm", target_abi = "eabihf")))]
#[inline(always)]
unsafe fn accumulate(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) -> Option<()> {
    for &[offset, value] in entries {
        let row = weights.get(offset as usize / 4..)?;
        sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += f32::from_bits(value) * weight);
    }
    Some(())
}

/// The same with an ARM FPU, which holds a block of sums in its registers and loads their weights at a cycle a word.
///
/// # Safety
/// At each entry's offset lie as many weights as there are sums.
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
#[inline(never)]
unsafe fn accumulate(entries: &[[u32; 2]], weights: &[f32], mut sums: &mut [f32]) -> Option<()> {
    entries.first()?;
    let (entries, mut weights) = (entries.as_ptr_range(), weights.as_ptr());
    // Takes blocks of `$width` sums for as long as there are any. Each part names its sums and their weights' registers.
    macro_rules! blocks {
        ($width:literal, $all:literal, $($loaded:literal: [$($sum:literal $weight:literal),+]),+) => {
            let blocks;
            (blocks, sums) = sums.as_chunks_mut::<$width>();
            for block in blocks {
                // SAFETY: there is an entry, and the block's weights lie within each entry's row.
                unsafe {
                    core::arch::asm!(
                        concat!("vldm {sums}, {{", $all, "}}"),
                        "2: ldr {row}, [{entry}], #4",
                        "vldm {entry}!, {{s24}}",
                        "add {row}, {weights}",
                        $(
                            concat!("vldm {row}!, {{", $loaded, "}}"),
                            $(concat!("vmul.f32 s", $weight, ", s24, s", $weight),)+
                            $(concat!("vadd.f32 s", $sum, ", s", $sum, ", s", $weight),)+
                        )+
                        "cmp {entry}, {end}",
                        "bne 2b",
                        concat!("vstm {sums}, {{", $all, "}}"),
                        sums = in(reg) block.as_mut_ptr(),
                        weights = in(reg) weights,
                        entry = inout(reg) entries.start => _,
                        end = in(reg) entries.end,
                        row = out(reg) _,
                        out("s0") _, out("s1") _, out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _,
                        out("s7") _, out("s8") _, out("s9") _, out("s10") _, out("s11") _, out("s12") _, out("s13") _,
                        out("s14") _, out("s15") _, out("s16") _, out("s17") _, out("s18") _, out("s19") _,
                        out("s20") _, out("s21") _, out("s22") _, out("s23") _, out("s24") _,
                        options(nostack),
                    );
                }
                weights = weights.wrapping_add($width);
            }
        };
    }
    blocks! {
        16, "s0-s15",
        "s16-s23": [0 16, 1 17, 2 18, 3 19, 4 20, 5 21, 6 22, 7 23],
        "s16-s23": [8 16, 9 17, 10 18, 11 19, 12 20, 13 21, 14 22, 15 23]
    }
    blocks! { 8, "s0-s7", "s16-s23": [0 16, 1 17, 2 18, 3 19, 4 20, 5 21, 6 22, 7 23] }
    blocks! { 4, "s0-s3", "s16-s19": [0 16, 1 17, 2 18, 3 19] }
    blocks! { 2, "s0-s1", "s16-s17": [0 16, 1 17] }
    blocks! { 1, "s0", "s16": [0 16] }
    sums.is_empty().then_some(())
}
