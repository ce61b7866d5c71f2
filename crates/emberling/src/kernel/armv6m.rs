//! The integer kernel for cores with only a 32-bit multiplier: Cortex-M0, M0+, M3 and M23.
//!
//! A word holds the weights from one input to a run of outputs. It is multiplied as it stands, then shifted right by one
//! weight, and so on, with no masking. Modulo 2³² each total is an output's sum plus the next total shifted back, so one
//! subtraction at the end separates them.

use core::arch::asm;
use core::cell::Cell;

use super::{list, portable};
use crate::kernel::layer::IntegerLayer;
use crate::view::view_mut;

/// Outputs in a block: one register each.
const BLOCK: usize = 8;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let (sums, work) = work.split_at_mut_checked(layer.biases.len())?;
    let sums: &mut [i32] = view_mut(sums).get_mut(..layer.biases.len())?;
    sums.copy_from_slice(layer.biases);
    let (tile_words, total) = (if layer.tiling.nibbles { 1 } else { 2 }, Cell::new(0));
    list::for_each_pass(
        codes.get(..layer.inputs)?,
        1,
        work,
        |first, codes, room| gather(first, 4 * tile_words, codes, &total, room),
        |list| {
            let (total, mut rest) = (total.take(), layer.weights);
            for sums in sums.as_chunks_mut().0 {
                let block;
                (block, rest) = rest.split_at_checked(tile_words * layer.inputs)?;
                // SAFETY: the list ends with its mark, and its offsets are those of the layer's inputs, for each of
                // which the block has a tile.
                unsafe {
                    if layer.tiling.nibbles { int4(list, block, sums, total) } else { int8(list, block, sums, total) }
                };
            }
            Some(())
        },
    )?;
    if layer.gives_codes {
        requantize(sums.get(..layer.outputs)?, layer.multipliers, view_mut(outputs))
    } else {
        portable::finish_last(layer, sums, outputs)
    }
}

/// Lists the codes that are not zero, and adds them to `total`.
#[inline(always)]
fn gather(first: usize, stride: usize, codes: &[u8], total: &Cell<u32>, room: &mut [[u32; 2]]) -> usize {
    if codes.is_empty() || room.len() < codes.len() {
        return 0;
    }
    let start = room.as_mut_ptr();
    let (mut end, mut sum) = (start, total.get());
    // SAFETY: it reads each code, by an index that counts up to zero from the end, and has room for an entry for each.
    unsafe {
        asm!(
            "mov r12, r1",
            "2: ldrb r1, [r4, r3]",
            "cmp r1, #0",
            "beq 3f",
            "stm r2!, {{r0, r1}}",
            "adds r5, r5, r1",
            "3: add r0, r12",
            "adds r3, #1",
            "bne 2b",
            inout("r0") first * stride => _,
            inout("r1") stride => _,
            inout("r2") end,
            inout("r3") codes.len().wrapping_neg() => _,
            in("r4") codes.as_ptr_range().end,
            inout("r5") sum,
            out("r12") _,
            options(nostack),
        );
    }
    total.set(sum);
    (end.addr() - start.addr()) / 8
}

/// Adds a list's products to one block of sums. r0 walks the list, r1 is the block, r2 the entry's weights, r3 its code,
/// r4 and r5 are free, and r6 to r12 and lr accumulate. `separate` names each total, and the one above it in its run.
macro_rules! accumulate {
    ($list:expr, $block:expr, $sums:expr, $total:expr, bits: $bits:literal, entry: [$($entry:literal),+],
     separate: [$($separate:literal),+]) => {
        asm!(
            ".macro product sum, weights, shift",
            "asrs r5, \\weights, #\\shift",
            "muls r5, r3, r5",
            "add \\sum, r5",
            ".endm",
            ".macro output sum, above",
            "ldr r2, [r0]",
            "add r2, \\sum",
            ".ifnb \\above",
            "mov r3, \\above",
            concat!("lsls r3, r3, #", $bits),
            "subs r2, r2, r3",
            "subs r2, r2, r1",
            ".endif",
            "stm r0!, {{r2}}",
            ".endm",
            "push {{r2, r3, r6, r7}}",
            "movs r6, #0",
            ".irp sum, r7, r8, r9, r10, r11, r12, lr",
            "mov \\sum, r6",
            ".endr",
            "b 3f",
            "2:",
            $($entry,)+
            "ldm r0!, {{r2, r3}}",
            "adds r2, r2, r1",
            "bcs 4f",
            $($entry,)+
            "3: ldm r0!, {{r2, r3}}",
            "adds r2, r2, r1",
            "bcc 2b",
            "4: pop {{r0, r1}}",
            $(concat!("output ", $separate),)+
            "pop {{r6, r7}}",
            ".purgem product",
            ".purgem output",
            inout("r0") $list.as_ptr() => _,
            inout("r1") $block.as_ptr() => _,
            inout("r2") $sums.as_mut_ptr() => _,
            inout("r3") $total << ($bits - 1) => _,
            out("r4") _, out("r5") _,
            out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        )
    };
}

