//! The integer kernel for cores with the DSP extension: Cortex-M4, M7 and M33.
//!
//! Inputs are listed in pairs, as the two halves of a word. A word of weights holds a run of outputs for each input of
//! the pair. One `SMLAD` multiplies the whole runs, one more for each further output multiplies them with the upper
//! weights masked off, and subtracting neighbouring totals at the end separates the outputs. For int8 that makes three
//! operations for four products. The top output of a run keeps only 24 bits (20 for int4), which is what bounds a list:
//! 128 pairs of 255 times -128 still fit.

use core::arch::asm;

use super::{LIST_ENTRIES, list, portable};
use crate::image::IntegerLayer;
use crate::scorer::view_mut;

const _: () = assert!(2 * LIST_ENTRIES * 255 * 128 <= 1 << 23);

/// Outputs in a block: one register each.
const BLOCK: usize = 8;

/// See [`super::integer`].
#[inline(always)]
pub(super) fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    let (sums, work) = work.split_at_mut_checked(layer.biases.len())?;
    let sums: &mut [i32] = view_mut(sums);
    if sums.is_empty() || layer.tiling.block != BLOCK || layer.tiling.group != 2 {
        return None;
    }
    let tile_bytes = if layer.tiling.nibbles { BLOCK } else { 2 * BLOCK };
    let block_bytes = tile_bytes * layer.inputs.div_ceil(2);
    let total = core::cell::Cell::new(0);
    // The first pass adds to the biases, and later ones to the sums so far.
    let (mut source, target) = (layer.biases.as_ptr(), sums.as_mut_ptr());
    list::for_each_pass(
        codes.get(..layer.inputs)?,
        2,
        work,
        |first, codes, room| {
            let (entries, sum) = gather(first / 2 * tile_bytes, tile_bytes, codes, room);
            total.set(total.get() + sum);
            entries
        },
        |list| {
            let (weights, outputs) = (layer.weights.as_ptr(), layer.biases.len());
            let pass = Pass { list, total: total.take(), weights, block_bytes, source, target, outputs };
            // SAFETY: the list is not empty and ends with its mark. Its offsets are those of pairs of the layer's
            // inputs, and the weights have a tile for each such pair in each block. The biases and the sums both hold
            // whole blocks.
            unsafe { if layer.tiling.nibbles { accumulate_int4(&pass) } else { accumulate_int8(&pass) } };
            source = target;
            Some(())
        },
    )?;
    let sums = if source == target { sums } else { layer.biases };
    if layer.hidden {
        requantize(sums, layer.multipliers, outputs)
    } else {
        portable::finish_last(layer, sums, outputs)
    }
}

/// Lists the pairs of `codes` that are not both zero. Returns their number and the total of the codes.
#[inline(always)]
fn gather(mut offset: usize, tile_bytes: usize, codes: &[u8], room: &mut [[u32; 2]]) -> (usize, u32) {
    let (words, tail) = codes.as_chunks::<4>();
    let (mut entries, mut total) = (0, 0);
    if !words.is_empty() && room.len() >= 2 * words.len() {
        let (from, start) = (words.as_ptr_range(), room.as_mut_ptr());
        let mut end = start;
        // SAFETY: it reads `words`, unaligned as these cores allow, and writes at most two entries for each.
        unsafe {
            asm!(
                ".cpu cortex-m4",
                "2: ldr r1, [{from}], #4",
                "cbz r1, 5f",
                "usada8 {total}, r1, {zero}, {total}",
                "uxtb16 r2, r1",
                "uxtb16 r3, r1, ror #8",
                "pkhbt r1, r2, r3, lsl #16",
                "pkhtb r2, r3, r2, asr #16",
                "cbz r1, 3f",
                "stm {end}!, {{r0, r1}}",
                "3: add r0, {tile}",
                "cbz r2, 4f",
                "stm {end}!, {{r0, r2}}",
                "4: add r0, {tile}",
                "cmp {from}, {stop}",
                "bne 2b",
                "b 6f",
                "5: add r0, r0, {tile}, lsl #1",
                "cmp {from}, {stop}",
                "bne 2b",
                "6:",
                from = inout(reg) from.start => _,
                stop = in(reg) from.end,
                end = inout(reg) end,
                total = inout(reg) total,
                tile = in(reg) tile_bytes,
                zero = in(reg) 0,
                inout("r0") offset,
                out("r1") _, out("r2") _, out("r3") _,
                options(nostack),
            );
        }
        entries = (end.addr() - start.addr()) / 8;
    }
    for pair in tail.chunks(2) {
        let [low, high] = [0, 1].map(|index| pair.get(index).map_or(0, |&code| u32::from(code)));
        if let Some(entry) = room.get_mut(entries).filter(|_| low | high != 0) {
            *entry = [offset as u32, low | high << 16];
            entries += 1;
        }
        total += low + high;
        offset += tile_bytes;
    }
    (entries, total)
}

/// One walk over a list for every block: `target = source + list * weights`.
struct Pass<'a> {
    list: &'a [[u32; 2]],
    /// The total of the listed codes, which says how much the weights' excess adds to a sum.
    total: u32,
    weights: *const u32,
    block_bytes: usize,
    source: *const i32,
    target: *mut i32,
    outputs: usize,
}

