//! The integer kernel for Helium: Cortex-M52, M55 and M85.
//!
//! One load and one `VMLAVA` make 16 products, and the core overlaps the two. Listing zeros would cost more than that, so
//! this kernel skips nothing, and its time does not depend on the input. Both factors must have the same sign convention:
//! weights are stored unsigned, and their excess times the total of the codes comes off each bias.

use core::arch::asm;

use super::portable;
use crate::kernel::layer::IntegerLayer;
use crate::view::view_mut;

/// Outputs in a block. `VMLAVA` can only add to an even register, and there are eight.
const BLOCK: usize = 8;
/// Inputs in a group: one vector.
const GROUP: usize = 16;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let codes = codes.get(..layer.inputs)?;
    let sums: &mut [i32] = view_mut(work.get_mut(..layer.biases.len())?);
    if codes.is_empty() || sums.is_empty() || layer.tiling.block != BLOCK || layer.tiling.group != GROUP {
        return None;
    }
    // SAFETY: there are codes and sums. The sums, the biases and the multipliers are the same number of whole blocks, and
    // the weights have a tile for each group in each block.
    unsafe {
        start(total(codes) << if layer.tiling.nibbles { 3 } else { 7 }, layer.biases, sums);
        accumulate(layer.tiling.nibbles, codes, layer.weights, sums);
        if !layer.gives_codes {
            return outputs.get_mut(..layer.outputs).map(|logits| scale(logits, sums, layer.multipliers));
        }
        requantize(sums, layer.multipliers, outputs.get_mut(..sums.len() / 4)?);
    }
    Some(())
}

/// Assembly that may use q0 to q3 and lr. Naming the CPU lets it assemble when only a feature has chosen this kernel.
macro_rules! helium {
    ($($line:expr),+; $($operands:tt)+) => {
        asm!(
            ".cpu cortex-m55", $($line,)+ $($operands)+,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            out("lr") _,
        )
    };
}

/// # Safety
/// `codes` is not empty.
#[inline(always)]
unsafe fn total(codes: &[u8]) -> u32 {
    let total;
    // SAFETY: the loop's tail predication keeps the last load within `codes`.
    unsafe {
        helium!(
            "dlstp.8 lr, {count}",
            "2: vldrb.u8 q0, [{codes}], #16",
            "vaddva.u8 r0, q0",
            "letp lr, 2b";
            count = in(reg) codes.len(), codes = inout(reg) codes.as_ptr() => _, inout("r0") 0 => total
        );
    }
    total
}

/// Sets each sum to its bias less `excess`.
///
/// # Safety
/// There are as many biases as sums, in one or more whole blocks.
#[inline(always)]
unsafe fn start(excess: u32, biases: &[i32], sums: &mut [i32]) {
    // SAFETY: as the caller promises.
    unsafe {
        helium!(
            "dls lr, {blocks}",
            "2:",
            ".rept 2",
            "vldrw.32 q0, [{biases}], #16",
            "vsub.i32 q0, q0, {excess}",
            "vstrw.32 q0, [{sums}], #16",
            ".endr",
            "le lr, 2b";
            blocks = in(reg) sums.len() / BLOCK, excess = in(reg) excess,
            biases = inout(reg) biases.as_ptr() => _, sums = inout(reg) sums.as_mut_ptr() => _
        );
    }
}

