//! The integer kernel for cores with the DSP extension: Cortex-M4, M7 and M33.
//!
//! Inputs are taken in pairs, as the two halves of a word. A word of weights holds a run of outputs for each input of the
//! pair. One `SMLAD` multiplies the whole runs, one more for each further output multiplies them with the upper weights
//! masked off, and subtracting neighbouring totals at the end separates the outputs. For int8 that makes three operations
//! for four products.
//!
//! Pairs of zeros are skipped. [`gather`] lists the *stretches* of other pairs once, and [`accumulate`] walks that list
//! for each block of outputs.

mod accumulate;
mod gather;

use core::arch::asm;

use accumulate::Pass;

use super::portable;
use crate::kernel::layer::IntegerLayer;
use crate::view::view_mut;

/// Outputs in a block: one register each.
const BLOCK: usize = 8;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let (sums, work) = work.split_at_mut_checked(layer.biases.len())?;
    let (sums, list): (&mut [i32], _) = (view_mut(sums), work.get_mut(..super::scratch::stretch_words(layer.inputs))?);
    let (codes, nibbles) = (codes.get(..layer.inputs)?, layer.tiling.nibbles);
    if sums.is_empty() || layer.tiling.block != BLOCK || layer.tiling.group != 2 {
        return None;
    }
    // The first pass adds to the biases, and later ones to the sums so far.
    let (mut source, target, mut listed) = (layer.biases.as_ptr(), sums.as_mut_ptr(), 0);
    loop {
        let total = gather::gather(codes, &mut listed, nibbles, list)?;
        let (list, weights) = (list.as_ptr(), layer.weights.as_ptr());
        let pass = Pass { list, total, weights, source, target, outputs: layer.biases.len() };
        // SAFETY: the list leads over exactly one block of this layer's tiles, at this precision. The weights, the
        // biases and the sums all hold the same number of whole blocks, and at least one.
        unsafe { if nibbles { accumulate::int4(&pass) } else { accumulate::int8(&pass) } };
        if listed == codes.len() {
            break;
        }
        source = target;
    }
    if layer.gives_codes {
        requantize(sums, layer.multipliers, outputs)
    } else {
        portable::finish_last(layer, sums, outputs)
    }
}

/// [`portable::requantize`] for whole blocks of sums.
#[inline(always)]
fn requantize(sums: &[i32], multipliers: &[i32], codes: &mut [u32]) -> Option<()> {
    let blocks = sums.len() / BLOCK;
    if blocks == 0 || multipliers.len() < sums.len() || codes.len() < 2 * blocks {
        return None;
    }
    // SAFETY: all three buffers hold `blocks` blocks, and there is at least one.
    unsafe {
        asm!(
            ".cpu cortex-m4",
            "2:",
            ".rept 2",
            "ldm r0!, {{r4, r5, r8, r9}}",
            "ldm r1!, {{r10, r11, r12, lr}}",
            "smmul r4, r4, r10",
            "smmul r5, r5, r11",
            "smmul r8, r8, r12",
            "smmul r9, r9, lr",
            ".irp code, r4, r5, r8, r9",
            "usat \\code, #8, \\code",
            ".endr",
            "orr r4, r4, r5, lsl #8",
            "orr r4, r4, r8, lsl #16",
            "orr r4, r4, r9, lsl #24",
            "str r4, [r2], #4",
            ".endr",
            "subs r3, #1",
            "bne 2b",
            inout("r0") sums.as_ptr() => _,
            inout("r1") multipliers.as_ptr() => _,
            inout("r2") codes.as_mut_ptr() => _,
            inout("r3") blocks => _,
            out("r4") _, out("r5") _, out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
            options(nostack),
        );
    }
    Some(())
}
