//! The integer kernel for cores with only a 32-bit multiplier: Cortex-M0, M0+, M3 and M23.
//!
//! A word holds the weights from one input to a run of outputs. It is multiplied as it stands, then shifted right by one
//! weight, and so on, with no masking. Modulo 2³² each total is an output's sum plus the next total shifted back, so one
//! subtraction at the end separates them.

use core::arch::asm;

use super::{list, portable};
use crate::image::IntegerLayer;
use crate::scorer::view_mut;

/// Outputs in a block: one register each.
const BLOCK: usize = 8;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let (sums, work) = work.split_at_mut_checked(layer.biases.len())?;
    let sums: &mut [i32] = view_mut(sums);
    sums.iter_mut().zip(layer.biases).for_each(|(sum, bias)| *sum = *bias);
    let tile_words = if layer.tiling.nibbles { 1 } else { 2 };
    list::for_each_pass(
        codes.get(..layer.inputs)?,
        1,
        work,
        |first, codes, room| gather(first, 4 * tile_words, codes, room),
        |list| {
            let total = list.iter().map(|entry| entry[1] as i32).sum::<i32>();
            let mut rest = layer.weights;
            for sums in sums.as_chunks_mut().0 {
                let block;
                (block, rest) = rest.split_at_checked(tile_words * layer.inputs)?;
                // SAFETY: the list ends with its mark, and its offsets are those of the layer's inputs, for each of
                // which the block has a tile.
                unsafe {
                    if layer.tiling.nibbles {
                        separate::<4>(&multiply_int4(list, block), total, sums);
                    } else {
                        separate::<8>(&multiply_int8(list, block), total, sums);
                    }
                }
            }
            Some(())
        },
    )?;
    finish(layer, sums, outputs)
}

// Eight registers do not reach far: apart from their callers, these two loops keep their values in them.
#[inline(never)]
fn gather(first: usize, stride: usize, codes: &[u8], room: &mut [[u32; 2]]) -> usize {
    list::gather(first, stride, codes.iter().map(|&code| u32::from(code)), room)
}

#[inline(never)]
fn finish(layer: &IntegerLayer, sums: &[i32], outputs: &mut [u32]) -> Option<()> {
    portable::finish(layer, sums, outputs, requantize)
}

/// The totals of a block, around the code for one entry. r0 walks the list, r1 is the block, r2 the entry's weights, r3
/// its code, r4 and r5 are free, and r6 to r12 and lr accumulate.
macro_rules! multiply {
    ($list:expr, $block:expr, $($entry:literal),+) => {{
        let mut totals = core::mem::MaybeUninit::<[i32; BLOCK]>::uninit();
        asm!(
            ".macro product sum, weights, shift",
            "asrs r5, \\weights, #\\shift",
            "muls r5, r3, r5",
            "add \\sum, r5",
            ".endm",
            "push {{r2, r6, r7}}",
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
            "4: pop {{r0}}",
            "stm r0!, {{r6, r7}}",
            "mov r1, r8",
            "mov r2, r9",
            "mov r3, r10",
            "mov r4, r11",
            "mov r5, r12",
            "mov r6, lr",
            "stm r0!, {{r1-r6}}",
            "pop {{r6, r7}}",
            ".purgem product",
            inout("r0") $list.as_ptr() => _,
            inout("r1") $block.as_ptr() => _,
            inout("r2") totals.as_mut_ptr() => _,
            out("r3") _, out("r4") _, out("r5") _,
            out("r8") _, out("r9") _, out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        );
        totals.assume_init()
    }};
}

/// # Safety
/// The list ends with its mark, and a tile lies at each of its offsets in `block`.
#[inline(always)]
unsafe fn multiply_int8(list: &[[u32; 2]], block: &[u32]) -> [i32; BLOCK] {
    // SAFETY: as the caller promises. All totals are written.
    unsafe {
        multiply! {
            list, block, "ldm r2, {{r2, r4}}",
            "product r7, r2, 8", "product r8, r2, 16", "product r9, r2, 24", "muls r2, r3, r2", "add r6, r2",
            "product r11, r4, 8", "product r12, r4, 16", "product lr, r4, 24", "muls r4, r3, r4", "add r10, r4"
        }
    }
}

/// # Safety
/// As for [`multiply_int8`].
#[inline(always)]
unsafe fn multiply_int4(list: &[[u32; 2]], block: &[u32]) -> [i32; BLOCK] {
    // SAFETY: as the caller promises. All totals are written.
    unsafe {
        multiply! {
            list, block, "ldr r2, [r2]",
            "product r7, r2, 4", "product r8, r2, 8", "product r9, r2, 12", "product r10, r2, 16",
            "product r11, r2, 20", "product r12, r2, 24", "product lr, r2, 28", "muls r2, r3, r2", "add r6, r2"
        }
    }
}

/// Adds each output's share of `totals` to its sum. The listed codes add up to `codes`.
#[inline(always)]
fn separate<const BITS: usize>(totals: &[i32; BLOCK], codes: i32, sums: &mut [i32; BLOCK]) {
    let excess = codes << (BITS - 1);
    let mut add = |index: usize| {
        let above = match totals.get(index + 1) {
            Some(above) if !((index + 1) * BITS).is_multiple_of(32) => (above << BITS).wrapping_add(excess),
            _ => 0,
        };
        if let (Some(sum), Some(total)) = (sums.get_mut(index), totals.get(index)) {
            *sum = sum.wrapping_add(total.wrapping_sub(above));
        }
    };
    (0..BLOCK).for_each(&mut add);
}

/// [`portable::requantize`] from 16-bit halves, as these cores have no long multiplication.
#[inline(always)]
fn requantize(sum: i32, multiplier: i32) -> u8 {
    if sum <= 0 {
        return 0;
    }
    let [(a, b), (c, d)] = [sum, multiplier].map(|factor| (factor as u32 >> 16, factor as u32 & 0xffff));
    // Neither factor is negative, so both upper halves have 15 bits and the middle cannot overflow.
    let middle = (a * d).wrapping_add(b * c).wrapping_add((b * d) >> 16);
    (a * c).wrapping_add(middle >> 16).min(255) as u8
}