/// # Safety
/// The list ends with its mark, and a tile lies at each of its offsets in `block`.
#[inline(always)]
unsafe fn int8(list: &[[u32; 2]], block: &[u32], sums: &mut [i32; BLOCK], total: u32) {
    // SAFETY: as the caller promises.
    unsafe {
        accumulate!(
            list, block, sums, total, bits: 8,
            entry: [
                "ldm r2, {{r2, r4}}",
                "product r7, r2, 8", "product r8, r2, 16", "product r9, r2, 24", "muls r2, r3, r2", "add r6, r2",
                "product r11, r4, 8", "product r12, r4, 16", "product lr, r4, 24", "muls r4, r3, r4", "add r10, r4"
            ],
            separate: ["r6, r7", "r7, r8", "r8, r9", "r9", "r10, r11", "r11, r12", "r12, lr", "lr"]
        );
    }
}

/// # Safety
/// As for [`int8`].
#[inline(always)]
unsafe fn int4(list: &[[u32; 2]], block: &[u32], sums: &mut [i32; BLOCK], total: u32) {
    // SAFETY: as the caller promises.
    unsafe {
        accumulate!(
            list, block, sums, total, bits: 4,
            entry: [
                "ldr r2, [r2]",
                "product r7, r2, 4", "product r8, r2, 8", "product r9, r2, 12", "product r10, r2, 16",
                "product r11, r2, 20", "product r12, r2, 24", "product lr, r2, 28", "muls r2, r3, r2", "add r6, r2"
            ],
            separate: ["r6, r7", "r7, r8", "r8, r9", "r9, r10", "r10, r11", "r11, r12", "r12, lr", "lr"]
        );
    }
}

/// [`portable::requantize`] from 16-bit halves, as these cores have no long multiplication. Only positive sums are
/// multiplied, so both upper halves have 15 bits and the middle products cannot overflow.
#[inline(always)]
fn requantize(sums: &[i32], multipliers: &[i32], codes: &mut [u8]) -> Option<()> {
    if sums.is_empty() || multipliers.len() < sums.len() || codes.len() < sums.len() {
        return None;
    }
    // SAFETY: all three buffers hold an element for each sum, and there is at least one.
    unsafe {
        asm!(
            "push {{r6, r7}}",
            "mov r12, r3",
            "2: ldm r0!, {{r3}}",
            "ldm r1!, {{r5}}",
            "movs r7, #0",
            "cmp r3, #0",
            "ble 3f",
            "uxth r4, r3",
            "lsrs r3, r3, #16",
            "uxth r6, r5",
            "lsrs r5, r5, #16",
            "movs r7, r4",
            "muls r7, r6, r7",
            "muls r6, r3, r6",
            "muls r4, r5, r4",
            "muls r3, r5, r3",
            "lsrs r7, r7, #16",
            "adds r7, r7, r6",
            "adds r7, r7, r4",
            "lsrs r7, r7, #16",
            "adds r7, r7, r3",
            "cmp r7, #255",
            "bls 3f",
            "movs r7, #255",
            "3: strb r7, [r2]",
            "adds r2, #1",
            "cmp r0, r12",
            "bne 2b",
            "pop {{r6, r7}}",
            inout("r0") sums.as_ptr() => _,
            inout("r1") multipliers.as_ptr() => _,
            inout("r2") codes.as_mut_ptr() => _,
            inout("r3") sums.as_ptr_range().end => _,
            out("r4") _, out("r5") _, out("r12") _,
        );
    }
    Some(())
}