/// Adds the products of `codes` and the stored weights to `sums`.
///
/// # Safety
/// There are codes, and one or more whole blocks of sums. `weights` has a tile for each group in each block.
#[inline(always)]
unsafe fn accumulate(nibbles: bool, codes: &[u8], weights: &[u32], sums: &mut [i32]) {
    // The last group may be short, so it is loaded once, under a predicate, and waits in q3 for each block.
    let whole_groups = (codes.len() - 1) / GROUP;
    let (last_group, sums) = (codes.as_ptr().wrapping_add(GROUP * whole_groups), sums.as_mut_ptr_range());
    // `$tile` multiplies the codes in `\codes` by the tile at r3. r1 walks the sums, up to r11, and r7 walks the whole
    // groups, from r5 to r9. q4 masks the lower half of each byte.
    macro_rules! blocks {
        ($($tile:expr),+) => {
            helium!(
                ".macro tile codes", $($tile),+, ".endm",
                "push {{r6, r7, r9, r11}}",
                // Callers expect q4 to survive, and a soft-float build would ignore it in a list of clobbers.
                "vpush {{d8, d9}}",
                "mov r9, r2",
                "mov r11, r4",
                "vmov.i8 q4, #15",
                // The compiler may keep a predicate in p0, which cannot be named as clobbered.
                "vmrs r6, p0",
                "vctp.8 r0",
                "vpst",
                "vldrbt.u8 q3, [r9]",
                "vmsr p0, r6",
                "2: ldm r1, {{r0, r2, r4, r6, r8, r10, r12, lr}}",
                "subs r7, r9, r5",
                "beq 5f",
                // Two groups to a turn of the loop. An odd number enters it halfway.
                "lsls r7, r7, #27",
                "mov r7, r5",
                "bmi 4f",
                "3: vldrb.u8 q0, [r7], #16",
                "tile q0",
                "4: vldrb.u8 q0, [r7], #16",
                "tile q0",
                "cmp r7, r9",
                "bne 3b",
                "5: tile q3",
                "stm r1!, {{r0, r2, r4, r6, r8, r10, r12, lr}}",
                "cmp r1, r11",
                "bne 2b",
                "vpop {{d8, d9}}",
                "pop {{r6, r7, r9, r11}}",
                ".purgem tile";
                inout("r0") codes.len() - GROUP * whole_groups => _,
                inout("r1") sums.start => _,
                inout("r2") last_group => _,
                inout("r3") weights.as_ptr() => _,
                inout("r4") sums.end => _,
                in("r5") codes.as_ptr(),
                out("r8") _, out("r10") _, out("r12") _
            )
        };
    }
    macro_rules! pair {
        ($lower:literal, $upper:literal) => {
            concat!(
                "vldrb.u8 q1, [r3], #16\n",
                "vand q2, q1, q4\n",
                concat!("vmlava.u8 ", $lower, ", \\codes, q2\n"),
                "vshr.u8 q1, q1, #4\n",
                concat!("vmlava.u8 ", $upper, ", \\codes, q1"),
            )
        };
    }
    // SAFETY: as the caller promises. The registers that the compiler may reserve are saved and restored.
    unsafe {
        if nibbles {
            // A byte holds the weights of two outputs.
            blocks!(pair!("r0", "r2"), pair!("r4", "r6"), pair!("r8", "r10"), pair!("r12", "lr"));
        } else {
            blocks!(
                ".irp sum, r0, r2, r4, r6, r8, r10, r12, lr",
                "vldrb.u8 q1, [r3], #16",
                "vmlava.u8 \\sum, \\codes, q1",
                ".endr"
            );
        }
    }
}

/// Turns a hidden layer's sums into codes, as [`portable::requantize`] does.
///
/// # Safety
/// There are as many multipliers as sums, in one or more whole blocks, and `codes` has a byte for each.
#[inline(always)]
unsafe fn requantize(sums: &[i32], multipliers: &[i32], codes: &mut [u32]) {
    // SAFETY: as the caller promises.
    unsafe {
        helium!(
            "vmov.i32 q2, #0",
            "vmov.i32 q3, #255",
            "dls lr, {blocks}",
            "2:",
            ".rept 2",
            "vldrw.32 q0, [{sums}], #16",
            "vldrw.32 q1, [{multipliers}], #16",
            "vmulh.s32 q0, q0, q1",
            "vmax.s32 q0, q0, q2",
            "vmin.s32 q0, q0, q3",
            // A store that narrows can only name r0 to r7.
            "vstrb.32 q0, [r0], #4",
            ".endr",
            "le lr, 2b";
            blocks = in(reg) sums.len() / BLOCK, sums = inout(reg) sums.as_ptr() => _,
            multipliers = inout(reg) multipliers.as_ptr() => _, inout("r0") codes.as_mut_ptr() => _
        );
    }
}

/// Out of line, where its loop has all the registers.
#[inline(never)]
fn scale(logits: &mut [u32], sums: &[i32], scales: &[i32]) {
    portable::scale(logits, sums, scales);
}