/// The loops of a [`Pass`], around the code for one entry.
///
/// r0 walks the list, r1 is the block's weights, r2 the entry's weights, r3 its codes, r4 and r5 are free, and r6 to r12
/// and lr accumulate. With no register left to count, the unrolled loop is entered part way, so that the end mark falls
/// on its one test. Loads stand together, since each one after the first then takes a single cycle.
macro_rules! accumulate {
    ($pass:expr, unroll: $unroll:literal, start: [$($start:literal),+], entry: [$($entry:literal),+],
     separate: [$($separate:literal),+], add: [$($add:literal),+]) => {
        asm!(
            ".cpu cortex-m4",
            "push {{r6, r7}}",
            "adr r6, 3f",
            concat!("movw r7, :lower16:((4f - 3f) / ", $unroll, ")"),
            "mla r2, r2, r7, r6",
            "adds r2, #1",
            "push {{r2, r4, r5, r8, r9}}",
            $($start,)+
            "ldr r2, [r0], #4",
            "push {{r0, r2, r6-r12, lr}}",
            "2: ldm sp, {{r0, r2, r6-r12, lr}}",
            "add r2, r1",
            "ldr pc, [sp, #40]",
            ".p2align 2",
            "3:",
            concat!(".rept ", $unroll),
            $($entry,)+
            ".endr",
            "4: bcc 3b",
            $($separate,)+
            "ldr r0, [sp, #44]",
            $($add,)+
            "str r0, [sp, #44]",
            "ldr r2, [sp, #48]",
            "ldr r3, [sp, #52]",
            "ldr r4, [sp, #56]",
            "add r2, r0",
            "stmdb r2, {{r6-r12, lr}}",
            "add r1, r3",
            "cmp r0, r4",
            "bne 2b",
            "add sp, #60",
            "pop {{r6, r7}}",
            inout("r0") $pass.list.as_ptr() => _,
            inout("r1") $pass.weights => _,
            inout("r2") ($pass.list.len() - 1).wrapping_neg() % $unroll => _,
            inout("r3") $pass.total.wrapping_neg() => _,
            inout("r4") $pass.source => _,
            inout("r5") $pass.target.expose_provenance().wrapping_sub($pass.source.addr()) => _,
            inout("r8") $pass.block_bytes => _,
            inout("r9") $pass.source.wrapping_add($pass.outputs) => _,
            out("r10") _, out("r11") _, out("r12") _, out("lr") _,
        )
    };
}

/// # Safety
/// Every offset of the list, in every block, lies within the weights, and the list has an entry and its end mark.
#[inline(always)]
unsafe fn accumulate_int8(pass: &Pass) {
    // SAFETY: as the caller promises.
    unsafe {
        accumulate!(
            pass,
            unroll: 16,
            start: ["lsls r6, r3, #7", ".irp sum, r7, r8, r9, r10, r11, r12, lr", "mov \\sum, r6", ".endr"],
            entry: [
                "ldr r3, [r0], #4", "ldr r4, [r2]", "ldr r5, [r2, #4]",
                "smlad r7, r4, r3, r7", "uxtb16 r4, r4", "smlad r6, r4, r3, r6",
                "smlad r9, r5, r3, r9", "uxtb16 r5, r5", "smlad r8, r5, r3, r8",
                "ldr r4, [r2, #8]", "ldr r5, [r2, #12]", "ldr r2, [r0], #4", "adds r2, r2, r1",
                "smlad r11, r4, r3, r11", "uxtb16 r4, r4", "smlad r10, r4, r3, r10",
                "smlad lr, r5, r3, lr", "uxtb16 r5, r5", "smlad r12, r5, r3, r12"
            ],
            separate: ["sub r7, r6", "sub r9, r8", "sub r11, r10", "sub lr, r12"],
            add: [
                "ldm r0!, {{r2-r5}}",
                "add r6, r2", "add r7, r3, r7, asr #8", "add r8, r4", "add r9, r5, r9, asr #8",
                "ldm r0!, {{r2-r5}}",
                "add r10, r2", "add r11, r3, r11, asr #8", "add r12, r4", "add lr, r5, lr, asr #8"
            ]
        );
    }
}

/// # Safety
/// As for [`accumulate_int8`].
#[inline(always)]
unsafe fn accumulate_int4(pass: &Pass) {
    // SAFETY: as the caller promises.
    unsafe {
        accumulate!(
            pass,
            unroll: 4,
            start: [
                "lsls r6, r3, #3", "add r7, r6, r6, lsl #4", "add r8, r7, r6, lsl #8", "mov r9, r8",
                "mov r10, r6", "mov r11, r7", "mov r12, r8", "mov lr, r8"
            ],
            entry: [
                "ldr r3, [r0], #4", "ldr r4, [r2]", "ldr r5, [r2, #4]", "ldr r2, [r0], #4", "adds r2, r2, r1",
                "smlad r9, r4, r3, r9", "bic r4, r4, #0xf000f000", "smlad r8, r4, r3, r8", "uxtb16 r4, r4",
                "smlad r7, r4, r3, r7", "and r4, r4, #0x000f000f", "smlad r6, r4, r3, r6",
                "smlad lr, r5, r3, lr", "bic r5, r5, #0xf000f000", "smlad r12, r5, r3, r12", "uxtb16 r5, r5",
                "smlad r11, r5, r3, r11", "and r5, r5, #0x000f000f", "smlad r10, r5, r3, r10"
            ],
            separate: ["sub r9, r8", "sub r8, r7", "sub r7, r6", "sub lr, r12", "sub r12, r11", "sub r11, r10"],
            add: [
                "ldm r0!, {{r2-r5}}",
                "add r6, r2", "add r7, r3, r7, asr #4", "add r8, r4, r8, asr #8", "add r9, r5, r9, asr #12",
                "ldm r0!, {{r2-r5}}",
                "add r10, r2", "add r11, r3, r11, asr #4", "add r12, r4, r12, asr #8", "add lr, r5, lr, asr #12"
            ]
        );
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
